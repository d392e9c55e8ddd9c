#include <algorithm>
#include <cmath>

#include "base/fail.hpp"
#include "formats/lines/graph.hpp"
#include "formats/ply/comments.hpp"
#include "formats/ply/reader.hpp"
#include "formats/table/numbers.hpp"
#include "formats/text.hpp"

namespace lodestream::formats::lines {
namespace {

constexpr std::array<std::string_view, 3> kAxes = {"x", "y", "z"};
constexpr std::array<std::string_view, 2> kEnds = {"vertex1", "vertex2"};

// An element, with its properties in the order in which they are wanted.
struct Listing {
  /// The element must have the properties `leading`, which come first.
  Listing(const File& file, const ply::Header& header, std::string_view name,
          std::span<const std::string_view> leading)
      : element(std::ranges::find(header.elements, name, &ply::Element::name)),
        columns(leading.size()) {
    UniqueNames names;
    for (const auto taken : {field_names::kPosition, field_names::kColor, field_names::kSourceFile})
      names.claim(taken);
    const bool usable = element != header.elements.end() && !element->has_lists();
    for (std::size_t i = 0; usable && i < element->properties.size(); ++i) {
      const ply::Property& property = element->properties[i];
      const std::string lower = lower_case(property.name);
      const bool has_role =
          lower == "red" || lower == "green" || lower == "blue" || lower == field_names::kRadius;
      auto place = static_cast<std::size_t>(std::ranges::find(leading, lower) - leading.begin());
      if (place == leading.size()) {
        place = columns.size();
        columns.emplace_back();
      }
      columns[place] = {.name = names.claim(has_role ? lower : to_utf8(property.name)),
                        .type = property.type};
      places.push_back(place);
    }
    for (std::size_t i = 0; i < leading.size(); ++i) {
      if (!columns[i].name.empty()) continue;
      fail("{}: lines need an element \"{}\" with a property \"{}\" and no lists; save it so",
           file.path().string(), name, leading[i]);
    }
  }

  std::vector<ply::Element>::const_iterator element;
  std::vector<Column> columns;
  std::vector<std::size_t> places;  // of each property among `columns`
};

// Calls `use` with each run of rows of the element, as numbers in the order of `listing`.
void read_rows(const Table& table, const Listing& listing, const Monitor& monitor,
               const std::function<void(std::span<const double>)>& use) {
  const std::size_t width = listing.columns.size();
  std::vector<double> rows;
  for (std::size_t part = 0; part < table.about().parts; ++part) {
    monitor.throw_if_cancelled();
    table.read(part, [&](const Batch& batch) {
      if (batch.rows == 0) return;
      rows.resize(batch.rows * width);
      for (std::size_t i = 0; i < listing.places.size(); ++i) {
        const Column& column = table.about().columns[i];
        // By way of its own type, which text may not fit.
        std::vector<double> own(batch.rows);
        auto* bytes = reinterpret_cast<std::byte*>(own.data());
        const std::size_t done = convert(batch.columns[i], column.type, '.', batch.rows,
                                         {bytes, sizeof(double), column.type});
        if (done < batch.rows) {
          fail("{}: {}: \"{}\" does not fit the property {}; correct it",
               table.about().path.string(), batch.locate(done),
               excerpt(cell_text(batch.columns[i], column.type, done)), excerpt(column.name));
        }
        const Field field{.name = {}, .type = column.type};
        for (std::size_t row = 0; row < batch.rows; ++row) {
          rows[row * width + listing.places[i]] = field.read(bytes + row * sizeof(double));
        }
      }
      use(rows);
    });
  }
}

void describe_ply(Graph& graph) {
  const File file = File::open(graph.path);
  const ply::Header header = ply::read_header(file);
  graph.columns = Listing(file, header, "vertex", kAxes).columns;
  graph.edge_columns = Listing(file, header, "edge", kEnds).columns;
  graph.edge_columns.erase(graph.edge_columns.begin(), graph.edge_columns.begin() + 2);
  graph.up = ply::up_in(header);
  graph.dimensions = ply::comments_after(header, ply::kDimensionComment);
  // Other programs keep comments, and may leave out the properties that they are about.
  std::erase_if(graph.dimensions, [&](const std::string& name) {
    return std::ranges::count(std::span(graph.columns).subspan(3), name, &Column::name) == 0;
  });
}

void read_ply(Graph& graph, const Monitor& monitor) {
  const File file = File::open(graph.path);
  const ply::Header header = ply::read_header(file);
  const Listing vertices(file, header, "vertex", kAxes);
  const Listing edges(file, header, "edge", kEnds);
  const std::uint64_t count = vertices.element->count;
  if (edges.element->count == 0) return;
  const auto vertex_table = ply::open_element(file, header, *vertices.element, false);
  const auto edge_table = ply::open_element(file, header, *edges.element, false);
  graph.require_room(count, edges.element->count);
  graph.vertices.reserve(count * graph.columns.size());
  read_rows(*vertex_table, vertices, monitor, [&](std::span<const double> rows) {
    graph.vertices.insert(graph.vertices.end(), rows.begin(), rows.end());
  });
  const auto index = [&, held = double(graph.vertex_count())](double value) {
    if (!(value >= 0 && value < held && value == std::floor(value))) {
      fail("{}: edge {} names vertex {}, which is out of range, for there are {}; correct it",
           graph.path.string(), graph.edges.size(), value, count);
    }
    return static_cast<std::uint32_t>(value);
  };
  read_rows(*edge_table, edges, monitor, [&](std::span<const double> rows) {
    for (; !rows.empty(); rows = rows.subspan(edges.columns.size())) {
      graph.edges.push_back({index(rows[0]), index(rows[1])});
      const auto values = rows.subspan(2, graph.edge_columns.size());
      graph.edge_values.insert(graph.edge_values.end(), values.begin(), values.end());
    }
  });
}

}  // namespace

GraphFormat ply_format() {
  return {describe_ply, read_ply};
}

}  // namespace lodestream::formats::lines
