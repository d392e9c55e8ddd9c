#pragma once

#include <vector>

#include "render/cover.hpp"
#include "render/gpu/layout.hpp"
#include "render/gpu/pool.hpp"

namespace lodestream::render::gpu {

/// What a picture draws, as the passes and the shaders need it.
struct Cast {
  std::vector<ProjectedItem> projected;
  /// For each of those.
  std::vector<Item> items;
  std::vector<const Memory*> arenas;
  std::vector<std::size_t> first_covers;
  /// Of all blocks, item by item.
  std::vector<BlockCover> covers;
  /// What `Item::first_cut` counts in.
  std::vector<Task> cuts;

  /// Fills in all but the `covers` themselves from `projected`.
  void describe(const RasterView& view, const TextureAtlas& textures);

  [[nodiscard]] std::span<const BlockCover> covers_of(std::size_t item) const {
    return {&covers[first_covers[item]], projected[item].buffer->block_count()};
  }
  /// Adds what a kernel needs for `item` to `variant`.
  void allow_for(std::size_t item, Variant& variant) const;
};

}  // namespace lodestream::render::gpu
