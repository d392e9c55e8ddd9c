// Lines and meshes: vertices, and the links between them, a whole batch at a time.

#include <algorithm>
#include <cmath>

#include "arrays/layers.hpp"
#include "base/fail.hpp"
#include "formats/lines/graph.hpp"
#include "formats/mesh/layer.hpp"
#include "formats/table/labels.hpp"
#include "formats/table/numbers.hpp"
#include "formats/table/roles.hpp"
#include "formats/text.hpp"

namespace lodestream::arrays {
namespace {

namespace mesh = formats::mesh;

// The vertices and links of one batch.
class Linked {
 public:
  Linked(const Gathered& all, std::size_t batch, const Monitor& monitor)
      : all_(all), start_(all.ends[batch]), end_(all.ends[batch + 1]), monitor_(monitor) {}

  [[nodiscard]] std::size_t vertex_count() const { return end_.row - start_.row; }
  [[nodiscard]] std::size_t link_count() const { return end_.link - start_.link; }

  /// Calls `use` with each run of vertices, and the number of those before it.
  void read_vertices(const std::function<void(const formats::Batch&, std::size_t)>& use) const {
    std::size_t done = 0;
    all_.rows.read(start_.row, vertex_count(), [&](const formats::Batch& batch) {
      monitor_.throw_if_cancelled();
      use(batch, std::exchange(done, done + batch.rows));
    });
  }

  /// Calls `use` with the vertices of each link, which are all in range.
  void read_links(const std::function<void(std::span<const std::uint32_t>)>& use) const {
    const std::vector<formats::Column>& columns = all_.links.columns();
    std::vector<double> numbers;
    std::vector<std::uint32_t> link(columns.size());
    all_.links.read(start_.link, link_count(), [&](const formats::Batch& batch) {
      monitor_.throw_if_cancelled();
      numbers.resize(batch.rows * link.size());
      for (std::size_t i = 0; i < link.size(); ++i)
        cast_cells(batch.columns[i], columns[i].type, batch.rows, &numbers[i], link.size());
      for (std::size_t row = 0; row < batch.rows; ++row) {
        for (std::size_t i = 0; i < link.size(); ++i) {
          const double index = numbers[row * link.size() + i];
          if (!(index >= 0 && index < double(vertex_count()) && index == std::floor(index))) {
            fail("{}: {} of the {} names vertex {}; its batch has {}, which count from 0", kName,
                 batch.locate(row), link.size() == 2 ? "edges" : "faces", index, vertex_count());
          }
          link[i] = static_cast<std::uint32_t>(index);
        }
        use(link);
      }
    });
  }

