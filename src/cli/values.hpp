#pragma once

// The values of options, from text. Each throws `UsageError` with what it expected.

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "lodestream/view_options.hpp"

namespace lodestream::cli {

[[nodiscard]] double parse_number(std::string_view text);
[[nodiscard]] std::uint64_t parse_count(std::string_view text, std::uint64_t most);
/// Two whole numbers, as in `1920x1080` or `10:20`.
[[nodiscard]] std::array<std::size_t, 2> parse_pair(std::string_view text,
                                                    std::string_view example);
[[nodiscard]] std::vector<std::string> parse_names(std::string_view text);
[[nodiscard]] Vector parse_vector(std::string_view text);
[[nodiscard]] Slice parse_slice(std::string_view text);
[[nodiscard]] Where parse_where(std::string_view text);
[[nodiscard]] Bounds parse_box(std::string_view text);
/// The index of `text` among `names`.
[[nodiscard]] std::size_t parse_choice(std::string_view text, std::span<const char* const> names);
[[nodiscard]] Range parse_range(std::string_view text);
[[nodiscard]] Color parse_color(std::string_view text);
/// Nothing for `none`.
[[nodiscard]] std::optional<Color> parse_background(std::string_view text);

}  // namespace lodestream::cli
