#include "capture/track.hpp"

#include <algorithm>
#include <cmath>
#include <glm/geometric.hpp>
#include <glm/trigonometric.hpp>

#include "base/fail.hpp"

namespace lodestream::capture {
namespace {

constexpr std::size_t kUsualFrames = 240;
constexpr std::size_t kMostFrames = 1'000'000;

// Numbers move evenly from one keyframe to the next, and the ends of a range over steps go from
// step to step. A label stays until its successor's time.
engine::Window window_at(const std::map<double, engine::Window>& keys, double time,
                         const engine::Dimension& dimension) {
  const auto after = keys.upper_bound(time);
  if (after == keys.begin()) return after->second;
  const auto& [start, from] = *std::prev(after);
  if (after == keys.end() || !dimension.labels.empty() || time == start) return from;
  const auto& [end, to] = *after;
  const auto between = [&, share = (time - start) / (end - start)](double a, double b) {
    const double value = std::lerp(a, b, share);
    return a == b || dimension.steps.empty() ? value : dimension.steps[dimension.step_near(value)];
  };
  const double low = between(from.low, to.low);
  return {low, std::max(low, between(from.high, to.high)), from.at_value && to.at_value};
}

}  // namespace

std::optional<std::string> fault_of(std::span<const Keyframe> path) {
  constexpr double kLatest = 1e15;
  constexpr double kShortest = 1e-9;  // so that speeds stay finite
  for (std::size_t i = 0; i < path.size(); ++i) {
    const char* fault = engine::fault_of(path[i].pose);
    if (!(std::abs(path[i].time) <= kLatest)) fault = "its time is out of range";
    if (i > 0 && path[i].time - path[i - 1].time < kShortest)
      fault = "its time must be after the one before";
    if (fault != nullptr) return fmt::format("keyframe {}: {}", i + 1, fault);
  }
  return std::nullopt;
}

FrameRange frames_of(const Movie& movie, std::optional<std::size_t> steps) {
  if (const auto fault = fault_of(movie.path)) throw UsageError(*fault);
  if (movie.orbit && !movie.path.empty()) fail<UsageError>("choose one of --orbit and --path");
  if (!(movie.fps >= 0.01 && movie.fps <= 1000))
    fail<UsageError>("--fps must be from 0.01 to 1000");

  auto usual = static_cast<double>(movie.play.empty() ? 1 : steps.value_or(kUsualFrames));
  if (movie.orbit) usual = std::max<double>(usual, kUsualFrames);
  if (movie.path.size() > 1) {
    usual = 1 + std::round((movie.path.back().time - movie.path.front().time) * movie.fps);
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

Track::Track(const Movie& movie, std::span<const Slice> slices, engine::Stage& stage)
    : movie_(movie), stage_(stage) {
  if (movie.orbit && stage.layout().flat) {
    fail<UsageError>("--orbit needs three displayed axes, and this view is flat");
  }
  if (movie.path.empty()) framing_ = stage.framing(movie.orbit);
  add_keyframes();
  if (!movie.play.empty()) add_play(slices);
  frames_ =
      frames_of(movie, played_steps_.empty() ? std::nullopt : std::optional(played_steps_.size()));
  // One stream must serve the whole movie, or frames would depend on where drawing began.
  for (std::size_t frame = 0; frame < (keyed_.empty() ? 1 : frames_.total); ++frame)
    stage.prepare_for(position(frame));
}

void Track::add_keyframes() {
  const engine::Layout& layout = stage_.layout();
  for (const auto& [time, pose, slices] : movie_.path) {
    eye_.add(time, to_glm(pose.position) * layout.stretch);
    target_.add(time, to_glm(pose.target) * layout.stretch);
    up_.add(time, pose.up ? glm::normalize(to_glm(*pose.up) * layout.stretch) : layout.up);
    fov_.add(time, {glm::radians(pose.fov), 0, 0});
    for (const Slice& slice : slices) {
      const std::size_t dimension = stage_.sliceable(slice.dimension);
      keyed_[dimension][time] = stage_.dimensions().window(dimension, slice.value);
    }
  }
}

// A slice of the played dimension says which part of it to play.
void Track::add_play(std::span<const Slice> slices) {
  const std::size_t index = stage_.sliceable(movie_.play);
  const engine::Dimension& dimension = stage_.dimensions()[index];
  played_ = index;
  played_range_ = {dimension.range.low, dimension.range.high};
  for (const Slice& slice : slices) {
    if (stage_.sliceable(slice.dimension) != index) continue;
    const engine::Window asked = stage_.dimensions().window(index, slice.value);
    played_range_.low = std::max(asked.low, dimension.range.low);
    if (asked.at_value && !dimension.steps.empty())
      played_range_.low = dimension.steps[dimension.step_near(asked.low)];
    if (!asked.at_value) played_range_.high = std::min(asked.high, dimension.range.high);
  }
  std::ranges::copy_if(dimension.steps, std::back_inserter(played_steps_), [&](double step) {
    return step >= played_range_.low - dimension.rounding() &&
           step <= played_range_.high + dimension.rounding();
  });
  if (played_steps_.empty() && !dimension.steps.empty())
    fail("{} has no step in that range to play", dimension.name);
}

double Track::share_of(std::size_t frame) const {
  return static_cast<double>(frame) /
         static_cast<double>(std::max<std::size_t>(frames_.total - 1, 1));
}

double Track::path_time(std::size_t frame) const {
  return std::lerp(movie_.path.front().time, movie_.path.back().time, share_of(frame));
}

Camera Track::camera(std::size_t frame) const {
  if (framing_) {
    return framing_->camera(movie_.orbit ? double(frame) / double(frames_.total) : 0);
  }
  const auto [eye, target, up, fov] = aim(frame);
  return stage_.camera(eye, target, up, fov, movie_.path.front().pose.orthographic);
}

Pose Track::pose(std::size_t frame) const {
  const auto [eye, target, up, fov] = aim(frame);
  const glm::dvec3& stretch = stage_.layout().stretch;
  return {to_vector(eye / stretch), to_vector(target / stretch), to_vector(up / stretch),
          glm::degrees(fov), movie_.path.front().pose.orthographic};
}

Track::Aim Track::aim(std::size_t frame) const {
  const double time = path_time(frame);
  const glm::dvec3 eye = eye_.at(time);
  glm::dvec3 target = target_.at(time);
  if (target == eye) {  // passing through its target, the camera looks as it set out
    target += target_.at(path_time(0)) - eye_.at(path_time(0));
  }
  const double fov = std::clamp(fov_.at(time).x, glm::radians(1e-3), glm::radians(179.9));
  return {eye, target, up_.at(time), fov};
}

engine::Position Track::position(std::size_t frame) const {
  engine::Position position = stage_.start();
  for (const auto& [dimension, keys] : keyed_) {
    position[dimension] = window_at(keys, path_time(frame), stage_.dimensions()[dimension]);
  }
  if (played_) {
    double value = std::lerp(played_range_.low, played_range_.high, share_of(frame));
    if (const std::size_t steps = played_steps_.size(); steps > 0) {
      // Each step is shown equally long. With fewer frames than steps, the last is still reached.
      value =
          played_steps_[frames_.total >= steps ? frame * steps / frames_.total
                                               : std::lround(share_of(frame) * double(steps - 1))];
    }
    position[*played_] = {value, value, true};
  }
  return position;
}

}  // namespace lodestream::capture
