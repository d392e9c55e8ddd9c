#include "capture/camera_track.hpp"

#include <algorithm>
#include <cmath>
#include <glm/geometric.hpp>
#include <glm/trigonometric.hpp>
#include <vector>

#include "base/fail.hpp"
#include "capture/framing.hpp"

namespace lodestream::capture {
namespace {

constexpr std::size_t kOrbitFrames = 240;
constexpr std::size_t kMostFrames = 1'000'000;
constexpr double kFarthest = 1e15;

// A cubic curve through timed points. Its speed at a point is that of the chord between the
// neighbours, but no more than three times that of either step: so it does not swing wide, and
// it rests between two points that are equal.
class Curve {
 public:
  void add(double time, const glm::dvec3& point) {
    times_.push_back(time);
    points_.push_back(point);
  }

  [[nodiscard]] glm::dvec3 at(double time) const {
    if (time >= times_.back()) return points_.back();
    const auto i =
        static_cast<std::size_t>(std::ranges::upper_bound(times_, time) - times_.begin()) - 1;
    const double duration = times_[i + 1] - times_[i];
    const double u = (time - times_[i]) / duration;
    return points_[i] + u * u * (3 - 2 * u) * (points_[i + 1] - points_[i]) +
           duration * u * (1 - u) * ((1 - u) * velocity(i) - u * velocity(i + 1));
  }

 private:
  [[nodiscard]] glm::dvec3 chord(std::size_t from, std::size_t to) const {
    return (points_[to] - points_[from]) / (times_[to] - times_[from]);
  }

  [[nodiscard]] glm::dvec3 velocity(std::size_t i) const {
    if (i == 0) return chord(0, 1);
    if (i + 1 == points_.size()) return chord(i - 1, i);
    const glm::dvec3 through = chord(i - 1, i + 1);
    const double most = 3 * std::min(glm::length(chord(i - 1, i)), glm::length(chord(i, i + 1)));
    const double speed = glm::length(through);
    return speed > most ? through * (most / speed) : through;
  }

  std::vector<double> times_;
  std::vector<glm::dvec3> points_;
};

class PathCamera {
 public:
  PathCamera(std::span<const Keyframe> path, const engine::Styling& scene, int width, int height)
      : path_(path), stretch_(scene.stretch), width_(width), height_(height) {
    for (const Keyframe& key : path) {
      eye_.add(key.time, to_glm(key.position) * stretch_);
      target_.add(key.time, to_glm(key.target) * stretch_);
      up_.add(key.time, key.up ? glm::normalize(to_glm(*key.up) * stretch_) : scene.up);
      fov_.add(key.time, {glm::radians(key.fov), 0, 0});
    }
  }

  [[nodiscard]] Camera at(double share) const {
    const double time = std::lerp(path_.front().time, path_.back().time, share);
    const glm::dvec3 eye = eye_.at(time);
    glm::dvec3 target = target_.at(time);
    if (target == eye) {  // passing through its target, the camera looks as it set out
      target += (to_glm(path_.front().target) - to_glm(path_.front().position)) * stretch_;
    }
    const double fov = std::clamp(fov_.at(time).x, glm::radians(1e-3), glm::radians(179.9));
    return Camera::looking(eye, target, up_.at(time), fov, width_, height_);
  }

 private:
  std::span<const Keyframe> path_;
  glm::dvec3 stretch_;
  int width_;
  int height_;
  Curve eye_;
  Curve target_;
  Curve up_;
  Curve fov_;
};

const char* fault_of(const Keyframe& key, const Keyframe* before) {
  const auto usable = [](const Vector& v) {
    return std::ranges::all_of(v, [](double x) { return std::abs(x) <= kFarthest; });
  };
  if (!(std::abs(key.time) <= kFarthest)) return "its time is out of range";
  if (before != nullptr && key.time <= before->time) return "its time must be after the one before";
  if (!usable(key.position) || !usable(key.target)) return "its coordinates are out of range";
  if (glm::distance(to_glm(key.position), to_glm(key.target)) < 1 / kFarthest) {
    return "its position and target must differ";
  }
  if (key.up && (!usable(*key.up) || glm::length(to_glm(*key.up)) == 0)) {
    return "its up must have a length";
  }
  if (!(key.fov > 0 && key.fov < 180)) return "its fov must be between 0 and 180 degrees";
  return nullptr;
}

}  // namespace

std::optional<std::string> fault_of(std::span<const Keyframe> path) {
  for (std::size_t i = 0; i < path.size(); ++i) {
    if (const char* fault = fault_of(path[i], i > 0 ? &path[i - 1] : nullptr)) {
      return fmt::format("keyframe {}: {}", i + 1, fault);
    }
  }
  return std::nullopt;
}

FrameRange frames_of(const Movie& movie) {
  if (const auto fault = fault_of(movie.path)) throw UsageError(*fault);
  if (movie.orbit && !movie.path.empty()) fail<UsageError>("choose one of --orbit and --path");
  if (!(movie.fps >= 0.01 && movie.fps <= 1000))
    fail<UsageError>("--fps must be from 0.01 to 1000");

  double usual = movie.orbit ? kOrbitFrames : 1;
  if (!movie.path.empty()) {
    usual += std::round((movie.path.back().time - movie.path.front().time) * movie.fps);
  }
  const double total = movie.frames ? static_cast<double>(*movie.frames) : usual;
  if (total < 1 || total > kMostFrames) {
    fail<UsageError>("a movie has from 1 to {} frames, not {}; set --frames", kMostFrames, total);
  }
  FrameRange range{static_cast<std::size_t>(total), 0, static_cast<std::size_t>(total)};
  if (movie.range) {
    range.first = (*movie.range)[0];
    range.end = (*movie.range)[1];
  }
  if (range.first >= range.end || range.end > range.total) {
    fail<UsageError>("--range A:B needs A below B, and B at most {}, the number of frames",
                     range.total);
  }
  return range;
}

std::function<Camera(std::size_t)> camera_track(const Movie& movie, const engine::Styling& scene,
                                                int width, int height) {
  const auto frames = static_cast<double>(frames_of(movie).total);
  if (!movie.path.empty()) {
    return [path = PathCamera(movie.path, scene, width, height), frames](std::size_t frame) {
      return path.at(static_cast<double>(frame) / std::max(frames - 1, 1.0));
    };
  }
  return [framing = Framing(scene.outline, scene.up, width, height, movie.orbit),
          turns = movie.orbit ? 1 / frames : 0](std::size_t frame) {
    return framing.camera(turns * static_cast<double>(frame));
  };
}

}  // namespace lodestream::capture
