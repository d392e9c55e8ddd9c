// The steps of a `Capture`, for filming on a cluster.
#pragma once

#include <string>

#include "capture/track.hpp"
#include "output/frame_sink.hpp"

namespace lodestream::capture {

/// Checks `view` and `movie` against `scene`, and draws nothing.
[[nodiscard]] FrameRange frames_in(const Scene& scene, const ViewOptions& view, const Movie& movie,
                                   Monitor& monitor);

[[nodiscard]] output::SinkOptions sink_options(const std::string& target, bool overwrite,
                                               const ViewOptions& view, const Movie& movie,
                                               const FrameRange& range);

struct Take {
  Report report;
  std::uint64_t ample_budget = 0;  ///< for `warn_of_shortfalls`
};

/// Films to a `target` that does not exist. @pre `movie` has a range.
[[nodiscard]] Take take(const Scene& scene, const std::string& target, const ViewOptions& view,
                        const Movie& movie, Monitor& monitor);

}  // namespace lodestream::capture
