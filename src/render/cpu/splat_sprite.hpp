#pragma once

#include "render/cpu/canvas.hpp"
#include "scene/splat_buffer.hpp"

namespace lodestream::render {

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
  TileBox box;

  std::uint32_t item;
};

}  // namespace lodestream::render
