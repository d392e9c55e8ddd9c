// Where everything that is not opaque is painted, a tile at a time.
#pragma once

#include <bit>
#include <new>

#include "render/cpu/frame.hpp"

namespace lodestream::render {

/// Some cells of a canvas, both ends included.
struct CellRange {
  std::uint8_t left;
  std::uint8_t right;
  std::uint8_t top;
  std::uint8_t bottom;

  [[nodiscard]] int count() const { return (right - left + 1) * (bottom - top + 1); }
  /// A bit for each column.
  [[nodiscard]] std::uint64_t columns() const {
    return (std::uint64_t{2} << right) - (std::uint64_t{1} << left);
  }
};

/// A tile in cells of four by four pixels, so that a small element takes few vectors. Its pixels
/// count from its own top left corner.
struct Canvas {
  static constexpr int kSide = 4;
  static constexpr std::size_t kCellPixels = 16;
  static constexpr int kColumns = Tile::kWidth / kSide;
  static constexpr int kRows = Tile::kHeight / kSide;
  static constexpr std::size_t kCells = std::size_t{kColumns} * kRows;
  static_assert(kColumns < 64);

  using Plane = std::array<float, kCellPixels>;

  struct alignas(64) Cell {
    Plane red;
    Plane green;
    Plane blue;
    Plane clear;  ///< in the film: the share of what lies behind that still shows
  };

  Rect area;
  std::span<const ProjectedItem> items;
  /// Each is null unless an item of the tile needs it. The film has what hides things, and the
  /// other two the sums and the maxima of light.
  Cell* film = nullptr;
  Cell* sums = nullptr;
  Cell* peaks = nullptr;
  /// Of what is opaque; null if nothing is.
  const Plane* depths = nullptr;
  /// For each row, a bit for each cell through which more can still be seen.
  std::array<std::uint64_t, kRows> open{};
  /// Roughly the cells painted since `open` was last brought up to date. Painters add to it.
  std::size_t work = 0;
};

/// The first pixel of each column or row of cells.
inline constexpr std::array<float, 64> kCellStarts = [] {
  std::array<float, 64> starts{};
  for (std::size_t i = 0; i < starts.size(); ++i) starts[i] = static_cast<float>(i * Canvas::kSide);
  return starts;
}();

/// An element on a tile, in a form that its painter knows.
struct alignas(64) Sprite {
  std::array<std::byte, 64> bytes;
};

/// Sprites are painted in the order of their keys: by depth, and then as they came.
using SpriteKey = std::uint64_t;

/// The sprites of a tile that wait to be painted.
struct SpritePile {
  static constexpr std::size_t kMostOfABlock = 2048;

  Sprite* sprites = nullptr;
  SpriteKey* keys = nullptr;
  std::size_t count = 0;

  /// Room for one more, to be filled. @pre `depth` is 0 or more.
  template <class T>
  T& add(ElementKind kind, float depth) {
    static_assert(sizeof(T) <= sizeof(Sprite));
    keys[count] = least_key(depth) | count << 2 | static_cast<SpriteKey>(kind);
    return *new (&sprites[count++]) T;
  }

  template <class T>
  [[nodiscard]] const T& at(SpriteKey key) const {
    return *std::launder(reinterpret_cast<const T*>(&sprites[index_of(key)]));
  }

  [[nodiscard]] static SpriteKey least_key(float depth) {
    return SpriteKey{std::bit_cast<std::uint32_t>(depth)} << 32;
  }
  [[nodiscard]] static std::size_t index_of(SpriteKey key) {
    return static_cast<std::uint32_t>(key) >> 2;
  }
  [[nodiscard]] static ElementKind kind_of(SpriteKey key) {
    return static_cast<ElementKind>(key & 3);
  }
};

}  // namespace lodestream::render