 private:
  const Gathered& all_;
  Gathered::End start_;
  Gathered::End end_;
  const Monitor& monitor_;
};

// The columns that are neither position nor colour nor among `taken`, under names of their own.
formats::Places name_attributes(formats::Roles& roles, formats::Places taken,
                                std::initializer_list<std::string_view> reserved) {
  require_numbers(roles.columns, roles.position);
  taken.insert(taken.end(), roles.position.begin(), roles.position.end());
  taken.insert(taken.end(), roles.color.begin(), roles.color.end());
  formats::UniqueNames names;
  for (const auto name : {field_names::kPosition, field_names::kColor, field_names::kSourceFile})
    names.claim(name);
  for (const std::string_view name : reserved) names.claim(name);
  formats::Places places;
  for (std::size_t place = 0; place < roles.columns.size(); ++place) {
    if (std::ranges::count(taken, place) > 0) continue;
    std::string& name = roles.columns[place].name;
    name = names.claim(formats::lower_case(name) == field_names::kRadius ? "radius" : name);
    places.push_back(place);
  }
  return places;
}

// Puts one column of `batch` in every `step`th of `into`: a number as it is, a text by its label.
void put_column(const formats::Batch& batch, std::size_t place, const formats::Column& column,
                formats::Labels& labels, double* into, std::size_t step) {
  const formats::Cells& cells = batch.columns[place];
  std::size_t done = 0;
  if (cells.texts == nullptr) {
    done = formats::convert(
        cells, column.type, '.', batch.rows,
        {reinterpret_cast<std::byte*>(into), step * sizeof(double), ScalarType::f64});
  } else {
    for (formats::Labels::Reader reader(labels); done < batch.rows; ++done) {
      const auto label = reader.number_of(cells.texts[done]);
      if (!label) break;
      into[done * step] = *label;
    }
  }
  if (done == batch.rows) return;
  fail("{}: {}, column {}: \"{}\" {} for lines; leave out the column", kName, batch.locate(done),
       formats::excerpt(column.name),
       formats::excerpt(formats::cell_text(cells, column.type, done)),
       cells.texts == nullptr ? "has too many digits" : "is one different text too many");
}

// Turns the vertices of meshes into the columns of a model.
class ModelMaker {
 public:
  ModelMaker(const RowStore& rows, const formats::OpenOptions& options, Monitor& monitor)
      : roles_(*rows.table(), options, 16),
        normal_(items_of(rows.columns(), "normals")),
        white_(white_of(*rows.table(), roles_.color, 1)) {
    using namespace field_names;
    if (!normal_.empty() && normal_.size() != 3)
      fail("{}: the \"normals\" of a mesh are three numbers for each vertex", kName);
    attributes_ = name_attributes(roles_, normal_, {kNormal, kUv, kTexture, kShare, kVertex});
    std::erase_if(attributes_, [&](std::size_t place) {
      const formats::Column& column = roles_.columns[place];
      if (column.kind == formats::Column::Kind::number) return false;
      monitor.warn(fmt::format("{}: column \"{}\" is left out: a mesh holds only numbers", kName,
                               formats::excerpt(column.name)));
      return true;
    });
  }

  [[nodiscard]] mesh::Model make(const Linked& linked) const {
    constexpr auto kPerVertex = mesh::Column::Per::vertex;
    mesh::Model model;
    model.positions.reserve(linked.vertex_count());
    if (!normal_.empty())
      model.columns.push_back(mesh::Column::standard(field_names::kNormal, kPerVertex));
    if (!roles_.color.empty())
      model.columns.push_back(mesh::Column::standard(field_names::kColor, kPerVertex));
    for (const std::size_t place : attributes_) {
      const formats::Column& column = roles_.columns[place];
      model.columns.push_back({{.name = column.name, .type = column.type, .unit = column.unit}});
    }
    linked.read_vertices([&](const formats::Batch& batch, std::size_t) { add(batch, model); });
    std::vector<mesh::Triangle> cut;
    linked.read_links([&](std::span<const std::uint32_t> face) {
      mesh::triangulate(model.positions, face, cut);
      for (const auto& [a, b, c] : cut) model.triangles.push_back({face[a], face[b], face[c]});
    });
    return model;
  }

 private:
  [[nodiscard]] std::vector<glm::dvec3> vectors(const formats::Batch& batch,
                                                const formats::Places& places) const {
    std::vector<double> numbers(3 * batch.rows);
    for (std::size_t axis = 0; const std::size_t place : places)
      cast_cells(batch.columns[place], roles_.columns[place].type, batch.rows, &numbers[axis++], 3);
    std::vector<glm::dvec3> found(batch.rows);
    for (std::size_t row = 0; row < batch.rows; ++row)
      found[row] = {numbers[3 * row], numbers[3 * row + 1], numbers[3 * row + 2]};
    return found;
  }

  void add(const formats::Batch& batch, mesh::Model& model) const {
    std::ranges::copy(vectors(batch, roles_.position), std::back_inserter(model.positions));
    auto column = model.columns.begin();
    if (!normal_.empty()) {
      for (const glm::dvec3& normal : vectors(batch, normal_)) column->add(mesh::to_normal(normal));
      ++column;
    }
    if (!roles_.color.empty()) {
      for (const glm::dvec3& color : vectors(batch, roles_.color))
        column->add(mesh::to_color(color / white_));
      ++column;
    }
    for (const std::size_t place : attributes_) {
      append_numbers(column->values, batch.columns[place], column->field.type, batch.rows);
      ++column;
    }
  }

