#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "output/typeface.hpp"

namespace lodestream::output {

/// Colours here have red in their lowest byte.
struct Swatch {
  std::string label;
  std::uint32_t color = 0;
};

/// What some colours mean: a `ramp` over a `range` of values, or else `swatches`.
struct ColorKey {
  std::string title{};
  std::vector<std::uint32_t> ramp{};
  std::array<double, 2> range{};
  std::vector<Swatch> swatches{};
};

/// The greatest of 1, 2 and 5 times a power of ten that is not above `limit`.
[[nodiscard]] double round_below(double limit);

/// With a proper minus sign, and never one before zero.
[[nodiscard]] std::string figure_number(double value, int decimals);

/// Draws the furniture of a figure into the corners of pictures, in proportion to their size. Each
/// piece lies on a veil of the background's colour, so that it can be read over anything.
class Overlay {
 public:
  /// Without a `background`, pixels have a fourth byte, for straight alpha.
  Overlay(int width, int height, const std::optional<std::array<std::uint8_t, 3>>& background);

  /// At the top left.
  void draw_stamp(std::span<const std::string> lines, std::span<std::uint8_t> pixels) const;
  /// At the bottom left, `length` pixels long.
  void draw_scale_bar(double length, const std::string& label,
                      std::span<std::uint8_t> pixels) const;
  /// Up from the bottom right, as many as there is room for.
  void draw_keys(std::span<const ColorKey> keys, std::span<std::uint8_t> pixels) const;
  [[nodiscard]] bool has_room_for(std::span<const ColorKey> keys) const;

 private:
  class Painter;

  int width_;
  int height_;
  int channels_;
  std::uint32_t veil_;
  std::uint32_t ink_;
  int em_;  // pixels
  Typeface large_;
  Typeface small_;
};

}  // namespace lodestream::output
