#pragma once

#include "render/cpu/canvas.hpp"
#include "scene/line_buffer.hpp"

namespace lodestream::render {

/// The cheapest way to paint a sprite. It is thin if it is narrow, of one width and as solid as can
/// be, and weighted if it stands for other than one line.
enum class Stroke : std::uint8_t { thin, thin_weighted, any };

/// A short piece of a segment, in the pixels of a canvas.
struct LineSprite {
  float x;
  float y;
  /// From its start to its end.
  float dx;
  float dy;
  /// At the start and at the end.
  std::array<float, 2> radius;
  /// The depth of its near side, so that a line which lies on a surface shows.
  std::array<float, 2> front;
  /// The depth that is as long as a pixel is wide there.
  float pixel;
  /// Red in the lowest byte. The highest says how much is left after fading, of 255.
  std::array<std::uint32_t, 2> color;
  /// How many lines it stands for, and how many of them begin with it.
  float weight;
  float starts;
  std::uint32_t item;
  TileBox box;
  Stroke stroke;
  /// With `Optics`, where `weight` is its alpha, and `starts` counts only as 0 or not.
  std::uint8_t sharpness;
  /// Whether another piece of its segment lies beyond each end, so that its colours run on there.
  std::array<bool, 2> runs_on;
};

}  // namespace lodestream::render
