#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "lodestream/monitor.hpp"

namespace lodestream::output {

/// Rows run top to bottom with no padding. A pixel is sRGB bytes R, G, B, then straight (not
/// premultiplied) alpha if `alpha`.
struct FrameFormat {
  int width = 0;
  int height = 0;
  bool alpha = false;

  [[nodiscard]] std::size_t row_bytes() const {
    return static_cast<std::size_t>(width) * (alpha ? 4 : 3);
  }
  [[nodiscard]] std::size_t bytes() const { return row_bytes() * static_cast<std::size_t>(height); }
};

struct SinkOptions {
  /// `-` for raw RGB24 on standard output, or a path that ends in .png, .jpg, .jpeg, .mp4 or .webm.
  /// In the file name of a picture, `%d` or `%0Nd` stands for the frame's number; all other text is
  /// literal. Missing folders are created. An .mp4 is padded to an even width and height.
  std::string target;
  FrameFormat format;
  double fps = 30;
  std::size_t first_frame = 0;  ///< the number of the first numbered picture
  std::size_t frame_count = 1;
  bool overwrite = false;
  unsigned threads = 0;  ///< the most that encode at once; 0 means one per core
};

/// Takes frames in order from one thread, and encodes them on others while the next is drawn.
///
/// A file appears whole or not at all. Numbered pictures appear one by one, in order, and stay
/// after a failure, so that the rest can be drawn later; any other file appears at `finish()`.
///
/// Every member throws `Error` once writing has failed, and `Cancelled` once the monitor says so.
class FrameSink {
 public:
  /// Without `finish()`, stops the encoder and discards whatever has not appeared yet.
  virtual ~FrameSink() = default;

  /// A free, page-aligned buffer of `format.bytes()`, to be filled entirely: it may hold an older
  /// frame. Blocks while the encoder is behind.
  [[nodiscard]] virtual std::span<std::uint8_t> next_frame() = 0;

  /// Hands over the buffer that `next_frame()` gave.
  virtual void submit() = 0;

  /// Waits for the encoder and publishes the output. All `frame_count` frames must be submitted.
  virtual void finish() = 0;
};

/// Refuses at once whatever can be known to fail: `UsageError` for a target that cannot hold the
/// frames asked for, `Error` for an existing output, an unwritable folder or a missing ffmpeg.
/// `monitor` must outlive the sink.
///
/// ffmpeg is the program named by LODESTREAM_FFMPEG, else that of the bundle or environment, else
/// the one on PATH.
[[nodiscard]] std::unique_ptr<FrameSink> open_sink(const SinkOptions& options, Monitor& monitor);

}  // namespace lodestream::output
