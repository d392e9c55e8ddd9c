#pragma once

#include "render/cpu/frame.hpp"

namespace lodestream::render {

/// `Painter::cover` for blocks with these `bounds`, whose radii are drawn as `item.size` says.
void cover_blocks(const ProjectedItem& item, const RasterView& view, const BlockBounds* bounds,
                  BlockCover* covers);

}  // namespace lodestream::render
