#include "formats/lines/graph.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/bytes.hpp"
#include "base/fail.hpp"
#include "formats/field_copier.hpp"
#include "formats/lines/spool.hpp"
#include "formats/opening.hpp"
#include "formats/table/numbers.hpp"
#include "formats/table/roles.hpp"
#include "formats/text.hpp"

namespace lodestream::formats::lines {
namespace {

namespace fs = std::filesystem;

constexpr std::array<std::string_view, 3> kChannels = {"red", "green", "blue"};

GraphFormat format_of(const fs::path& file) {
  const std::string extension = lower_case(file.extension().string());
  if (extension == ".swc") return swc_format();
  if (extension == ".obj") return obj_format();
  if (extension == ".ply") return ply_format();
  fail("{}: has no lines of its own; join the rows of a table with --tracks COLUMN", file.string());
}

Graph describe(const fs::path& file, const OpenOptions& options) {
  Graph graph{file, options.memory};
  format_of(file).describe(graph);
  return graph;
}

std::uint32_t channel_of(const Column& column) {
  return std::ranges::find(kChannels, column.name) - kChannels.begin();
}

// Adds the field for an attribute, or widens it.
void merge_column(std::vector<Field>& fields, const Column& column) {
  const bool is_color = channel_of(column) < kChannels.size();
  const std::string name(is_color ? field_names::kColor : column.name);
  const auto known = std::ranges::find(fields, name, &Field::name);
  if (known == fields.end()) {
    fields.push_back({name, is_color ? ScalarType::u8 : column.type, 0, is_color ? 3U : 1U});
    fields.back().unit = column.unit;
    fields.back().categorical = column.kind == Column::Kind::text;
  } else if (!is_color) {
    known->type = common_type(known->type, column.type);
  }
}

Schema vertex_schema(std::span<const fs::path> files,
                     const std::function<Graph(const fs::path&)>& described,
                     const OpenOptions& options, const Monitor& monitor) {
  Schema schema;
  std::vector<Field>& fields = schema.fields;
  fields.push_back({std::string(field_names::kPosition), ScalarType::f32, 0, 3});
  if (files.size() > 1) fields.push_back({std::string(field_names::kSourceFile), ScalarType::u32});
  if (!options.sequence.empty()) {
    fields.push_back({options.sequence, ScalarType::u32});
    schema.dimensions.push_back(options.sequence);
  }
  std::vector<std::string> wanted = options.dimensions;
  for (const fs::path& file : files) {
    monitor.throw_if_cancelled();
    const Graph graph = described(file);
    for (const Column& axis : std::span(graph.columns).first(3)) {
      if (axis.type != ScalarType::f32) fields.front().type = ScalarType::f64;
    }
    for (const Column& column : std::span(graph.columns).subspan(3)) merge_column(fields, column);
    for (const Column& column : graph.edge_columns) merge_column(fields, column);
    if (&file == &files.front()) {
      schema.up = graph.up;
      wanted.insert(wanted.begin(), graph.dimensions.begin(), graph.dimensions.end());
    }
  }
  std::vector<Column> plain;
  for (Field& field : fields) {
    field.offset = schema.record_size;
    schema.record_size += byte_size(field);
    if (field.components == 1) plain.push_back({field.name});
  }
  const Names names(plain);
  std::vector<std::size_t> places;
  if (const auto time = names.time({}); time && options.sequence.empty()) places.push_back(*time);
  for (const std::string& name : wanted) {
    places.push_back(require_column(names, name, files.front(), "--dim"));
  }
  for (const std::size_t place : places) {
    if (std::ranges::count(schema.dimensions, plain[place].name) == 0)
      schema.dimensions.push_back(plain[place].name);
  }
  return schema;
}

// Writes rows of numbers into the fields of a vertex.
class RowPacker {
 public:
  /// The first `axes` of `columns` are the position. `values` are all the rows.
  RowPacker(const Schema& schema, std::span<const Column> columns, std::uint32_t axes,
            std::span<const double> values)
      : values_(values), width_(columns.size()) {
    double brightest = 0;
    bool fractions = false;
    for (std::uint32_t i = 0; i < columns.size(); ++i) {
      const std::uint32_t channel = channel_of(columns[i]);
      const bool is_color = channel < kChannels.size();
      const Field& field =
          i < axes ? schema.position() : *schema.find(is_color ? "color" : columns[i].name);
      const std::uint32_t component = i < axes ? i : is_color ? channel : 0;
      targets_.push_back({field.offset + component * size_of(field.type), field.type, is_color});
      fractions = fractions || (is_color && is_float(columns[i].type));
      for (std::size_t at = i; is_color && at < values.size(); at += width_) {
        brightest = std::max(brightest, values[at]);
      }
    }
    gain_ = brightest > 255 ? 1.0 / 257 : fractions && brightest <= 1 ? 255 : 1;
    has_colors_ = brightest > 0;
  }

