#include "formats/splats/splats.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "formats/splats/layer.hpp"
#include "formats/splats/readers.hpp"

namespace lodestream::formats::splats {

bool holds_splats(const ply::Header& header) {
  const auto vertices = std::ranges::find(header.elements, "vertex", &ply::Element::name);
  const auto has = [&](std::string_view name) {
    return std::ranges::count(vertices->properties, name, &ply::Property::name) > 0;
  };
  return vertices != header.elements.end() && has("f_dc_0") && has("scale_0") && has("rot_0");
}

bool is_sog_index(const std::filesystem::path& /*path*/) {
  return false;
}

std::unique_ptr<Input> open(std::span<const std::filesystem::path> files,
                            const OpenOptions& options, Monitor& monitor) {
  Context context{options, monitor, files.size()};
  std::vector<NumberedFile> opened;
  for (std::uint32_t number = 0; const auto& path : files) {
    auto file = open_inria(path, ply::read_header(File::open(path)), context);
    if (file->about().count == 0) fail("{}: the file holds no splats", path.string());
    opened.push_back({std::move(file), number++});
  }
  return join(std::move(opened), options.sequence);
}

void write_ply(const RecordSource& /*source*/, const File& output, Workers& /*workers*/,
               Monitor& /*monitor*/) {
  fail("{}: this version cannot write splats", output.path().string());
}

}  // namespace lodestream::formats::splats
