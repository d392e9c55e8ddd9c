#pragma once

#include "base/file.hpp"
#include "output/encoder.hpp"

namespace lodestream::output {

/// Lossless, and compressed for speed before size.
void write_png(const File& file, const FrameFormat& format, Pixels pixels);

/// High quality, with full-resolution colour. `format` must have no alpha.
void write_jpeg(const File& file, const FrameFormat& format, Pixels pixels);

}  // namespace lodestream::output
