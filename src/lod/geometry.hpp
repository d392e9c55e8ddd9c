#pragma once

#include <array>
#include <stdexcept>

#include "lodestream/lod/camera.hpp"
#include "lodestream/lod/plan.hpp"

namespace lodestream::lod {

inline void require(bool condition, const char* message) {
  if (!condition) throw std::invalid_argument(message);
}

/// Coordinates are held to this, so that no product of them overflows.
inline constexpr double kMaxCoordinate = 1e50;

[[nodiscard]] bool is_valid(const Box& box);
[[nodiscard]] bool is_valid(const Transform& transform);
[[nodiscard]] Box unite(const Box& a, const Box& b);
/// The world-aligned box around the image of `box`.
[[nodiscard]] Box transformed(const Transform& transform, const Box& box);
[[nodiscard]] Transform compose(const Transform& outer, const Transform& inner);
/// The most by which `transform` stretches an axis.
[[nodiscard]] double largest_scale(const Transform& transform);
[[nodiscard]] double distance_to_center(const Vec3& point, const Box& box);

/// A function of a point relative to the eye: dot(slope, point) + offset.
struct Linear {
  Vec3 slope{};
  double offset = 0;
};

/// A camera and the settings that bear on it, in the form that the kernel reads.
struct Lens {
  /// Throws for a camera that breaks its contract. The viewport must have an area.
  Lens(const Camera& camera, const Settings& settings);

  Vec3 eye;
  Linear x, y, w;  ///< Clip coordinates.
  /// Planes are positive outside, and scaled like clip coordinates.
  std::array<Linear, 2> depth_planes;
  std::array<Linear, 4> screen_planes;
  std::array<Linear, 4> part_planes;
  double exit_slack;  ///< Times w: how far past a plane a box must go to count as having left.

  bool perspective;
  double near_plane;
  double width, height;
  /// What each selector's raw metric is multiplied by. The footprint's turns the reciprocal of a
  /// distance into pixels per scene unit over the tolerance.
  double coverage_gain, area_gain, footprint_gain;
};

[[nodiscard]] inline bool has_area(const Camera& camera) {
  return camera.width > 0 && camera.height > 0;
}

}  // namespace lodestream::lod
