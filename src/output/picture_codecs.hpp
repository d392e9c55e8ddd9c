#pragma once

#include <functional>

#include "base/file.hpp"
#include "output/encoder.hpp"

namespace lodestream::output {

/// Takes the next part of a file. What it throws ends the encoding.
using Append = std::function<void(std::span<const std::byte>)>;

struct JpegOptions {
  int quality = 92;
  /// Colour has half the resolution each way, which is too little for a point of one pixel.
  bool halve_color = false;
};

/// Lossless, and compressed for speed before size.
void encode_png(const FrameFormat& format, Pixels pixels, const Append& append);
void write_png(const File& file, const FrameFormat& format, Pixels pixels);

/// `format` must have no alpha.
void encode_jpeg(const FrameFormat& format, Pixels pixels, const JpegOptions& options,
                 const Append& append);
void write_jpeg(const File& file, const FrameFormat& format, Pixels pixels);

}  // namespace lodestream::output