  [[nodiscard]] bool has_colors() const { return has_colors_; }

  void pack(std::size_t row, std::byte* vertex) const {
    for (std::size_t i = 0; i < width_; ++i) {
      const Target& to = targets_[i];
      double value = values_[row * width_ + i];
      if (to.is_color) value = value > 0 ? std::min(value * gain_ + 0.5, 255.0) : 0;
      visit(to.type, [&]<class T>(T) { store(vertex + to.offset, static_cast<T>(value)); });
    }
  }

 private:
  struct Target {
    std::size_t offset;
    ScalarType type;
    bool is_color;
  };

  std::span<const double> values_;
  std::size_t width_;
  std::vector<Target> targets_;
  double gain_;
  bool has_colors_;
};

// Turns edges so that they follow one another, where two would end at one vertex.
void orient(Graph& graph) {
  const std::size_t count = graph.vertex_count();
  std::vector<bool> entered(count);
  if (std::ranges::none_of(graph.edges, [&](const auto& edge) {
        const bool twice = entered[edge[1]];
        entered[edge[1]] = true;
        return twice;
      })) {
    return;
  }
  // The edges at vertex v that are yet to be looked at are `touching` from first[v] to next[v].
  std::vector<std::uint32_t> first(count + 1);
  for (const auto& edge : graph.edges) {
    for (const std::uint32_t vertex : edge) ++first[vertex + 1];
  }
  std::partial_sum(first.begin(), first.end(), first.begin());
  std::vector<std::uint32_t> next = first;
  std::vector<std::uint32_t> touching(first.back());
  for (std::uint32_t i = 0; i < graph.edges.size(); ++i) {
    for (const std::uint32_t vertex : graph.edges[i]) touching[next[vertex]++] = i;
  }
  std::vector<bool> walked(graph.edges.size());
  std::vector<std::uint32_t> path;
  for (const bool only_from_tips : {true, false}) {
    for (std::uint32_t root = 0; root < count; ++root) {
      if (!only_from_tips || first[root + 1] - first[root] == 1) path.push_back(root);
      while (!path.empty()) {
        const std::uint32_t at = path.back();
        if (next[at] == first[at]) {
          path.pop_back();
        } else if (const std::uint32_t i = touching[--next[at]]; !walked[i]) {
          walked[i] = true;
          if (graph.edges[i][0] != at) std::swap(graph.edges[i][0], graph.edges[i][1]);
          path.push_back(graph.edges[i][1]);
        }
      }
    }
  }
}

void add_graph(Graph& graph, const Schema& schema, const OpenOptions& options, std::uint32_t number,
               Spool& spool) {
  orient(graph);
  const RowPacker of_vertices(schema, graph.columns, 3, graph.vertices);
  const RowPacker of_edges(schema, graph.edge_columns, 0, graph.edge_values);
  if (of_vertices.has_colors() || of_edges.has_colors()) spool.depths[number] = 8;
  std::array<Bytes, 2> ends = {Bytes(schema.record_size), Bytes(schema.record_size)};
  std::vector<const Field*> dimensions;
  dimensions.reserve(schema.dimensions.size());
  for (const std::string& name : schema.dimensions) dimensions.push_back(schema.find(name));
  for (const Field* field :
       {schema.find(field_names::kSourceFile), schema.find(options.sequence)}) {
    if (field == nullptr) continue;
    for (Bytes& end : ends) {
      visit(field->type, [&]<class T>(T) { store(&end[field->offset], static_cast<T>(number)); });
    }
  }
  const auto has_place = [&](std::uint32_t vertex) {
    const double* at = &graph.vertices[vertex * graph.columns.size()];
    return std::isfinite(at[0]) && std::isfinite(at[1]) && std::isfinite(at[2]);
  };
  std::vector<bool> covered(graph.vertex_count());
  for (const auto& [from, to] : graph.edges) {
    if (has_place(from) && from != to) covered[to] = true;
  }
  for (std::size_t i = 0; i < graph.edges.size(); ++i) {
    const auto& edge = graph.edges[i];
    bool usable = true;
    for (std::size_t end = 0; end < 2; ++end) {
      of_vertices.pack(edge[end], ends[end].data());
      of_edges.pack(i, ends[end].data());
      usable = usable && has_place(edge[end]);
      for (const Field* field : dimensions)
        usable = usable && std::isfinite(field->read(ends[end].data()));
    }
    if (!usable) {
      ++spool.left_out;
      continue;
    }
    spool.add(ends[0].data(), ends[1].data(), {.starts = covered[edge[0]] ? 0.0F : 1.0F});
    covered[edge[0]] = true;
  }
}

}  // namespace

void Graph::require_room(std::uint64_t vertex_count, std::uint64_t edge_count) const {
  constexpr double kMost = 1 << 30;
  constexpr double kToJoin = 24;  // bytes, for each of either
  const double bytes = double(vertex_count) * (8 * double(columns.size()) + kToJoin) +
                       double(edge_count) * (8 * double(edge_columns.size()) + kToJoin);
  if (double(std::max(vertex_count, edge_count)) > kMost) {
    fail("{}: a file of lines holds 2^30 vertices and edges at most; split it", path.string());
  }
  if (bytes > double(memory)) {
    fail(
        "{}: a file of lines is read whole, and this one needs over {}; split it, or build it "
        "with more --memory",
        path.string(), format_bytes(static_cast<std::uint64_t>(bytes)));
  }
}

std::unique_ptr<Input> open_graphs(std::span<const fs::path> files, const OpenOptions& options,
                                   Monitor& monitor) {
  const Schema schema = vertex_schema(
      files, [&](const fs::path& file) { return describe(file, options); }, options, monitor);
  if (!options.columns.empty()) {
    fail<UsageError>("{}: has its own coordinates; leave out --columns", files.front().string());
  }
  auto spool = std::make_unique<Spool>(files.front(), schema, Spool::Content::lines, options);
  spool->depths.resize(files.size());
  std::uint32_t number = 0;
  std::ignore = open_each(files, ElementKind::lines, monitor, [&](const fs::path& file) {
    Graph graph = describe(file, options);
    format_of(file).read(graph, monitor);
    const std::uint64_t before = spool->count();
    add_graph(graph, schema, options, number++, *spool);
    return spool->count() > before;
  });
  spool->finish();
  return spool;
}

std::unique_ptr<Spool> join_graphs(const Graph& pattern, std::size_t count,
                                   const std::function<void(std::size_t, Graph&)>& read,
                                   const OpenOptions& options, const Monitor& monitor) {
  const Schema schema =
      vertex_schema({&pattern.path, 1}, [&](const fs::path&) { return pattern; }, options, monitor);
  auto spool = std::make_unique<Spool>(pattern.path, schema, Spool::Content::lines, options);
  spool->depths.resize(1);
  for (std::size_t index = 0; index < count; ++index) {
    monitor.throw_if_cancelled();
    Graph graph = pattern;
    read(index, graph);
    add_graph(graph, schema, options, 0, *spool);
  }
  spool->finish();
  return spool;
}

}  // namespace lodestream::formats::lines
