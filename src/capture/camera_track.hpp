#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <string>

#include "engine/styling.hpp"
#include "lodestream/capture.hpp"
#include "scene/camera.hpp"

namespace lodestream::capture {

/// The frames of a movie, and those among them that are to be drawn.
struct FrameRange {
  std::size_t total = 1;
  std::size_t first = 0;
  std::size_t end = 1;
};

/// @throws UsageError if `movie` contradicts itself.
[[nodiscard]] FrameRange frames_of(const Movie& movie);

/// The first thing wrong with `path`, if anything is.
[[nodiscard]] std::optional<std::string> fault_of(std::span<const Keyframe> path);

/// The camera of each frame of `movie`, which must outlive the result.
[[nodiscard]] std::function<Camera(std::size_t)> camera_track(const Movie& movie,
                                                              const engine::Styling& scene,
                                                              int width, int height);

}  // namespace lodestream::capture
