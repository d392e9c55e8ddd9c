#include <algorithm>
#include <limits>
#include <utility>

#include "base/fail.hpp"
#include "formats/ply/header.hpp"
#include "formats/table/binary_table.hpp"
#include "formats/tables.hpp"
#include "formats/text_table/text_table.hpp"

namespace lodestream::formats {

std::unique_ptr<Table> open_ply(const std::filesystem::path& path, Context& context) {
  using ply::Element;
  using Encoding = ply::Header::Encoding;
  const File file = File::open(path);
  const ply::Header header = ply::read_header(file);
  const auto vertices = std::ranges::find(header.elements, "vertex", &Element::name);
  if (vertices == header.elements.end() || vertices->properties.empty()) {
    fail("{}: has no vertices; is this the file?", path.string());
  }
  if (vertices->has_lists()) {
    fail("{}: its vertices have lists among their properties; save it without them", path.string());
  }
  std::uint64_t start = header.size;
  for (const Element& element : std::span(header.elements.begin(), vertices)) {
    start = ply::skip_element(file, header, element, start);
  }
  bool last = true;
  for (const Element& element : header.elements) {
    if (element.count > 0 && &element > &*vertices) last = false;
    if (element.count > 0 && element.name == "face") {
      context.monitor.warn(fmt::format(
          "{}: its faces are left out; its vertices are read as points", path.string()));
    }
  }

  Table::Description about{.path = path, .rows = vertices->count};
  Plane plane{start};
  for (const ply::Property& property : vertices->properties) {
    about.columns.push_back({.name = property.name, .type = property.type});
    const auto size = static_cast<std::uint32_t>(size_of(property.type));
    plane.columns.push_back({plane.row_size, size, header.encoding == Encoding::big_endian});
    plane.row_size += size;
  }
  if (header.encoding == Encoding::ascii)
    return make_counted_table(std::move(about), file, start, last);
  // A line break after the data is harmless.
  require_room(path, about.rows, plane.row_size, file.size() - start,
               last ? 2 : std::numeric_limits<std::uint64_t>::max());
  return make_binary_table(std::move(about), {{std::move(plane)}});
}

}  // namespace lodestream::formats
