#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "lodestream/monitor.hpp"
#include "output/frame_sink.hpp"

namespace lodestream::output {

using Pixels = std::span<const std::uint8_t>;

/// One kind of output, with no threads or buffers of its own. Frames count from 0.
/// Any wait polls `monitor`.
class Encoder {
 public:
  virtual ~Encoder() = default;

  /// How many calls of `prepare` may usefully run together.
  [[nodiscard]] virtual unsigned concurrency() const { return 1; }
  /// The work on a frame that needs no order.
  virtual void prepare(std::size_t /*frame*/, Pixels /*pixels*/) const {}
  /// The rest of it; called for one frame at a time, in order.
  virtual void commit(std::size_t frame, Pixels pixels, const Monitor& monitor) = 0;
  /// Called after the last `commit`.
  virtual void finish(const Monitor& /*monitor*/) {}
};

enum class PictureType : std::uint8_t { png, jpeg };
enum class VideoType : std::uint8_t { mp4, webm };

/// In lower case.
[[nodiscard]] std::string extension_of(const std::string& target);

[[nodiscard]] std::unique_ptr<Encoder> open_raw();
[[nodiscard]] std::unique_ptr<Encoder> open_pictures(PictureType type, const SinkOptions& options,
                                                     const Monitor& monitor);
[[nodiscard]] std::unique_ptr<Encoder> open_video(VideoType type, const SinkOptions& options);

}  // namespace lodestream::output
