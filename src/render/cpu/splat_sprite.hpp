#pragma once

#include "render/cpu/canvas.hpp"
#include "scene/splat_buffer.hpp"

namespace lodestream::render {

/// Square pixels added to the variance of a footprint. Its peak stays as it is.
inline constexpr float kWidening = 0.3F;
/// The same for antialiased splats, whose peak falls so as to keep their light: the filter of
/// Mip-Splatting.
inline constexpr float kAntialiasing = 0.1F;
/// The projection is made linear no farther from the middle than this many half pictures.
inline constexpr float kGuardBand = 1.3F;
inline constexpr float kMostAlpha = 0.99F;
/// Drawn opaque out to their faint rims, the splats of a capture would hide each other in black.
inline constexpr float kLeastOpaqueAlpha = 0.45F;
inline constexpr float kMostLight = 1e12F;

/// In standard deviations.
[[nodiscard]] inline float reach_of(const LayerLook& look) {
  return look.optics ? look.optics->truncation : float{kSplatReach};
}

/// A footprint on a canvas. At (dx, dy) from its centre, alpha has the power, as `from_power` takes
/// it, of peak - ((dx - slope * dy) * per_x)^2 - (dy * per_y)^2. Unlike the usual quadratic form,
/// this loses no digits on a long, thin splat.
struct SplatSprite {
  float x;
  float y;
  float slope;
  float per_x;

  float per_y;
  float peak;
  float faintest;  ///< the least power that is drawn
  float depth;

  float red;
  float green;
  float blue;
  CellRange cells;

  std::uint32_t item;
};

}  // namespace lodestream::render
