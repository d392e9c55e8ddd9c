#pragma once

// The values of options, from text. Each throws `UsageError` with what it expected.

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "lodestream/view_options.hpp"

namespace lodestream::options {

/// The value of an option. One word is as on the command line, and is split at its separators.
/// Several are its parts, which may then hold any character. Only a flag has none.
using Words = std::span<const std::string>;

/// All of `words` as one.
[[nodiscard]] std::string text_of(Words words);

[[nodiscard]] double parse_number(std::string_view text);
[[nodiscard]] std::uint64_t parse_count(std::string_view text, std::uint64_t most);
/// Two whole numbers, as in `1920x1080` or `10:20`.
[[nodiscard]] std::array<std::size_t, 2> parse_pair(Words words, std::string_view example);
[[nodiscard]] std::vector<std::string> parse_names(Words words);
[[nodiscard]] Vector parse_vector(Words words);
[[nodiscard]] Slice parse_slice(Words words);
[[nodiscard]] Where parse_where(Words words);
[[nodiscard]] Bounds parse_box(Words words);
/// The index of `text` among `names`.
[[nodiscard]] std::size_t parse_choice(std::string_view text, std::span<const char* const> names);
[[nodiscard]] Range parse_range(Words words);
[[nodiscard]] Color parse_color(std::string_view text);
/// Nothing for `none`.
[[nodiscard]] std::optional<Color> parse_background(std::string_view text);

}  // namespace lodestream::options
