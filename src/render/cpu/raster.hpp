#pragma once

// Points to pixels, one tile of the picture at a time, so that the depth test stays in cache.

#include <array>
#include <cstdint>
#include <span>

#include "render/cpu/frame.hpp"

namespace lodestream::render {

/// A buffer as one camera sees it.
struct ProjectedItem {
  const PointBuffer* points = nullptr;
  /// From a buffer's coordinates, with 1 appended, to x * depth, y * depth and depth.
  std::array<std::array<float, 4>, 3> rows{};
  /// The dither values that it draws on, out of 2^32. A count of 0 stands for all.
  std::uint32_t dither_first = 0;
  std::uint32_t dither_count = 0;
};

struct RasterView {
  PointSize size;
  float near_plane = 0;
  int width = 0;
  int height = 0;
};

/// Where a block may draw.
struct BlockCover {
  Rect pixels;
  float widest = 0;  ///< the greatest diameter of its points
};

/// One for each block of `item`.
void cover_blocks(const ProjectedItem& item, const RasterView& view, BlockCover* covers);

struct TileEntry {
  std::uint32_t item;
  std::uint16_t block;
  std::uint16_t widest;  ///< `BlockCover::widest`, rounded up
};

/// A thread's working memory. A pixel is a depth above a look, so that the least wins, whatever
/// the order in which points arrive.
struct Tile {
  static constexpr int kWidth = 240;
  static constexpr int kHeight = 136;
  /// Small points that overhang the tile are drawn without clipping, into this border.
  static constexpr int kBorder = 8;
  static constexpr int kStride = kWidth + 3 * kBorder;

  alignas(64) std::array<std::uint64_t, std::size_t{kStride} * (kHeight + 2 * kBorder)> pixels;
};

/// Draws `entries` into the part `area` of `frame`, replacing what was there.
void draw_tile(std::span<const ProjectedItem> items,
               std::span<const std::span<const TileEntry>> entries, const RasterView& view,
               const Rect& area, Tile& tile, const Frame& frame);

}  // namespace lodestream::render
