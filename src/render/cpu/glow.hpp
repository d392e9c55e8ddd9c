// Soft points.
#pragma once

#include "render/cpu/canvas.hpp"
#include "render/cpu/sprite_pile.hpp"

namespace lodestream::render {

/// Fills the memory of `tile` with the red, green, blue and a spare of each pixel, as floats: the
/// sum of its entries, in their order, or the brightest if their blend is `max`. For points that
/// nothing can hide, this is faster than sprites.
void paint_glowing(const Tile& tile, const RasterView& view);

/// As `Painter::project` and `Painter::paint`.
void project_soft_points(const ProjectedItem& item, const TileEntry& entry, const RasterView& view,
                         const Rect& area, SpritePile& pile);
void paint_soft_points(const SpritePile& pile, std::span<const SpriteKey> keys, Canvas& canvas);

}  // namespace lodestream::render
