// Checks of JSON that are made on its text, where a long run of brackets costs no memory.
#pragma once

#include <array>
#include <cstddef>
#include <limits>
#include <string_view>

namespace lodestream {

/// Of brackets within brackets. Copying or writing a value recurses, as do some parsers.
inline constexpr std::size_t kMaxJsonDepth = 250;

/// Whether `text` is nested more than `kMaxJsonDepth` deep, or has an object with more than
/// `most_keys`. It need not be valid.
[[nodiscard]] inline bool exceeds_json_limits(
    std::string_view text, std::size_t most_keys = std::numeric_limits<std::size_t>::max()) {
  std::array<std::size_t, kMaxJsonDepth + 1> keys{};
  std::size_t depth = 0;
  bool in_string = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    if (letter == '"') {
      in_string = !in_string;
    } else if (in_string) {
      at += letter == '\\' ? 1 : 0;
    } else if (letter == '[' || letter == '{') {
      if (++depth > kMaxJsonDepth) return true;
      keys[depth] = 0;
    } else if ((letter == ']' || letter == '}') && depth > 0) {
      --depth;
    } else if (letter == ':' && ++keys[depth] > most_keys) {
      return true;
    }
  }
  return false;
}

}  // namespace lodestream
