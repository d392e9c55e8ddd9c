#pragma once

#include <glm/vec3.hpp>

#include "lodestream/types.hpp"

namespace lodestream {

/// A camera in world coordinates: source coordinates times the scene's stretch.
/// Pixel (0, 0) is the top left one and has its centre at (0.5, 0.5).
struct Camera {
  glm::dvec3 eye{0};
  /// At right angles to each other and of length 1.
  glm::dvec3 right{1, 0, 0};
  glm::dvec3 up{0, 1, 0};
  glm::dvec3 forward{0, 0, -1};
  double fov_y = 1;  ///< radians
  /// Above 0, the camera is orthographic, and sees this far above and below its eye.
  double half_height = 0;
  double near_plane = 1;
  int width = 0;
  int height = 0;

  /// If `up` lies along the line of sight, another axis takes its place. @pre `eye != target`
  [[nodiscard]] static Camera looking(const glm::dvec3& eye, const glm::dvec3& target,
                                      const glm::dvec3& up, double fov_y, int width, int height);

  [[nodiscard]] bool orthographic() const { return half_height > 0; }
  /// The pixels that one unit covers at a depth of one unit, or if orthographic at any.
  [[nodiscard]] double focal_length() const;
};

[[nodiscard]] glm::dvec3 direction_of(Axis axis);

[[nodiscard]] inline glm::dvec3 to_glm(const Vector& v) {
  return {v[0], v[1], v[2]};
}
[[nodiscard]] inline Vector to_vector(const glm::dvec3& v) {
  return {v.x, v.y, v.z};
}

}  // namespace lodestream
