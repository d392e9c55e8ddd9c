// Shows the tests what the library makes of a Luxar store.
//
//   luxar_dump describe STORE [VALUE...]   JSON; with a value for each dimension, that slice too
//   luxar_dump decode STORE [ROWS]         each array as a line of JSON and its bytes; they are
//                                          read ROWS at a time, by two threads
//   luxar_dump validate STORE

#include <algorithm>
#include <glm/gtc/type_ptr.hpp>
#include <iostream>
#include <nlohmann/json.hpp>

#include "base/workers.hpp"
#include "lodestream/error.hpp"
#include "luxar/slicing.hpp"
#include "luxar/store.hpp"
#include "luxar/validate.hpp"

namespace {

using namespace lodestream;
using namespace lodestream::luxar;
using nlohmann::json;

json slice_of(const Store& store, const Node& node, const std::vector<double>& position) {
  const auto cuts = cuts_of(store, node, position, store.displayed);
  if (!cuts) return nullptr;
  json slice{{"cuts", json::array()}, {"rows", json::array()}};
  for (const Cut& cut : *cuts) slice["cuts"].push_back({cut.dimension, cut.at, cut.reach});
  const Geometry& first = node.leaf.increments[0];
  for (const Rows rows : RowFinder(first.vertex_index, first.positions.rows()).find(*cuts)) {
    slice["rows"].push_back({rows.begin, rows.end});
  }
  return slice;
}

json describe(const Store& store, const Node& node, const std::vector<double>& position) {
  constexpr const char* kKinds[] = {"group", "partition", "levels", "leaf"};
  const Appearance& look = node.appearance;
  const double* matrix = glm::value_ptr(node.to_scene);
  json out{{"kind", kKinds[static_cast<int>(node.kind)]},
           {"children", json::array()},
           {"to_scene", std::vector(matrix, matrix + 16)},
           {"threshold", node.threshold},
           {"screen_area", node.selector == Selector::screen_area},
           {"default_level", node.default_level},
           {"look", {look.opacity, look.intensity, look.offset, look.gamma}},
           {"colormap", look.colormap},
           {"window", node.leaf.window}};
  for (const std::size_t child : node.children) out["children"].push_back(store.nodes[child].path);
  if (node.kind != NodeKind::leaf) return out;
  out["kind"] = kElementKindNames[static_cast<int>(node.leaf.kind)];
  out["blend"] = kBlendNames[static_cast<int>(*look.blend)];
  for (const Geometry& increment : node.leaf.increments) {
    out["counts"].push_back(increment.count);
    out["energies"].push_back(increment.energy);
  }
  if (!position.empty()) out["slice"] = slice_of(store, node, position);
  return out;
}

json describe(const Store& store, const std::vector<double>& position) {
  const ViewerConfig& viewer = store.viewer;
  json out{{"displayed", store.displayed},  {"warnings", store.warnings},
           {"title", viewer.title},         {"background", viewer.background},
           {"eye", viewer.camera.position}, {"fov", viewer.camera.fov}};
  for (const Dimension& axis : store.dimensions) {
    out["dimensions"].push_back(
        {axis.name, kDimensionKindNames[static_cast<int>(axis.kind)], axis.opening});
  }
  for (const Node& node : store.nodes) out["nodes"][node.path] = describe(store, node, position);
  return out;
}

class Decoder {
 public:
  explicit Decoder(std::uint64_t step) : step_(step) {}

  void write(const Node& node) {
    write(node.path, "colormap_lut", node.appearance.colormap_table);
    for (const Geometry& geometry : node.leaf.increments) write(geometry, node.leaf.kind);
  }

 private:
  template <class T, class Read>
  void write(const std::string& group, const char* name, std::uint64_t rows, std::size_t columns,
             Read read) {
    std::vector<T> values(rows * columns);
    workers_.for_each((rows + step_ - 1) / step_, [&](std::size_t piece, unsigned /*worker*/) {
      const Rows range{piece * step_, std::min(rows, (piece + 1) * step_)};
      read(range, std::span(values).subspan(range.begin * columns, range.size() * columns));
    });
    const std::string path = group.empty() ? name : group + '/' + name;
    std::cout << json{path, std::is_same_v<T, float> ? "f4" : "u4", rows, columns} << '\n';
    std::cout.write(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T));
  }

  void write(const std::string& group, const char* name, const Channel& channel) {
    if (!channel) return;
    write<float>(group, name, channel.rows(), channel.columns(),
                 [&](Rows rows, std::span<float> into) { channel.read(rows, into); });
  }

  void write(const Geometry& geometry, ElementKind kind) {
    constexpr const char* kPositions[] = {"positions", "centers", "vertices", "vertices"};
    const bool lines = kind == ElementKind::lines;
    const std::pair<const char*, const Channel&> channels[] = {
        {kPositions[static_cast<int>(kind)], geometry.positions},
        {"colors", geometry.colors},
        {"scalars", geometry.scalars},
        {"radii", geometry.radii},
        {"widths", geometry.widths},
        {"sharpnesses", geometry.sharpnesses},
        {"amplitudes", geometry.amplitudes},
        {"label_ids", geometry.label_ids},
        {"cholesky_factors_diag", geometry.cholesky_diagonal},
        {"cholesky_factors_offdiag", geometry.cholesky_off_diagonal},
        {"normals", geometry.normals},
        {"uvs", geometry.uvs},
        {lines ? "vertex_chunk_bounds" : "chunk_bounds", geometry.vertex_index.bounds},
        {"segment_chunk_bounds", geometry.segment_index.bounds}};
    for (const auto& [name, channel] : channels) write(geometry.path, name, channel);

    const std::uint64_t vertices = geometry.positions.rows();
    const std::size_t size = geometry.positions.columns();
    if (geometry.indices) {
      write<std::uint32_t>(geometry.path, lines ? "segments" : "faces", geometry.count,
                           geometry.indices.columns(),
                           [&](Rows rows, auto into) { read_indices(geometry, rows, into); });
    }
    if (const Channel& texture = geometry.texture) {
      write<std::uint32_t>(geometry.path, "texture", texture.rows(), texture.columns(),
                           [&](Rows rows, auto into) {
                             std::vector<std::uint8_t> bytes(into.size());
                             texture.read(rows, bytes);
                             std::ranges::copy(bytes, into.begin());
                           });
    }
    if (geometry.colors) {
      write<float>(geometry.path, "=colors", vertices, geometry.colors.columns(),
                   [&](Rows rows, auto into) { read_colors(geometry.colors, rows, into); });
    }
    if (kind == ElementKind::splats) {
      write<float>(geometry.path, "=cholesky", vertices, size * (size + 1) / 2,
                   [&](Rows rows, auto into) { read_cholesky(geometry, rows, into); });
    }
  }

  std::uint64_t step_;
  Workers workers_{2};
};

}  // namespace

int main(int count, char** words) try {
  if (count < 3) return 2;
  const std::string command = words[1];
  std::vector<double> numbers;
  for (int at = 3; at < count; ++at) numbers.push_back(std::stod(words[at]));
  const Store store = open_store(zarr::open_storage(words[2]));
  if (command == "describe") std::cout << describe(store, numbers) << '\n';
  if (command == "validate") validate(store);
  if (command == "decode") {
    Decoder decoder(numbers.empty() ? 1 << 30 : numbers[0]);
    for (const Node& node : store.nodes) decoder.write(node);
  }
  return 0;
} catch (const Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
