#include "formats/mesh/mesh.hpp"

#include "base/fail.hpp"
#include "formats/mesh/obj_text.hpp"

namespace lodestream::formats::mesh {

bool has_faces(const std::filesystem::path& file) {
  return obj::has_statement(File::open(file), "f");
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
