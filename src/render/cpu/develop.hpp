#pragma once

#include "render/cpu/canvas.hpp"
#include "render/cpu/shade.hpp"

namespace lodestream::render {

/// Fills `depths`, a plane a cell, from the part of `frame` that `area` names.
void copy_depths(const Frame& frame, const Rect& area, Canvas::Plane* depths);

/// Closes the cells of `canvas` through which no more than half a step of 255 shows.
void close_cells(Canvas& canvas);

/// What `paint_glowing` has left for a tile. Either may be null.
struct Glows {
  const std::byte* sums = nullptr;
  const std::byte* peaks = nullptr;
};

/// Where a finished picture goes. Either may be null.
struct Print {
  std::uint8_t* pixels = nullptr;
  /// A number a pixel: the brightest channel of its summed light.
  float* lights = nullptr;
};

/// Lays the film of `canvas` over what is opaque, and all light over both.
void develop(const Canvas& canvas, const Glows& glows, const Shading& shading, const Print& print);

}  // namespace lodestream::render
