#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace lodestream {

struct JpegOptions {
  int quality = 92;
  /// Colour has half the resolution each way, which is too little for a point of one pixel.
  bool halve_color = false;
};

/// The file for rows of RGB `pixels`, or of RGBA ones, whose alpha is ignored. @throws Error
[[nodiscard]] std::vector<std::byte> encode_jpeg(std::span<const std::uint8_t> pixels, int width,
                                                 int height, const JpegOptions& options = {});

}  // namespace lodestream
