#pragma once

#include <functional>

#include "base/file.hpp"
#include "output/encoder.hpp"

namespace lodestream::output {

/// Takes the next part of a file. What it throws ends the encoding.
using Append = std::function<void(std::span<const std::byte>)>;

/// Lossless, and compressed for speed before size.
void encode_png(const FrameFormat& format, Pixels pixels, const Append& append);
void write_png(const File& file, const FrameFormat& format, Pixels pixels);

void write_jpeg(const File& file, const FrameFormat& format, Pixels pixels);

}  // namespace lodestream::output
