// Boxes, cameras, and how large a box looks through a camera.
#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <vector>

namespace lodestream::lod {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

using Vec3 = std::array<double, 3>;

/// An axis-aligned box. Its sides are finite, with min <= max; it may be flat or a point.
struct Box {
  Vec3 min{};
  Vec3 max{};
};

/// An axis-aligned box in any number of dimensions. Without any it stands for "not stated".
struct Bounds {
  std::vector<double> min{};
  std::vector<double> max{};
};

/// An affine map, as the top three rows of a 4x4 matrix that multiplies column vectors.
using Transform = std::array<std::array<double, 4>, 3>;
inline constexpr Transform kIdentity{{{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}}};

enum class Projection : std::uint8_t { perspective, orthographic };

/// A camera in scene units. All arithmetic is in doubles and relative to `eye`, so map
/// coordinates need no shifting.
struct Camera {
  Vec3 eye{};
  Vec3 forward{0, 0, -1};  ///< Of any length but zero.
  Vec3 up{0, 1, 0};        ///< Need not be square to `forward`, but not parallel to it.
  Projection projection = Projection::perspective;
  double fov_y = 1;              ///< Perspective: the whole vertical angle in radians, in (0, pi).
  double half_height = 1;        ///< Orthographic: half the height of what is seen.
  double near_plane = 0.01;      ///< Positive for perspective; anything for orthographic.
  double far_plane = kInfinity;  ///< Beyond `near_plane`.
  std::uint32_t width = 0;       ///< Of the viewport, in logical pixels.
  std::uint32_t height = 0;
};

/// What the thresholds of a group are compared with.
enum class Selector : std::uint8_t {
  /// The diagonal of the box on screen, unclipped, over half the viewport's short side.
  coverage,
  /// The share of the viewport that the box takes, in [0, 1]. A line scores its visible length.
  screen_area,
  /// Pixels per scene unit at the point of the box nearest to the eye.
  footprint,
};

/// The metric of `box`. `coverage` and `screen_area` give +infinity for a box that reaches the
/// plane of a perspective eye. Throws `std::invalid_argument` for a bad box or camera.
[[nodiscard]] double measure(Selector selector, const Box& box, const Camera& camera);

/// `bounds` with the first three of `displayed` as x, y and z. An axis without a dimension gets
/// [0, 0]. There is no box if `bounds` are empty or their min and max differ in length.
[[nodiscard]] std::optional<Box> displayed_box(const Bounds& bounds,
                                               std::span<const std::uint32_t> displayed);

/// Where a camera that went from `before` to `now` in one step will be `steps` later: a guess to
/// pass as `Frame::upcoming` when no path is known.
[[nodiscard]] Camera extrapolate(const Camera& before, const Camera& now, double steps);

}  // namespace lodestream::lod
