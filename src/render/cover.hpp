// Culling, a block at a time.
#pragma once

#include "render/projection.hpp"

namespace lodestream::render {

/// Where a block may draw.
struct BlockCover {
  Rect pixels;
  float widest = 0;    ///< the greatest diameter of its elements
  float nearest = 0;   ///< 0 or more, and no more than the depth of any of its sprites
  float farthest = 0;  ///< no less than the depth of any
};

/// Fills one of `covers` for each block of `item`. It reads only `index_of` its buffer.
void cover_blocks(const ProjectedItem& item, const RasterView& view, BlockCover* covers);

/// The part of a buffer's memory that tells where its blocks are.
[[nodiscard]] std::span<const std::byte> index_of(const Buffer& buffer);

}  // namespace lodestream::render
