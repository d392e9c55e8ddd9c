#include "formats/ply/reader.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "base/fail.hpp"
#include "formats/table/binary_table.hpp"
#include "formats/tables.hpp"
#include "formats/text_table/text_table.hpp"

namespace lodestream::formats {

std::unique_ptr<Table> ply::open_element(const File& file, const Header& header,
                                         const Element& element, bool last) {
  std::uint64_t start = header.size;
  for (const Element& before : std::span(header.elements.data(), &element)) {
    start = skip_element(file, header, before, start);
  }
  Table::Description about{.path = file.path(), .rows = element.count};
  Plane plane{start};
  for (const Property& property : element.properties) {
    about.columns.push_back({.name = property.name, .type = property.type});
    const auto size = static_cast<std::uint32_t>(size_of(property.type));
    plane.columns.push_back(
        {plane.row_size, size, header.encoding == Header::Encoding::big_endian});
    plane.row_size += size;
  }
  if (header.encoding == Header::Encoding::ascii)
    return make_counted_table(std::move(about), file, start, last);
  // A line break after the data is harmless.
  require_room(file.path(), about.rows, plane.row_size, file.size() - start,
               last ? 2 : std::numeric_limits<std::uint64_t>::max());
  return make_binary_table(std::move(about), {{std::move(plane)}});
}

std::unique_ptr<Table> open_ply(const std::filesystem::path& path, Context& context) {
  using ply::Element;
  const File file = File::open(path);
  const ply::Header header = ply::read_header(file);
  const auto vertices = std::ranges::find(header.elements, "vertex", &Element::name);
  if (vertices == header.elements.end() || vertices->properties.empty()) {
    fail("{}: has no vertices; is this the file?", path.string());
  }
  if (vertices->has_lists()) {
    fail("{}: its vertices have lists among their properties; save it without them", path.string());
  }
  bool last = true;
  for (const Element& element : header.elements) {
    if (element.count > 0 && &element > &*vertices) last = false;
    if (element.count > 0 && element.name == "face") {
      context.monitor.warn(fmt::format(
          "{}: its faces are left out; its vertices are read as points", path.string()));
    }
  }
  return ply::open_element(file, header, *vertices, last);
}

}  // namespace lodestream::formats
