#include "formats/splats/splats.hpp"

#include "base/fail.hpp"

namespace lodestream::formats::splats {

bool holds_splats(const ply::Header& /*header*/) {
  return false;
}

bool is_sog_index(const std::filesystem::path& /*path*/) {
  return false;
}

std::unique_ptr<Input> open(std::span<const std::filesystem::path> files,
                            const OpenOptions& /*options*/, Monitor& /*monitor*/) {
  fail("{}: this version cannot read splats", files.front().string());
}

void write_ply(const RecordSource& /*source*/, const File& output, Workers& /*workers*/,
               Monitor& /*monitor*/) {
  fail("{}: this version cannot write splats", output.path().string());
}

}  // namespace lodestream::formats::splats
