#pragma once

#include "render/cpu/frame.hpp"
#include "render/renderer.hpp"

namespace lodestream::render {

struct Shading {
  const Look& look;
  const RasterView& view;
  /// Null if nothing is opaque.
  const Frame* frame = nullptr;
  /// Of the points whose looks have a spacing. Absent, there is no eye-dome lighting.
  std::optional<PointSize> size{};
};

/// Fills `colors`, rounded up to 16 and aligned to 64 bytes, with the RGBA of `count` pixels from
/// (`left`, `y`). Where nothing is opaque they have the background, and an alpha of 0.
void shade_row(const Shading& shading, int left, int y, int count, std::uint32_t* colors);

/// Copies such colours to their place in the picture `pixels`.
void write_pixels(const Shading& shading, int left, int y, int count, const std::uint32_t* colors,
                  std::uint8_t* pixels);

}  // namespace lodestream::render
