// Where everything that is not opaque is painted, a tile at a time.
#pragma once

#include <bit>

#include "render/cpu/frame.hpp"

namespace lodestream::render {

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
  /// For each row, a bit for each cell through which more can still be seen. One more row,
  /// which has none, may be read.
  std::array<std::uint64_t, kRows + 1> open{};
  /// Roughly the cells painted since `open` was last brought up to date. Painters add to it.
  std::size_t work = 0;
};

/// A bit for each column of cells that has any of `box`.
[[nodiscard]] inline std::uint64_t columns_of(TileBox box) {
  return (std::uint64_t{2} << box.right / Canvas::kSide) -
         (std::uint64_t{1} << box.left / Canvas::kSide);
}

[[nodiscard]] inline int cell_count(TileBox box) {
  return std::popcount(columns_of(box)) *
         (box.bottom / Canvas::kSide - box.top / Canvas::kSide + 1);
}

/// The first pixel of each column or row of cells.
inline constexpr std::array<float, 64> kCellStarts = [] {
  std::array<float, 64> starts{};
  for (std::size_t i = 0; i < starts.size(); ++i) starts[i] = static_cast<float>(i * Canvas::kSide);
  return starts;
}();

}  // namespace lodestream::render
