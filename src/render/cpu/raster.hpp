#pragma once

#include "render/cpu/frame.hpp"
#include "render/renderer.hpp"
#include "scene/point_buffer.hpp"

namespace lodestream::render {

void clear_opaque(const Tile& tile);

/// The order of the tile's entries does not matter.
void paint_opaque_points(const Tile& tile, const RasterView& view);

/// Copies the opaque pixels of `tile` to their part of `frame`.
void copy_opaque(const Tile& tile, const Frame& frame);

}  // namespace lodestream::render
