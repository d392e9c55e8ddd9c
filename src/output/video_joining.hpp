#pragma once

#include <filesystem>
#include <span>
#include <string>

#include "output/frame_sink.hpp"

namespace lodestream::output {

/// Whether `open_sink` writes `target` as a video.
[[nodiscard]] bool is_video(const std::string& target);

struct VideoPiece {
  std::filesystem::path file;
  std::size_t frames;
};

/// Writes the video `whole` from `pieces` of it, without encoding them again. They were written by
/// sinks of the same format and rate, and lie on the same file system. They are used up.
void join_videos(std::span<const VideoPiece> pieces, const SinkOptions& whole,
                 const Monitor& monitor);

}  // namespace lodestream::output
