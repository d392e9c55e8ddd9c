#pragma once

#include <cstdint>
#include <span>

#include "base/pages.hpp"
#include "base/workers.hpp"

namespace lodestream::output {

/// Makes a picture from one that is a whole number of times as wide and high.
class Downsampler {
 public:
  /// The size is that of the result. With `alpha`, pixels have a fourth byte, for straight alpha.
  Downsampler(int width, int height, bool alpha, int factor, unsigned threads);

  /// Where to draw the large picture.
  [[nodiscard]] std::span<std::uint8_t> source() const;
  /// Each pixel becomes the mean of its square, in which colours count by their alpha.
  void reduce(std::span<std::uint8_t> pixels);

 private:
  [[nodiscard]] std::size_t source_bytes() const;

  int width_;
  int height_;
  int channels_;
  int factor_;
  Pages source_;
  Workers workers_;
};

}  // namespace lodestream::output
