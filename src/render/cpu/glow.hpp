#pragma once

#include "render/cpu/frame.hpp"
#include "render/renderer.hpp"

namespace lodestream::render {

/// Paints soft points, whose light is summed or of which the brightest wins, over the tile's part
/// of `frame`. Sums are made in the order of its entries.
void paint_glowing(const Tile& tile, const RasterView& view, const Look& look, const Frame& frame);

}  // namespace lodestream::render
