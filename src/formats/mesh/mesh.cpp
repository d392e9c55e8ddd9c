#include "formats/mesh/mesh.hpp"

#include "base/fail.hpp"

namespace lodestream::formats::mesh {

bool has_faces(const std::filesystem::path& /*obj*/) {
  return false;
}

std::unique_ptr<Input> open(std::span<const std::filesystem::path> files,
                            const OpenOptions& /*options*/, Monitor& /*monitor*/) {
  fail("{}: this version cannot read mesh", files.front().string());
}

void write_ply(const RecordSource& /*source*/, const File& output, Workers& /*workers*/,
               Monitor& /*monitor*/) {
  fail("{}: this version cannot write mesh", output.path().string());
}

}  // namespace lodestream::formats::mesh
