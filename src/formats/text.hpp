#pragma once

#include <string>
#include <string_view>
#include <unordered_set>

namespace lodestream::formats {

/// `bytes` up to the first NUL, as valid UTF-8: U+FFFD stands for whatever is not.
[[nodiscard]] std::string to_utf8(std::string_view bytes);

/// Changes ASCII letters only.
[[nodiscard]] std::string lower_case(std::string_view text);

/// Compares runs of digits by their value, so that `tile9` comes before `tile10`.
[[nodiscard]] bool natural_less(std::string_view a, std::string_view b);

/// Hands out field names that differ by more than case.
class UniqueNames {
 public:
  /// `wanted` if it is free, or else the first free one of `wanted_2`, `wanted_3` and so on.
  std::string claim(std::string_view wanted);

 private:
  std::unordered_set<std::string> taken_;
};

}  // namespace lodestream::formats
