#pragma once

// What the stages of the CPU renderer hand to each other.

#include <cstddef>
#include <cstdint>

#include "scene/point_buffer.hpp"

namespace lodestream::render {

/// A rectangle of pixels, without its right and bottom edges.
struct Rect {
  int left = 0;
  int top = 0;
  int right = 0;
  int bottom = 0;

  [[nodiscard]] bool empty() const { return left >= right || top >= bottom; }
};

/// A point's diameter in pixels is its spacing * `per_spacing` / depth, kept within the limits.
struct PointSize {
  float per_spacing = 0;
  float least = 1;
  float most = 1;
};

/// The depth and the look of the nearest point in each pixel. Where there is none, the depth is
/// infinite. Rows are `stride` apart, and `kMargin` empty pixels surround the picture.
struct Frame {
  static constexpr int kMargin = 64;
  float* depths = nullptr;  ///< of pixel (0, 0)
  PointLook* looks = nullptr;
  std::ptrdiff_t stride = 0;
  int width = 0;
  int height = 0;
};

}  // namespace lodestream::render
