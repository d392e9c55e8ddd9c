#pragma once

// What the stages of the CPU renderer hand to each other.

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "render/constants.hpp"
#include "render/projection.hpp"

namespace lodestream::render {

/// The bits of a depth of 0 or more, which are in its order.
using DepthBits = std::uint32_t;

/// Pixels from the corner of a tile, both ends included.
struct TileBox {
  std::uint8_t left;
  std::uint8_t right;
  std::uint8_t top;
  std::uint8_t bottom;
};

/// A block that may draw on a tile.
struct TileEntry {
  std::uint32_t item;
  std::uint16_t block;
  std::uint16_t widest;  ///< rounded up
  float nearest;
  TileBox box{};  ///< that it may draw on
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

  /// Each is the bits of a depth above a look, so that the least wins, whatever the order.
  [[nodiscard]] std::uint64_t* opaque_pixels() const {
    return reinterpret_cast<std::uint64_t*>(memory);
  }

  /// The index in `memory` that pixel (0, 0) of the picture would have.
  [[nodiscard]] int origin() const { return (kBorder - area.top) * kStride + kBorder - area.left; }
  [[nodiscard]] int index_of(int x, int y) const { return origin() + y * kStride + x; }
};

/// The depth and the look of the nearest opaque element in each pixel. An empty pixel has an
/// infinite depth. Rows are `stride` apart, and `kMargin` empty pixels lie all around.
struct Frame {
  static constexpr int kMargin = 64;
  float* depths = nullptr;  ///< of pixel (0, 0)
  std::uint32_t* looks = nullptr;
  std::ptrdiff_t stride = 0;
  int width = 0;
  int height = 0;
};

}  // namespace lodestream::render
