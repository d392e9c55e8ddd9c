#pragma once

#include <array>
#include <deque>

#include "engine/luxar_export/array.hpp"
#include "engine/luxar_export/tree.hpp"

namespace lodestream::engine::luxar_export {

/// Writes the arrays of one node of geometry, some rows at a time.
class Leaf {
 public:
  /// Positions have `columns`. With more than three, runs of rows that suit `cut` get bounds.
  Leaf(zarr::Destination folder, ElementKind kind, std::size_t columns, const Cut& cut,
       zarr::ChunkCodec& codec);

  [[nodiscard]] std::size_t vertices() const { return vertices_; }

  void add_positions(std::span<const float> rows);
  /// Red, green and blue bytes in sRGB, which a table turns into light.
  void add_colors(std::span<const std::uint8_t> rows);
  /// Radii or widths.
  void add_sizes(std::span<const float> sizes);
  /// Segments or triangles. They count from the first of `positions`, which are added next.
  void add_indices(std::vector<std::uint32_t> indices, std::span<const float> positions);
  template <class Values>
  void add(const ArraySpec& spec, const Values& values) {
    array(spec).append(std::as_bytes(std::span(values)));
  }
  /// The whole of an array that has the same number for every vertex. Call it after the last.
  void add_uniform(const std::string& name, float value);
  /// Says that an element draws this far from its position.
  void reach(float distance) { reach_ = std::max(reach_, distance); }

  /// `attributes` are those that do not follow from the arrays. @pre There is a vertex.
  [[nodiscard]] Group finish(Json attributes);

 private:
  /// For each run of rows and each column, the least and the greatest value.
  using Runs = std::vector<std::array<float, 2>>;

  [[nodiscard]] Array& array(const ArraySpec& spec);
  [[nodiscard]] bool has(std::string_view name) const;
  void widen(Runs& runs, std::size_t row, std::span<const float> positions) const;
  [[nodiscard]] Json add_index(const std::string& name, Runs runs, const Extent& extent);
  [[nodiscard]] Json describe_kind(const Extent& extent);

  zarr::Destination folder_;
  ElementKind kind_;
  std::size_t columns_;
  std::size_t run_;
  zarr::ChunkCodec* codec_;
  std::deque<Array> arrays_;
  Runs vertex_runs_;
  Runs segment_runs_;
  std::size_t vertices_ = 0;
  std::size_t indexed_ = 0;  // segments or triangles
  float reach_ = 0;
  float max_size_ = 0;
};

}  // namespace lodestream::engine::luxar_export