  formats::Roles roles_;
  formats::Places normal_;
  double white_;
  formats::Places attributes_;
};

}  // namespace

std::unique_ptr<formats::Input> open_lines(const Gathered& gathered,
                                           const formats::OpenOptions& options, Monitor& monitor) {
  constexpr std::size_t kRoomForLabels = 16 << 20;
  formats::Roles roles(*gathered.rows.table(), options, 16);
  const formats::Places attributes = name_attributes(roles, {}, {"red", "green", "blue"});
  formats::lines::Graph pattern{kName, options.memory};
  std::vector<std::optional<std::size_t>> places;  // of each of its columns
  const auto add = [&](std::optional<std::size_t> place, const std::string& name) {
    formats::Column column =
        place ? roles.columns[*place] : formats::Column{.name = {}, .type = ScalarType::f32};
    column.name = name;
    if (column.kind == formats::Column::Kind::text) column.type = ScalarType::u32;
    pattern.columns.push_back(std::move(column));
    places.push_back(place);
  };
  for (std::size_t axis = 0; axis < 3; ++axis)
    add(axis < roles.position.size() ? std::optional(roles.position[axis]) : std::nullopt,
        kAxisNames[axis]);
  for (std::size_t i = 0; i < roles.color.size(); ++i)
    add(roles.color[i], std::array{"red", "green", "blue"}[i]);
  for (const std::size_t place : attributes) add(place, roles.columns[place].name);
  for (const std::size_t place : roles.dimensions)
    pattern.dimensions.push_back(roles.columns[place].name);

  std::deque<formats::Labels> labels;
  for (std::size_t i = 0; i < places.size(); ++i) labels.emplace_back(kRoomForLabels);
  const auto read = [&](std::size_t index, formats::lines::Graph& graph) {
    const Linked linked(gathered, index, monitor);
    const bool in_order = gathered.links.size() == 0;
    graph.require_room(linked.vertex_count(),
                       in_order ? linked.vertex_count() : linked.link_count());
    graph.vertices.resize(linked.vertex_count() * places.size());
    linked.read_vertices([&](const formats::Batch& batch, std::size_t before) {
      for (std::size_t i = 0; i < places.size(); ++i) {
        if (!places[i]) continue;
        put_column(batch, *places[i], graph.columns[i], labels[i],
                   &graph.vertices[before * places.size() + i], places.size());
      }
    });
    linked.read_links([&](auto edge) { graph.edges.push_back({edge[0], edge[1]}); });
    for (std::uint32_t to = 1; in_order && to < linked.vertex_count(); ++to)
      graph.edges.push_back({to - 1, to});
  };
  auto lines = formats::lines::join_graphs(pattern, gathered.ends.size() - 1, read,
                                           {.scratch = options.scratch}, monitor);
  if (lines->count() == 0) fail("{}: has no segment between two usable vertices", kName);
  for (std::size_t i = 0; i < places.size(); ++i) {
    if (pattern.columns[i].kind == formats::Column::Kind::text)
      lines->texts[lines->schema().find(pattern.columns[i].name)->offset] = labels[i].texts();
  }
  return lines;
}

std::unique_ptr<formats::Input> open_mesh(const Gathered& gathered,
                                          const formats::OpenOptions& options, Monitor& monitor) {
  if (!options.dimensions.empty())
    fail<UsageError>("{}: a mesh takes no --dim; give a batch for each step, with --sequence",
                     kName);
  const ModelMaker models(gathered.rows, options, monitor);
  const std::filesystem::path name = kName;
  const auto batches = static_cast<std::uint32_t>(gathered.ends.size() - 1);
  mesh::LayerMaker maker(options, batches > 1 && options.sequence.empty());
  mesh::Textures none;
  const mesh::Reading reading{name, options.memory, none, monitor};
  bool usable = false;
  for (std::uint32_t batch = 0; batch < batches; ++batch) {
    const Linked linked(gathered, batch, monitor);
    reading.require_room(linked.vertex_count(),
                         linked.link_count() * (gathered.links.columns().size() - 2));
    usable |= maker.add(models.make(linked), batch, reading);
    monitor.progress("Opening", batch + 1, batches);
  }
  if (!usable) fail("{}: has no face between usable vertices", kName);
  return std::move(maker).finish(name, {});
}

}  // namespace lodestream::arrays
