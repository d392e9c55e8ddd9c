#pragma once

#include <functional>

#include "render/cpu/frame.hpp"

namespace lodestream::render {

/// The depth of the farthest pixel in each square of a tile.
struct FarthestDepths {
  static constexpr int kSide = 8;
  static_assert(Tile::kWidth % kSide == 0 && Tile::kHeight % kSide == 0);
  std::array<std::array<DepthBits, Tile::kWidth / kSide>, Tile::kHeight / kSide> squares;
};

/// Hands the opaque `entries` of `tile` to `paint`, some at a time, without blocks that would be
/// hidden by what it has painted. The picture is the same as with all of them. Writes over
/// `entries`.
void paint_unhidden(const Tile& tile, const RasterView& view, std::span<TileEntry> entries,
                    const std::function<void(std::span<const TileEntry>)>& paint);

}  // namespace lodestream::render
