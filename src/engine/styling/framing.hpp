#pragma once

#include <array>
#include <optional>
#include <span>

#include "scene/box.hpp"
#include "scene/camera.hpp"

namespace lodestream::engine {

/// A camera that looks down the world's third axis from `eye`, without perspective.
[[nodiscard]] Camera flat_camera(const glm::dvec3& eye, const glm::dvec3& up, double half_height,
                                 int width, int height);

/// `camera`, moved back and aside no more than it takes to have `points` clear of `margins`: pixels
/// at the left, top, right and bottom. Margins that leave under a third of a side are ignored.
[[nodiscard]] Camera clear_of(const std::array<int, 4>& margins, Camera camera,
                              std::span<const glm::dvec3> points);

/// The camera that an author has asked for, in world coordinates.
struct Opening {
  /// Absent: it looks along `forward`, from where the scene fills three quarters of the picture.
  std::optional<glm::dvec3> eye{};
  std::optional<glm::dvec3> target{};  ///< absent: the middle of the scene
  glm::dvec3 forward{0, 0, -1};
  glm::dvec3 up{0, 1, 0};
  double fov = 1;  ///< vertical, in radians
  /// If present, the view is orthographic, and shows this many times less than `fov` at the target.
  std::optional<double> zoom{};
};

/// Points, each of which is the middle of an octahedron with its corners on the axes.
struct Subject {
  std::span<const glm::dvec3> points;
  double radius = 0;  ///< to a corner
};

/// Views in which a subject fills the picture.
class Framing {
 public:
  /// An oblique view. With `all_round`, the subject stays in the picture at every turn.
  /// @pre It has a point.
  Framing(const Subject& subject, const glm::dvec3& up, int width, int height, bool all_round);
  /// A flat view from `eye_height`.
  Framing(const Subject& subject, double eye_height, const glm::dvec3& up, int width, int height);

  /// The view of `opening`, for a scene in `box`. With `flat_from`, a flat one from that height.
  Framing(const Opening& opening, const Box& box, std::optional<double> flat_from, int width,
          int height);

  /// The camera after `turns` of a full circle around the points.
  [[nodiscard]] Camera camera(double turns) const;

 private:
  struct Directions {
    glm::dvec3 right;
    glm::dvec3 up;
    glm::dvec3 forward;
  };

  [[nodiscard]] Directions directions(double turns) const;
  void choose_angles(const Subject& subject, const glm::dvec3& extent);
  void choose_eye(const Subject& subject, double size, bool all_round);
  void centre_in_picture(const Subject& subject);

  std::optional<Camera> flat_;
  std::optional<Camera> authored_;  // which turns about `centre_`
  int width_;
  int height_;
  glm::dvec3 up_;
  glm::dvec3 east_{0};
  glm::dvec3 north_{0};
  glm::dvec3 centre_{0};
  double heading_ = 0;
  double pitch_ = 0;
  glm::dvec3 eye_{0};  // from the centre, along the camera's right, up and forward
};

}  // namespace lodestream::engine
