// Triangles that are painted one at a time: large ones, and all that are clipped, cut or blended,
// or have `Optics`.
#pragma once

#include "render/cpu/frame.hpp"
#include "scene/mesh_buffer.hpp"

namespace lodestream::render {

/// A vertex as the camera sees it, in pixels from the centre of the first, and lit.
struct Corner {
  /// Marks the `color` of one that is too near or too far aside to be on the grid. Its `x` and `y`
  /// are then as `ProjectedItem::rows` give them.
  static constexpr std::uint32_t kUnprojected = 0x80000000;

  float x;
  float y;
  float depth;
  std::uint32_t color;
};

/// What a block of triangles is drawn with.
struct MeshSurface {
  MeshSurface(const ProjectedItem& item, std::size_t index, const RasterView& view);

  const MeshBuffer& buffer;
  const MeshBlock& block;
  const Texture* texture = nullptr;
  /// The part of the buffer that is drawn, and whether that leaves out any of the block.
  BlockBounds shown;
  bool cut = false;

  /// If present, the rest is set, and the surface is lit pixel by pixel and never cut.
  const Optics* optics = nullptr;
  NormalTurn turn{};
  bool opaque = false;
  bool mirrored = false;
};

/// A triangle whose corners are all on the grid, ready to be filled.
struct LargeTriangle {
  /// Red, green and blue; u and v; x, y and z in the buffer, or with `Optics` the turned normal;
  /// alpha.
  using Values = std::array<float, 9>;
  static constexpr std::size_t kUv = 3;
  static constexpr std::size_t kPosition = 5;
  static constexpr std::size_t kNormal = 5;
  static constexpr std::size_t kAlpha = 8;

  /// The pixel (x, y) is inside an edge where `across * x + down * y + start` is 0 or more. With
  /// `rest`, that is in proportion to the weight of the opposite corner.
  struct Edge {
    std::int64_t across;
    std::int64_t down;
    std::int64_t start;
    float rest;
  };

  Rect pixels;
  std::array<Edge, 3> edges;
  std::array<float, 3> depths;
  std::array<Values, 3> values;
  float uv_area;  ///< over its area in pixels
  bool clockwise;
};

/// Six pieces are enough for a triangle that five planes clip.
using TrianglePieces = std::array<LargeTriangle, 6>;

/// Clips triangle `index` of a block, and returns how many of `pieces` may draw on `area`. Two
/// triangles that share an edge leave no pixel along it out, and cover none twice.
std::size_t set_up(const std::array<Corner, 3>& corners, const MeshSurface& surface,
                   std::size_t index, const RasterView& view, const Rect& area,
                   TrianglePieces& pieces);

}  // namespace lodestream::render
