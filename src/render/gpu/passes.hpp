// The two ways in which a band of the picture is drawn. Both add their commands to a workshop whose
// frame is `frame`.
#pragma once

#include "render/gpu/workshop.hpp"

namespace lodestream::render::gpu {

/// Fills the binding `opaque` with the items that are `is_in_depth_buffer`.
void draw_opaque(const Cast& cast, const Frame& frame, Workshop& workshop);

/// The vectors of a sprite, by its kind.
inline constexpr std::array<u32, 4> kSpriteSizes = {3, 3, 4, 8};

/// Fills the binding `canvas` with all other items. It waits for the device once for each batch of
/// sprites, to learn how many tiles they reach.
void draw_sprites(const Cast& cast, const Frame& frame, Workshop& workshop);

}  // namespace lodestream::render::gpu
