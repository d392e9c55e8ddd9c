#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

namespace lodestream::output {

/// Sets lines of UTF-8 in DejaVu Sans, which is part of the program. A character that the font
/// lacks is drawn as a box. For one thread at a time.
class Typeface {
 public:
  /// `size` is the height of an em, in pixels.
  explicit Typeface(int size);
  ~Typeface();
  Typeface(const Typeface&) = delete;
  Typeface& operator=(const Typeface&) = delete;

  /// In pixels.
  [[nodiscard]] int width_of(std::string_view text) const;
  /// `text`, cut short with an ellipsis if it is wider than `width`.
  [[nodiscard]] std::string fitted(std::string_view text, int width) const;
  /// Calls `cover(x, y, share)` for each pixel with ink, counted from the start of the baseline.
  void draw(std::string_view text, const std::function<void(int, int, float)>& cover) const;

 private:
  struct Font;
  std::unique_ptr<Font> font_;
};

}  // namespace lodestream::output
