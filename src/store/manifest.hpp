#pragma once

// What a native store says of itself in its root zarr.json, and the arrays that follow from it.
// docs/store-format.md is the specification.

#include <array>
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "lodestream/types.hpp"
#include "scene/box.hpp"
#include "scene/schema.hpp"
#include "zarr/array_layout.hpp"
#include "zarr/array_reader.hpp"

namespace lodestream::store {

inline constexpr int kMajorVersion = 1;
inline constexpr std::uint32_t kMaxCapacity = 65536;
inline constexpr std::uint32_t kMaxChildren = 32;
inline constexpr std::uint32_t kNodesPerPage = 4096;
inline constexpr std::uint32_t kMaxSlices = 64'000;

/// A row of the node table. Row `s` is the root of slice `s`; the rest follow breadth first.
struct Node {
  Box bounds{};  ///< of every finest centre or vertex below, in the numbers of the position field
  double error = 0;  ///< the size of the detail that it lacks, stretched; 0 in a leaf
  double reach = 0;  ///< how far it, or any node below, draws outside `bounds`, stretched
  std::uint32_t count = 0;
  std::uint32_t slot = 0;  ///< the row of the field arrays that holds its points
  std::uint32_t first_child = 0;
  std::uint32_t child_count = 0;
  std::uint32_t slice = 0;
  /// Of a mesh: the blocks that its triangles lie in, and the vertices of all those together.
  std::uint32_t blocks = 0;
  std::uint32_t vertices = 0;
};

/// A dimension beyond the three of the position.
struct Dimension {
  std::uint32_t field = 0;  ///< its index in the schema
  DimensionKind kind = DimensionKind::discrete;
  /// In the user's units, measured.
  double min = 0;
  double max = 0;
};

/// The points that agree in every dimension that is not continuous. Each slice has its own tree.
/// Slices are in the order of their coordinates.
struct Slice {
  std::vector<double> coordinates;  ///< one for each such dimension, in the user's units
  std::uint64_t count = 0;
};

struct LayerManifest {
  std::string name;
  Schema schema;
  std::uint64_t count = 0;
  std::uint64_t dropped = 0;
  std::uint32_t levels = 0;
  Box bounds;  ///< in source coordinates
  std::vector<Dimension> dimensions;
  std::uint32_t slice_count = 1;
  double max_radius = 0;
  std::vector<std::uint8_t> color_depths;
  double spacing_unit = 1;  ///< stretched; see `PointLook` for the spacing bytes

  std::uint32_t node_count = 0;
  std::uint32_t capacity = 0;  ///< the points that one slot has room for
  std::uint32_t slot_count = 0;
  std::uint32_t slots_per_shard = 0;
  /// One slot belongs to no node: it holds an even sample of the finest points.
  std::uint32_t sample_slot = 0;
  std::uint32_t sample_count = 0;

  std::string header_format;
  std::uint64_t header_size = 0;
  std::uint64_t labels_size = 0;

  /// How many numbers say what each coarse element stands for.
  [[nodiscard]] std::uint32_t weight_count() const {
    return schema.kind == ElementKind::splats ? 6 : 1;
  }
  /// The fields that make up the coordinates of a slice.
  [[nodiscard]] std::vector<const Field*> slicing_fields() const;
};

/// An array of a layer, with its path below the layer's group.
struct ArraySpec {
  std::string path;
  zarr::ArrayLayout layout;
};

[[nodiscard]] ArraySpec field_array(const LayerManifest& layer, std::size_t field);
[[nodiscard]] ArraySpec spacing_array(const LayerManifest& layer);
[[nodiscard]] ArraySpec weight_array(const LayerManifest& layer);
[[nodiscard]] ArraySpec header_array(const LayerManifest& layer);
[[nodiscard]] ArraySpec labels_array(const LayerManifest& layer);
/// A row for each slice: its count, then its coordinates.
[[nodiscard]] ArraySpec slices_array(const LayerManifest& layer);

/// The texts of categorical fields, by the field's name and the stored number.
using Labels = std::map<std::string, std::vector<std::string>>;
[[nodiscard]] std::string write_labels(const Labels& labels);
/// Nothing if `text` is not from `write_labels`.
[[nodiscard]] std::optional<Labels> read_labels(std::string_view text);

/// A column of the node table: some bytes of `Node`, stored as an array with a chunk a page.
struct NodeColumn {
  ArraySpec array;
  std::size_t offset;
  std::size_t size;
};
[[nodiscard]] std::vector<NodeColumn> node_columns(const LayerManifest& layer);

/// The text of the root `zarr.json`.
[[nodiscard]] std::string write_manifest(std::span<const LayerManifest> layers);
/// @throws Error if the root is not that of a store, is of a newer format or contradicts itself.
[[nodiscard]] std::vector<LayerManifest> read_manifest(const zarr::Storage& storage);

/// Whether `path` is a folder that calls itself a store, of whatever version and in whatever state.
[[nodiscard]] bool is_store(const std::filesystem::path& path);

}  // namespace lodestream::store
