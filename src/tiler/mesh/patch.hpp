#pragma once

#include <vector>

#include "scene/mesh_record.hpp"
#include "tiler/coarsener.hpp"

namespace lodestream::tiler {

/// Some triangles, with each vertex once.
struct Patch {
  explicit Patch(const Schema& of) : schema(of), layout(MeshLayout::of_mesh(of)) {}

  /// With `in_blocks`, the triangles are as `write` left them, which makes this faster.
  void read(const OrderedPoints& triangles, bool in_blocks);
  /// Puts the triangles in blocks of neighbours over the first of `to`, whose records must be of
  /// the same slice. Returns their `count`, `blocks`, `vertices` and `bounds`.
  store::Node write(const OrderedPoints& to) const;

  [[nodiscard]] std::size_t vertex_count() const { return vertices.size() / layout.vertex_size; }
  [[nodiscard]] const std::byte* vertex(std::size_t i) const {
    return &vertices[i * layout.vertex_size];
  }
  [[nodiscard]] std::byte* vertex(std::size_t i) { return &vertices[i * layout.vertex_size]; }

  const Schema& schema;
  MeshLayout layout;
  std::vector<std::byte> vertices;
  std::vector<std::uint32_t> corners;  ///< three vertices for each triangle
  std::vector<std::uint16_t> shares;   ///< for each corner
};

/// Brings `patch` towards `wanted` triangles, and to `most` whatever it takes. Unless that takes
/// dropping triangles, it still meets its neighbours as before. No vertex leaves `bounds`. Returns
/// the size of the detail that is lost, stretched.
[[nodiscard]] double simplify(Patch& patch, std::size_t wanted, std::size_t most,
                              const Box& bounds);

}  // namespace lodestream::tiler
