#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "lodestream/scene.hpp"
#include "lodestream/view_options.hpp"

namespace lodestream {

struct Keyframe {
  double time = 0;  ///< seconds; later than the keyframe before
  Pose pose;
  /// A slice moves evenly between the keyframes that name it, and rests before and after them.
  std::vector<Slice> slices{};
};

/// Reads `{"keyframes": [...]}` from a JSON file. @throws Error
[[nodiscard]] std::vector<Keyframe> read_path(const std::filesystem::path& file);
/// The same for the JSON itself. Errors start with `name`.
[[nodiscard]] std::vector<Keyframe> parse_path(const std::string& text, const std::string& name);

/// What moves. With nothing, one picture frames the scene.
struct Movie {
  bool orbit = false;
  /// The camera passes smoothly through every keyframe, and holds still between equal ones.
  std::vector<Keyframe> path;
  /// A dimension to run through, from its start to its end or over its range in
  /// `ViewOptions::slices`. The camera may move meanwhile.
  std::string play;
  /// Absent: for a path as many as its duration takes at `fps`, one for each step that is played,
  /// and 240 for an orbit or a continuum.
  std::optional<std::size_t> frames;
  double fps = 30;
  /// Only frames `range[0]` to `range[1] - 1`, exactly as they are in the whole movie.
  std::optional<std::array<std::size_t, 2>> range;
};

struct FrameReport {
  /// The budget made the frame coarser than it asked to be. It is settled either way.
  bool budget_limited = false;
  std::uint64_t resident_bytes = 0;
  std::uint64_t wanted_bytes = 0;  ///< the least budget at which it would not be limited
  std::uint64_t drawn = 0;         ///< elements
  std::uint64_t loads = 0;
  std::uint64_t evictions = 0;
  double select_ms = 0;
  double wait_ms = 0;
  double draw_ms = 0;
  std::uint64_t uploaded_bytes = 0;  ///< of geometry and textures, to a GPU
};

struct Report {
  std::uint64_t budget_bytes = 0;
  std::uint64_t peak_bytes = 0;
  std::string device;  ///< `cpu`, or `gpu: ` and its name
  std::vector<FrameReport> frames;

  [[nodiscard]] std::string to_json() const;
};

/// Draws each frame of `movie`, once nothing is left to wait for, and hands `consume` its pixels:
/// rows from the top, of RGB, or RGBA if the background is transparent.
///
/// On one machine and device a frame depends only on the scene, `view` and `movie`: not on the
/// number of threads, the speed of storage or what is cached.
/// @throws Error, naming the frame and the chunk, rather than give a frame that is not settled.
Report render_frames(const Scene& scene, const ViewOptions& view, const Movie& movie,
                     const std::function<void(std::span<const std::uint8_t>)>& consume,
                     Monitor& monitor);

/// The same frames, written to a picture, numbered pictures, a video or standard output.
class Capture {
 public:
  /// `target` ends in .png, .jpg, .mp4 or .webm, or is `-`; a picture's name may hold `%05d`.
  /// Whatever can be known to fail without the scene is refused here, before it is built.
  /// `monitor` must outlive the capture.
  Capture(const std::string& target, bool overwrite, ViewOptions view, Movie movie,
          Monitor& monitor);
  /// Unless `run` has returned, no half-written file is left.
  ~Capture();
  Capture(const Capture&) = delete;
  Capture& operator=(const Capture&) = delete;

  /// Call it once.
  Report run(const Scene& scene);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace lodestream
