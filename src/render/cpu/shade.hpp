#pragma once

#include <cstdint>

#include "render/cpu/frame.hpp"
#include "render/renderer.hpp"

namespace lodestream::render {

struct Shading {
  const Look& look;
  const RasterView& view;
  PointSize size;  ///< of the points whose looks have a spacing
};

/// Writes the rows of the finished picture from `top` up to `bottom`. `pixels` is its first row.
void shade_rows(const Frame& frame, const Shading& shading, int top, int bottom,
                std::uint8_t* pixels);

}  // namespace lodestream::render
