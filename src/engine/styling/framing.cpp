#include "engine/styling/framing.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <glm/geometric.hpp>
#include <glm/trigonometric.hpp>
#include <numbers>

#include "scene/box.hpp"

namespace lodestream::engine {
namespace {

constexpr double kFov = glm::radians(35.0);
constexpr double kFill = 0.96;  // of the picture's width or height
// Land is seen from well above, and a statue from nearly level.
constexpr double kPitchOfFlat = glm::radians(35.0);
constexpr double kPitchOfTall = glm::radians(18.0);
// The view is turned this far from square on, so that two sides of a building show.
constexpr double kTurnOfRound = glm::radians(30.0);
constexpr double kTurnOfLong = glm::radians(15.0);

Box box_around(const Subject& subject) {
  Box box;
  for (const glm::dvec3& point : subject.points) box.add(point);
  return {box.min - subject.radius, box.max + subject.radius};
}

// How far an octahedron of radius 1 reaches, as a dot product with `direction`.
double corner_along(const glm::dvec3& direction) {
  return std::max({std::abs(direction.x), std::abs(direction.y), std::abs(direction.z)});
}

}  // namespace

Framing::Framing(const Subject& subject, const glm::dvec3& up, int width, int height,
                 bool all_round)
    : width_(width),
      height_(height),
      up_(up),
      east_(up.x == 0 ? glm::dvec3(1, 0, 0) : glm::dvec3(0, 1, 0)),
      north_(glm::cross(up_, east_)) {
  const Box box = box_around(subject);
  centre_ = box.centre();
  choose_angles(subject, box.extent());
  choose_eye(subject, box.longest_side() > 0 ? box.longest_side() : 1, all_round);
  if (!all_round) centre_in_picture(subject);
}

Camera flat_camera(const glm::dvec3& eye, const glm::dvec3& up, double half_height, int width,
                   int height) {
  Camera camera = Camera::looking({0, 0, 0}, {0, 0, -1}, up, kFov, width, height);
  camera.eye = eye;
  camera.half_height = half_height;
  camera.near_plane = 0;
  return camera;
}

// As in `choose_eye`, each side is a plane that is pushed in until it meets a point. Without
// perspective all depths count as 1, and stepping back widens the view.
Camera clear_of(const std::array<int, 4>& margins, Camera camera,
                std::span<const glm::dvec3> points) {
  const glm::dvec2 size(camera.width, camera.height);
  const glm::dvec2 before(margins[0], margins[3]);
  const glm::dvec2 after(margins[2], margins[1]);
  const glm::dvec2 free = size - before - after;
  if (free == size || 3 * free.x < size.x || 3 * free.y < size.y) return camera;
  const glm::dvec2 low = (0.5 * (before - after - kFill * free)) / camera.focal_length();
  const glm::dvec2 high = (0.5 * (before - after + kFill * free)) / camera.focal_length();
  glm::dvec2 least(-std::numeric_limits<double>::infinity());
  glm::dvec2 most = -least;
  for (const glm::dvec3& point : points) {
    const glm::dvec3 offset = point - camera.eye;
    const glm::dvec2 at(glm::dot(offset, camera.right), glm::dot(offset, camera.up));
    const double depth = camera.orthographic() ? 1 : glm::dot(offset, camera.forward);
    least = glm::max(least, at - high * depth);
    most = glm::min(most, at - low * depth);
  }
  const glm::dvec2 needed = (least - most) / (high - low);
  const double back = std::max({needed.x, needed.y, 0.0});
  const glm::dvec2 aside = glm::min(glm::max(least - high * back, 0.0), most - low * back);
  camera.eye += aside.x * camera.right + aside.y * camera.up;
  if (camera.orthographic()) {
    camera.half_height *= 1 + back;
  } else {
    camera.eye -= back * camera.forward;
  }
  return camera;
}

Framing::Framing(const Subject& subject, double eye_height, const glm::dvec3& up, int width,
                 int height)
    : width_(width),
      height_(height),
      up_(up),
      east_(glm::abs(glm::dvec3(up.y, up.x, 0))),
      north_(up) {
  const Box box = box_around(subject);
  const double tall =
      std::max(glm::dot(box.extent(), north_), glm::dot(box.extent(), east_) * height / width);
  flat_ = flat_camera({box.centre().x, box.centre().y, eye_height}, up,
                      tall > 0 ? 0.5 * tall / kFill : 1, width, height);
}

Framing::Framing(const Opening& opening, const Box& box, std::optional<double> flat_from, int width,
                 int height)
    : width_(width),
      height_(height),
      up_(glm::normalize(opening.up)),
      centre_(opening.target.value_or(box.centre())) {
  constexpr double kAuthoredFill = 0.75;
  const double rise = std::tan(0.5 * opening.fov);
  const glm::dvec3 forward = glm::length(glm::cross(opening.forward, up_)) > 1e-6
                                 ? opening.forward
                                 : glm::dvec3(0, up_.z, 0);
  const Camera facing = Camera::looking({0, 0, 0}, forward, up_, opening.fov, width, height);
  const auto half = [&](const glm::dvec3& along) {
    return glm::dot(glm::max(box.max - centre_, centre_ - box.min), glm::abs(along));
  };
  const double depth = flat_from ? 0 : half(facing.forward);
  double across = std::max(half(facing.right), half(facing.up));
  if (across == 0) across = depth > 0 ? depth : 1;
  across = std::max(across, 1e-12 * glm::length(centre_));  // or the eye would round to the target
  const double distance =
      depth + across / (kAuthoredFill * rise * std::min(1.0, 1.0 * width / height));
  glm::dvec3 eye = opening.eye.value_or(centre_);
  if (!std::isnormal(glm::distance(eye, centre_))) eye = centre_ - distance * facing.forward;
  const double half_height = glm::distance(eye, centre_) * rise / opening.zoom.value_or(1);
  if (flat_from) {
    flat_ = flat_camera({centre_.x, centre_.y, *flat_from}, up_, half_height, width, height);
    return;
  }
  authored_ = Camera::looking(eye, centre_, up_, opening.fov, width, height);
  if (opening.zoom) authored_->half_height = half_height;
}

Framing::Directions Framing::directions(double turns) const {
  const double heading = heading_ + 2 * std::numbers::pi * turns;
  const glm::dvec3 right = std::cos(heading) * east_ + std::sin(heading) * north_;
  const glm::dvec3 forward = std::cos(pitch_) * glm::cross(up_, right) - std::sin(pitch_) * up_;
  return {right, glm::cross(right, forward), forward};
}

// A long scene is laid across the picture; any other is seen from the south.
void Framing::choose_angles(const Subject& subject, const glm::dvec3& extent) {
  const auto& [points, radius] = subject;
  glm::dvec3 mean{0};
  for (const glm::dvec3& point : points) mean += (point - centre_) / double(points.size());
  // Of an octahedron's middle and six corners, two lie off along each axis.
  double east_east = 2.0 / 7 * radius * radius * double(points.size());
  double north_north = east_east;
  double east_north = 0;
  for (const glm::dvec3& point : points) {
    const double east = glm::dot(point - centre_ - mean, east_);
    const double north = glm::dot(point - centre_ - mean, north_);
    east_east += east * east;
    north_north += north * north;
    east_north += east * north;
  }
  const bool is_long =
      std::hypot(east_east - north_north, 2 * east_north) > 0.25 * (east_east + north_north);
  heading_ = is_long ? 0.5 * std::atan2(2 * east_north, east_east - north_north) + kTurnOfLong
                     : kTurnOfRound;

  const double across = std::max(glm::dot(extent, east_), glm::dot(extent, glm::abs(north_)));
  const double tall = glm::dot(extent, glm::abs(up_));
  pitch_ = std::lerp(kPitchOfFlat, kPitchOfTall,
                     across > 0 ? glm::smoothstep(0.3, 0.9, tall / across) : 1);
}

// Each side of the view is a plane of known slope, which is pushed in until it meets a point.
void Framing::choose_eye(const Subject& subject, double size, bool all_round) {
  const double rise = kFill * std::tan(0.5 * kFov);
  const double run = rise * width_ / height_;
  const auto [right, up, forward] = directions(0);
  const std::array<glm::dvec3, 5> normals = {right - run * forward, -right - run * forward,
                                             up - rise * forward, -up - rise * forward, -forward};
  std::array<double, 5> reach;
  for (std::size_t side = 0; side < normals.size(); ++side) {
    const double upward = glm::dot(normals[side], up_);
    const double outward = glm::length(normals[side] - upward * up_);
    reach[side] = -std::numeric_limits<double>::infinity();
    for (const glm::dvec3& point : subject.points) {
      const glm::dvec3 offset = point - centre_;
      const double height = glm::dot(offset, up_);
      // In a full circle, the point comes to face each plane in turn.
      reach[side] = std::max(
          reach[side], all_round ? upward * height + outward * glm::length(offset - height * up_)
                                 : glm::dot(offset, normals[side]));
    }
    reach[side] += subject.radius *
                   (all_round ? std::max(std::abs(upward), outward) : corner_along(normals[side]));
  }
  eye_ = {0.5 * (reach[0] - reach[1]), 0.5 * (reach[2] - reach[3]),
          -std::max({0.5 * (reach[0] + reach[1]) / run, 0.5 * (reach[2] + reach[3]) / rise,
                     reach[4] + 0.1 * size})};
}

// The planes leave the points evenly placed only in the direction in which they are tight.
void Framing::centre_in_picture(const Subject& subject) {
  const auto [right, up, forward] = directions(0);
  const glm::dvec2 half = subject.radius * glm::dvec2(corner_along(right), corner_along(up));
  for (int round = 0; round < 3; ++round) {
    Box seen;
    for (const glm::dvec3& point : subject.points) {
      const glm::dvec3 offset = point - centre_;
      const glm::dvec3 at =
          glm::dvec3(glm::dot(offset, right), glm::dot(offset, up), glm::dot(offset, forward)) -
          eye_;
      seen.add(glm::dvec3((glm::dvec2(at) - half) / at.z, at.z));
      seen.add(glm::dvec3((glm::dvec2(at) + half) / at.z, at.z));
    }
    // Moving by the nearest depth never overshoots.
    eye_ += seen.min.z * glm::dvec3(seen.centre().x, seen.centre().y, 0);
  }
}

Camera Framing::camera(double turns) const {
  if (flat_) return *flat_;
  if (authored_) {
    const double angle = 2 * std::numbers::pi * turns;
    const auto turned = [&](const glm::dvec3& v) {
      const glm::dvec3 along = glm::dot(v, up_) * up_;
      return along + std::cos(angle) * (v - along) + std::sin(angle) * glm::cross(up_, v);
    };
    Camera camera = *authored_;
    camera.eye = centre_ + turned(camera.eye - centre_);
    for (glm::dvec3* axis : {&camera.right, &camera.up, &camera.forward}) *axis = turned(*axis);
    return camera;
  }
  const auto [right, up, forward] = directions(turns);
  const glm::dvec3 target = centre_ + eye_.x * right + eye_.y * up;
  return Camera::looking(target + eye_.z * forward, target, up_, kFov, width_, height_);
}

}  // namespace lodestream::engine
