#include "base/natural_order.hpp"

#include <algorithm>
#include <tuple>

namespace lodestream {

bool natural_less(std::string_view a, std::string_view b) {
  // Takes a character, or a whole number without its leading zeros, off the front of `text`.
  const auto take = [](std::string_view& text) {
    const std::size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
    std::string_view token = text.substr(0, std::max<std::size_t>(digits, 1));
    text.remove_prefix(token.size());
    while (token.size() > 1 && token.front() == '0') token.remove_prefix(1);
    return std::tuple(digits > 0 ? '0' : token.front(), token.size(), token);
  };
  std::string_view rest_a = a;
  std::string_view rest_b = b;
  while (!rest_a.empty() && !rest_b.empty()) {
    const auto order = take(rest_a) <=> take(rest_b);
    if (order != 0) return order < 0;
  }
  return rest_a.empty() && rest_b.empty() ? a < b : rest_a.empty();
}

}  // namespace lodestream
