#include "scene/camera.hpp"

#include <cmath>
#include <glm/geometric.hpp>

namespace lodestream {

Camera Camera::looking(const glm::dvec3& eye, const glm::dvec3& target, const glm::dvec3& up,
                       double fov_y, int width, int height) {
  constexpr double kNearPerDistance = 1e-5;
  const glm::dvec3 forward = glm::normalize(target - eye);
  glm::dvec3 right{0};
  for (const glm::dvec3& candidate : {up, glm::dvec3(0, 1, 0), glm::dvec3(0, 0, 1)}) {
    right = glm::cross(forward, candidate);
    if (glm::length(right) > 1e-9 * glm::length(candidate)) break;
  }
  right = glm::normalize(right);
  return {.eye = eye,
          .right = right,
          .up = glm::cross(right, forward),
          .forward = forward,
          .fov_y = fov_y,
          .near_plane = kNearPerDistance * glm::distance(eye, target),
          .width = width,
          .height = height};
}

double Camera::focal_length() const {
  return 0.5 * height / (orthographic() ? half_height : std::tan(0.5 * fov_y));
}

glm::dvec3 direction_of(Axis axis) {
  const int index = static_cast<int>(axis);
  glm::dvec3 direction{0};
  direction[index % 3] = index < 3 ? 1 : -1;
  return direction;
}

}  // namespace lodestream
