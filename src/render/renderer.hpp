#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include "scene/camera.hpp"
#include "scene/point_buffer.hpp"

namespace lodestream::render {

/// How points become pixels. Their colours are already in their buffers.
struct Look {
  /// The diameter of every point in pixels. Absent, each follows the spacing around it.
  std::optional<double> point_size;
  /// The world length that the spacing of a `PointLook` counts in.
  double spacing_unit = 1;
  bool eye_dome_lighting = true;
  std::array<std::uint8_t, 3> background{};
  /// Pixels have a fourth byte, which is 0 where there is no point and 255 elsewhere.
  bool alpha = false;

  /// No point is wider than this, in pixels, in a picture of `height`.
  [[nodiscard]] double widest_point(int height) const {
    constexpr double kLeast = 16;
    constexpr double kShareOfHeight = 0.04;
    return point_size.value_or(std::max(kLeast, kShareOfHeight * height));
  }
};

class Renderer {
 public:
  virtual ~Renderer() = default;

  /// As reports name it.
  [[nodiscard]] virtual std::string_view device() const = 0;

  /// Fills `pixels`, packed rows from the top, with the picture of `items`. The result depends
  /// neither on their order nor on the number of threads.
  virtual void draw(const Camera& camera, const Look& look, std::span<const DrawItem> items,
                    std::span<std::uint8_t> pixels) = 0;
};

/// Draws on `threads` threads, or on one a core if that is 0.
[[nodiscard]] std::unique_ptr<Renderer> make_cpu_renderer(unsigned threads);

}  // namespace lodestream::render
