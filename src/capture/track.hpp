#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <span>
#include <string>

#include "capture/curve.hpp"
#include "engine/viewing/stage.hpp"
#include "lodestream/capture.hpp"

namespace lodestream::capture {

/// The frames of a movie, and those among them that are to be drawn.
struct FrameRange {
  std::size_t total = 1;
  std::size_t first = 0;
  std::size_t end = 1;
};

/// `steps` is the number that the played dimension has, if it has any.
/// @throws UsageError if `movie` contradicts itself.
[[nodiscard]] FrameRange frames_of(const Movie& movie, std::optional<std::size_t> steps);

/// The first thing wrong with `path`, if anything is.
[[nodiscard]] std::optional<std::string> fault_of(std::span<const Keyframe> path);

/// Tells of frames that the budget has limited, or that are all empty.
void warn_of_shortfalls(const Report& report, std::uint64_t ample_budget, Monitor& monitor);

/// Where the camera and the slices are in each frame of a movie.
class Track {
 public:
  /// Prepares `stage` for the movie. Both must outlive the track.
  Track(const Movie& movie, std::span<const Slice> slices, engine::Stage& stage);

  [[nodiscard]] const FrameRange& frames() const { return frames_; }
  [[nodiscard]] bool moves_slices() const { return played_ || !keyed_.empty(); }
  [[nodiscard]] Camera camera(std::size_t frame) const;
  /// @pre The movie has a path.
  [[nodiscard]] Pose pose(std::size_t frame) const;
  [[nodiscard]] engine::Position position(std::size_t frame) const;

 private:
  /// In world coordinates and radians.
  struct Aim {
    glm::dvec3 eye;
    glm::dvec3 target;
    glm::dvec3 up;
    double fov;
  };

  [[nodiscard]] Aim aim(std::size_t frame) const;
  void add_keyframes();
  void add_play(std::span<const Slice> slices);
  [[nodiscard]] double share_of(std::size_t frame) const;
  [[nodiscard]] double path_time(std::size_t frame) const;

  const Movie& movie_;
  engine::Stage& stage_;
  FrameRange frames_;
  std::optional<engine::Framing> framing_;
  Curve eye_;
  Curve target_;
  Curve up_;
  Curve fov_;
  std::map<std::size_t, std::map<double, engine::Window>> keyed_;  // by dimension and time
  std::optional<std::size_t> played_;
  engine::Window played_range_;
  std::vector<double> played_steps_;
};

}  // namespace lodestream::capture
