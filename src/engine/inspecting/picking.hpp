#pragma once

#include <optional>
#include <span>

#include "render/renderer.hpp"

namespace lodestream::engine {

/// In world coordinates.
struct Hit {
  std::size_t item = 0;
  /// The centre of a point or a splat, or the spot on a segment or a triangle.
  glm::dvec3 place{0};
  /// The same, or the vertex that is nearest to that spot.
  glm::dvec3 corner{0};
};

/// The element of `items` that does most for the colour at (x, y), or else the nearest within a few
/// pixels. It reads only their buffers. @throws DeviceFault
[[nodiscard]] std::optional<Hit> hit_at(double x, double y, const Camera& camera,
                                        const render::Look& look, std::span<const DrawItem> items);

}  // namespace lodestream::engine
