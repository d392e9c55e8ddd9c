#pragma once

// What the stages of the CPU renderer hand to each other.

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "scene/buffer.hpp"
#include "scene/camera.hpp"

namespace lodestream::render {

/// A rectangle of pixels, without its right and bottom edges.
struct Rect {
  int left = 0;
  int top = 0;
  int right = 0;
  int bottom = 0;

  [[nodiscard]] bool empty() const { return left >= right || top >= bottom; }
};

/// A pixel's dither value is x * kDitherX + y * kDitherY, modulo 2^32. These are the fractions of
/// the R2 sequence, which spreads any interval of values evenly over the picture.
inline constexpr std::uint32_t kDitherX = 0xC13FA9A9;
inline constexpr std::uint32_t kDitherY = 0x91E10DA5;

/// A diameter in pixels is a radius * `per_radius` / depth + `extra`, kept within the limits.
struct PointSize {
  float per_radius = 0;
  float least = 1;
  float most = 1;
  float extra = 0;
};

/// A buffer as one camera sees it.
struct ProjectedItem {
  const Buffer* buffer = nullptr;
  const LayerLook* look = nullptr;
  /// From a buffer's coordinates, with 1 appended, to x * depth, y * depth and depth. In an
  /// orthographic view the first two give x and y.
  std::array<std::array<float, 4>, 3> rows{};
  PointSize size{};
  /// Opaque points bulge towards the eye.
  bool balls = false;
  /// Eye-dome lighting is for other layers only.
  bool unlit = false;
  /// Its colours are for the screen, but the picture is blended as linear light.
  bool to_light = false;
  /// The area of a final pixel, in those that are drawn.
  float pixel_area = 1;
  /// The dither values that it draws on, out of 2^32. A count of 0 stands for all.
  std::uint32_t dither_first = 0;
  std::uint32_t dither_count = 0;
  /// What its light, or its alpha, is multiplied by.
  float gain = 1;
  /// As in `DrawItem`.
  std::uint32_t tint = 0;
  /// Above 0, light does not fade with distance: a radius of 1 counts as this many pixels.
  float fixed_light = 0;
  /// In the buffer's coordinates: where the eye is, or in an orthographic view its direction.
  std::optional<glm::vec3> eye{};

  template <class KindOfBuffer>
  [[nodiscard]] const KindOfBuffer& as() const {
    return static_cast<const KindOfBuffer&>(*buffer);
  }
};

struct RasterView {
  float near_plane = 0;
  float focal_length = 1;
  bool orthographic = false;
  int width = 0;
  int height = 0;
  /// As in `Look`.
  std::span<const Slab> slabs;
  std::span<const Range> windows;
  const Camera* camera = nullptr;
};

/// Where a block may draw.
struct BlockCover {
  Rect pixels;
  float widest = 0;   ///< the greatest diameter of its elements
  float nearest = 0;  ///< 0 or more, and no more than the depth of any of its sprites
};

/// A block that may draw on a tile.
struct TileEntry {
  std::uint32_t item;
  std::uint16_t block;
  std::uint16_t widest;  ///< rounded up
  float nearest;
  /// The pixels that it may draw on, from the tile's corner, both ends included.
  std::uint8_t left = 0;
  std::uint8_t right = 0;
  std::uint8_t top = 0;
  std::uint8_t bottom = 0;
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

/// A look is red, green and blue in the three low bytes. The high one has the spacing of a point,
/// or this, to be left as it is by eye-dome lighting.
inline constexpr std::uint32_t kLitAlready = 0xFF000000;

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
