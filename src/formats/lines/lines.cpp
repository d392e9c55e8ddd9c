#include "formats/lines/lines.hpp"

#include "base/fail.hpp"

namespace lodestream::formats::lines {

std::unique_ptr<Input> open(std::span<const std::filesystem::path> files,
                            const OpenOptions& /*options*/, Monitor& /*monitor*/) {
  fail("{}: this version cannot read lines", files.front().string());
}

void write_ply(const RecordSource& /*source*/, const File& output, Workers& /*workers*/,
               Monitor& /*monitor*/) {
  fail("{}: this version cannot write lines", output.path().string());
}

}  // namespace lodestream::formats::lines
