#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "scene/camera.hpp"
#include "scene/point_buffer.hpp"

namespace lodestream::render {

/// How points become pixels. Their colours are already in their buffers.
struct Look {
  /// The diameter of every point in pixels. Absent, each follows its radius.
  std::optional<double> point_size;
  /// The world length that radii count in.
  double spacing_unit = 1;
  /// For `opaque` only.
  bool eye_dome_lighting = true;
  std::array<std::uint8_t, 3> background{};
  /// Pixels have a fourth byte, for straight alpha, and no background.
  bool alpha = false;
  /// With `additive` and `luminous`, buffers must have light.
  Blend blend = Blend::opaque;
  /// What light is multiplied by. At 1, the middle of a lone point has a light of its own colour.
  double exposure = 1;
  /// With a `point_size`: the radius of a point that has that light.
  double usual_radius = 1;
  /// For the hidden axes of the buffers.
  std::vector<Slab> slabs{};

  /// No finest point whose size is our guess is wider than this, in a picture of `height`.
  [[nodiscard]] double widest_point(int height) const {
    constexpr double kLeast = 16;
    constexpr double kShareOfHeight = 0.04;
    return point_size.value_or(std::max(kLeast, kShareOfHeight * height));
  }
};

/// A soft point fades out at this many times its radius.
inline constexpr double kGlowPerRadius = 2;

class Renderer {
 public:
  virtual ~Renderer() = default;

  /// As reports name it.
  [[nodiscard]] virtual std::string_view device() const = 0;

  /// Fills `pixels`, packed rows from the top, with the picture of `items`. The result does not
  /// depend on the number of threads, nor, if they are opaque, on their order.
  virtual void draw(const Camera& camera, const Look& look, std::span<const DrawItem> items,
                    std::span<std::uint8_t> pixels) = 0;

  /// The light of each pixel that `items` reach, before tone mapping. @pre The blend sums light.
  [[nodiscard]] virtual std::vector<double> measure_light(const Camera& camera, const Look& look,
                                                          std::span<const DrawItem> items) = 0;
};

/// Draws on `threads` threads, or on one a core if that is 0.
[[nodiscard]] std::unique_ptr<Renderer> make_cpu_renderer(unsigned threads);

}  // namespace lodestream::render
