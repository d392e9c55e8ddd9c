#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <unordered_set>

namespace lodestream::formats {

/// Some editors put it at the start of UTF-8.
inline constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

/// `bytes` up to the first NUL, as valid UTF-8: U+FFFD stands for whatever is not.
[[nodiscard]] std::string to_utf8(std::string_view bytes);

/// Whether `bytes` are UTF-8, with no NUL.
[[nodiscard]] bool is_utf8(std::string_view bytes);

/// Throws if `start`, the first bytes of a file that should be text, say that it is UTF-16.
void refuse_utf16(std::string_view start, const std::filesystem::path& path);

/// The start of some text from a file, fit for one line of a message.
[[nodiscard]] std::string excerpt(std::string_view bytes);

[[nodiscard]] inline bool is_blank(char c) {
  return c == ' ' || c == '\t';
}

/// Without the spaces and tabs at its ends.
[[nodiscard]] inline std::string_view trimmed(std::string_view text) {
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

/// Whether `text` starts with what a spreadsheet writes for a formula that fails, such as `#REF!`.
[[nodiscard]] inline bool starts_with_sheet_error(std::string_view text) {
  for (const char* error : {"#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"}) {
    if (text.starts_with(error)) return true;
  }
  return false;
}

[[nodiscard]] inline bool is_comment(std::string_view line) {
  return (line.starts_with('#') && !starts_with_sheet_error(line)) || line.starts_with("//");
}

/// Whether a spreadsheet would take `text` for a formula once any apostrophes before it are gone.
/// CSV files put one more apostrophe before such a text.
[[nodiscard]] bool is_formula(std::string_view text);

/// Changes ASCII letters only.
[[nodiscard]] std::string lower_case(std::string_view text);

/// Hands out field names that differ by more than case.
class UniqueNames {
 public:
  /// `wanted` if it is free, or else the first free one of `wanted_2`, `wanted_3` and so on.
  std::string claim(std::string_view wanted);

 private:
  std::unordered_set<std::string> taken_;
};

}  // namespace lodestream::formats
