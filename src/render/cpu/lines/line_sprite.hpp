#pragma once

#include "render/cpu/canvas.hpp"
#include "scene/line_buffer.hpp"

namespace lodestream::render {

/// The cheapest way to paint a sprite. It is thin if it is narrow, of one width and as solid as can
/// be, and weighted if it stands for other than one line.
enum class Stroke : std::uint8_t { thin, thin_weighted, any };

/// Whether a layer is laid over what is behind it, rather than giving light.
[[nodiscard]] inline bool veils(const LayerLook& look) {
  return look.blend == Blend::normal || look.blend == Blend::opaque;
}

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
  CellRange cells;
  Stroke stroke;
  /// With `Optics`, where `weight` is its alpha, and `starts` counts only as 0 or not.
  std::uint8_t sharpness;
};

/// What `window` shows of tracks, in the units of their planes.
struct TrackCut {
  TrackCut(const LineClock& clock, const Range& window) {
    const bool trails = window[0] == window[1];
    low = clock.in_plane(window[0] - (trails ? clock.trail : 0));
    high = clock.in_plane(window[1]);
    if (trails && low < high) fade_per_time = 1 / (high - low);
  }

  float low;
  float high;
  float fade_per_time = 0;
};

}  // namespace lodestream::render
