// The words of a Wavefront OBJ or MTL file, whatever kind of element is wanted of it.
#pragma once

#include <fast_float/fast_float.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>

#include "base/fail.hpp"
#include "base/file.hpp"
#include "formats/text.hpp"
#include "lodestream/types.hpp"

namespace lodestream::formats::obj {

/// Takes the first word off `text`. Empty at its end, and at a comment.
inline std::string_view take_word(std::string_view& text) {
  std::size_t start = 0;
  while (start < text.size() && is_blank(text[start])) ++start;
  if (start == text.size() || text[start] == '#') return text = {};
  std::size_t end = start;
  while (end < text.size() && !is_blank(text[end])) ++end;
  const std::string_view word = text.substr(start, end - start);
  text.remove_prefix(end);
  return word;
}

/// Takes the first word off `text`, if it is a number.
inline std::optional<double> take_number(std::string_view& text) {
  const char* start = text.data();
  const char* last = start + text.size();
  while (start != last && (is_blank(*start) || *start == '+')) ++start;
  double value = 0;
  const auto [end, error] = fast_float::from_chars(start, last, value);
  if (error == std::errc::invalid_argument || (end != last && !is_blank(*end) && *end != '#')) {
    return std::nullopt;
  }
  text = {end, last};
  return value;
}

/// Takes numbers off `text` while it has some and `numbers` has room, and returns how many.
inline std::size_t take_numbers(std::string_view& text, std::span<double> numbers) {
  std::size_t count = 0;
  for (std::optional<double> number; count < numbers.size() && (number = take_number(text));) {
    numbers[count++] = *number;
  }
  return count;
}

/// What is up in a file that has this vertex: y for modellers, but z in map coordinates.
inline Axis up_at(double x, double y, double z) {
  constexpr double kFar = 1e4;
  return std::abs(x) > kFar && std::abs(y) > kFar && std::abs(z) < kFar ? Axis::z : Axis::y;
}

/// Takes one number of a reference such as `7/3/5` off `word`, with the slash after it. It counts
/// from 1, or back from -1 for the last of the `defined` so far; the result counts from 0, and may
/// lie past them. Nothing if it is no such number.
inline std::optional<std::uint64_t> take_index(std::string_view& word, std::uint64_t defined) {
  const char* last = word.data() + word.size();
  std::int64_t number = 0;
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), number);
  const bool whole = error == std::errc() && (end == last || *end == '/');
  word = {end == last ? end : end + 1, last};
  if (!whole || number == 0 || number < -static_cast<std::int64_t>(defined)) return std::nullopt;
  return number > 0 ? number - 1 : static_cast<std::int64_t>(defined) + number;
}

/// Reads a text file line by line, in little memory. Lines end in LF, CR or both.
class Lines {
 public:
  /// `file` must outlive this.
  explicit Lines(const File& file, std::uint64_t start = 0)
      : file_(file), size_(file.size()), read_(start) {
    refill();
    if (start > 0) return;
    if (text_.starts_with(kByteOrderMark)) at_ = kByteOrderMark.size();
    refuse_utf16(text_, file.path());
  }

  /// The next line, valid until the next call; nothing after the last.
  std::optional<std::string_view> next() {
    for (;;) {
      if (feed_ < at_ || feed_ == kUnknown) feed_ = std::min(text_.find('\n', at_), text_.size());
      std::string_view line = std::string_view(text_).substr(at_, feed_ - at_);
      line = line.substr(0, line.find('\r'));
      const std::size_t end = at_ + line.size();
      if (end + 2 > text_.size() && read_ < size_) {
        refill();
        continue;
      }
      if (at_ == text_.size()) return std::nullopt;
      at_ = std::min(text_.size(), end + (end + 1 == feed_ ? 2 : 1));
      ++number_;
      return line;
    }
  }

  /// The same, but a line that ends in a backslash goes on in the next.
  std::optional<std::string_view> next_statement() {
    std::optional<std::string_view> line = next();
    if (!line || !line->ends_with('\\') || line->starts_with('#')) return line;
    joined_.clear();
    for (; line && line->ends_with('\\'); line = next()) {
      joined_.append(*line).back() = ' ';
      if (joined_.size() > kLongest) refuse_long_line();
    }
    return joined_.append(line.value_or(""));
  }

  /// Of the last line, from 1 at the start.
  [[nodiscard]] std::uint64_t number() const { return number_; }
  /// Where the next line starts.
  [[nodiscard]] std::uint64_t offset() const { return read_ - (text_.size() - at_); }

 private:
  static constexpr std::size_t kUnknown = std::string::npos;
  static constexpr std::size_t kLongest = 64 << 20;

  [[noreturn]] void refuse_long_line() const {
    fail("{}: line {} is longer than {} MiB; is this the file?", file_.path().string(), number_ + 1,
         kLongest >> 20);
  }

  void refill() {
    constexpr std::size_t kPiece = 256 << 10;
    text_.erase(0, at_);
    const std::size_t kept = text_.size();
    if (kept >= kLongest) refuse_long_line();
    const std::size_t more = std::min<std::uint64_t>(
        std::clamp(kept, kPiece, std::max(kPiece, kLongest - kept)), size_ - read_);
    text_.resize(kept + more);
    file_.read(read_, std::as_writable_bytes(std::span(text_).subspan(kept)));
    read_ += more;
    at_ = 0;
    feed_ = kUnknown;
  }

  const File& file_;
  std::uint64_t size_;
  std::uint64_t read_;
  std::string text_;
  std::string joined_;
  std::size_t at_ = 0;
  std::size_t feed_ = kUnknown;  // the first LF from `at_` on, or the end
  std::uint64_t number_ = 0;
};

}  // namespace lodestream::formats::obj
