#pragma once

// What the stages of the CPU renderer hand to each other.

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "scene/point_buffer.hpp"

namespace lodestream::render {

/// A rectangle of pixels, without its right and bottom edges.
struct Rect {
  int left = 0;
  int top = 0;
  int right = 0;
  int bottom = 0;

  [[nodiscard]] bool empty() const { return left >= right || top >= bottom; }
};

/// A point's diameter in pixels is its radius * `per_radius` / depth, kept within the limits.
struct PointSize {
  float per_radius = 0;
  float least = 1;
  float most = 1;
};

/// A buffer as one camera sees it.
struct ProjectedItem {
  const PointBuffer* points = nullptr;
  /// From a buffer's coordinates, with 1 appended, to x * depth, y * depth and depth. In an
  /// orthographic view the first two give x and y.
  std::array<std::array<float, 4>, 3> rows{};
  PointSize size{};
  /// Opaque points bulge towards the eye.
  bool balls = false;
  /// The dither values that it draws on, out of 2^32. A count of 0 stands for all.
  std::uint32_t dither_first = 0;
  std::uint32_t dither_count = 0;
  /// What its light is multiplied by.
  float gain = 1;
  /// Above 0, light does not fade with distance: a radius of 1 counts as this many pixels.
  float fixed_light = 0;
};

struct RasterView {
  float near_plane = 0;
  float focal_length = 1;
  bool orthographic = false;
  int width = 0;
  int height = 0;
  std::span<const Slab> slabs;
};

/// A block that may draw on a tile.
struct TileEntry {
  std::uint32_t item;
  std::uint16_t block;
  std::uint16_t widest;  ///< the greatest diameter of its points, rounded up
};

/// The picture is painted a tile at a time, so that its pixels stay in cache.
struct Tile {
  static constexpr int kWidth = 240;
  static constexpr int kHeight = 136;
  /// Small points that overhang the tile are painted without clipping, into this border.
  static constexpr int kBorder = 8;
  static constexpr int kStride = kWidth + 3 * kBorder;
  static constexpr std::size_t kPixels = std::size_t{kStride} * (kHeight + 2 * kBorder);
  static constexpr std::size_t kBytes = kPixels * 4 * sizeof(float);

  Rect area;
  std::span<const ProjectedItem> items;
  std::span<const TileEntry> entries;
  std::byte* memory = nullptr;  ///< `kBytes` to paint in, aligned to 64

  /// The index in `memory` that pixel (0, 0) of the picture would have.
  [[nodiscard]] int origin() const { return (kBorder - area.top) * kStride + kBorder - area.left; }
};

/// What painting leaves for shading. Opaque points leave the depth and the look of the nearest in
/// each pixel. Summed ones leave the light, in place of a depth, and the finished RGBA. An empty
/// pixel has an infinite depth. Rows are `stride` apart, and `kMargin` empty pixels lie all around.
struct Frame {
  static constexpr int kMargin = 64;
  float* depths = nullptr;  ///< of pixel (0, 0)
  PointLook* looks = nullptr;
  std::ptrdiff_t stride = 0;
  int width = 0;
  int height = 0;
};

}  // namespace lodestream::render
