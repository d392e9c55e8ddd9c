#pragma once

#include "render/cpu/frame.hpp"

namespace lodestream::render {

/// Where a block may draw.
struct BlockCover {
  Rect pixels;
  float widest = 0;  ///< the greatest diameter of its points
};

/// One for each block of `item`.
void cover_blocks(const ProjectedItem& item, const RasterView& view, BlockCover* covers);

/// Paints opaque points over the tile's part of `frame`. The order of its entries does not matter.
void paint_opaque(const Tile& tile, const RasterView& view, const Frame& frame);

}  // namespace lodestream::render
