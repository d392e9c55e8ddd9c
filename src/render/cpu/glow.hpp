#pragma once

#include "render/cpu/frame.hpp"

namespace lodestream::render {

/// Fills the memory of `tile` with the red, green, blue and a spare of each pixel, as floats: the
/// sum of its entries, in their order, or the brightest if their blend is `max`. For points that
/// nothing can hide, this is faster than sprites.
void paint_glowing(const Tile& tile, const RasterView& view);

}  // namespace lodestream::render
