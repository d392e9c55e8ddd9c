#pragma once

#include <string_view>

namespace lodestream {

/// Compares runs of digits by their value, so that `tile9` comes before `tile10`.
[[nodiscard]] bool natural_less(std::string_view a, std::string_view b);

}  // namespace lodestream
