#pragma once

#include <charconv>
#include <optional>
#include <string_view>

namespace lodestream {

/// `text` as a number, if all of it but spaces around it and a plus sign is one.
template <class T, class... Base>
[[nodiscard]] std::optional<T> number_in(std::string_view text, Base... base) {
  while (text.starts_with(' ') || text.starts_with('+')) text.remove_prefix(1);
  while (text.ends_with(' ')) text.remove_suffix(1);
  T value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, base...);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

}  // namespace lodestream
