#include "options/values.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "base/fail.hpp"
#include "base/numbers.hpp"
#include "engine/options/options.hpp"

namespace lodestream::options {
namespace {

std::vector<std::string_view> split(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> parts;
  for (std::size_t start = 0; start <= text.size();) {
    const std::size_t end = std::min(text.find_first_of(separators, start), text.size());
    parts.push_back(text.substr(start, end - start));
    start = end + 1;
  }
  return parts;
}

std::vector<std::string_view> split(Words words, std::string_view separators) {
  if (words.size() == 1) return split(words.front(), separators);
  return {words.begin(), words.end()};
}

}  // namespace

std::string text_of(Words words) {
  return fmt::format("{}", fmt::join(words, ","));
}

double parse_number(std::string_view text) {
  const auto number = number_in<double>(text);
  if (!number || std::isnan(*number)) fail<UsageError>("\"{}\" is not a number", text);
  return *number;
}

std::uint64_t parse_count(std::string_view text, std::uint64_t most) {
  const auto count = number_in<std::uint64_t>(text);
  if (!count || *count > most) {
    fail<UsageError>("\"{}\" is not a whole number from 0 to {}", text, most);
  }
  return *count;
}

std::array<std::size_t, 2> parse_pair(Words words, std::string_view example) {
  const auto parts = split(words, example.find(':') != std::string_view::npos ? ":" : "xX");
  const auto first = number_in<std::uint32_t>(parts.front());
  const auto second = number_in<std::uint32_t>(parts.back());
  if (parts.size() != 2 || !first || !second) {
    fail<UsageError>("\"{}\" is not two whole numbers like {}", text_of(words), example);
  }
  return {*first, *second};
}

std::vector<std::string> parse_names(Words words) {
  const auto parts = split(words, ",");
  if (parts.size() < 2 || parts.size() > 3)
    fail<UsageError>("\"{}\" is not two or three names, like x,y,z", text_of(words));
  return {parts.begin(), parts.end()};
}

Vector parse_vector(Words words) {
  const auto parts = split(words, ",");
  if (parts.size() != 3) fail<UsageError>("\"{}\" is not three numbers, X,Y,Z", text_of(words));
  return {parse_number(parts[0]), parse_number(parts[1]), parse_number(parts[2])};
}

Slice parse_slice(Words words) {
  if (words.size() == 2) return {words[0], words[1]};
  const std::string text = text_of(words);
  const std::size_t equals = text.find('=');
  if (equals == std::string_view::npos || equals == 0) {
    fail<UsageError>("\"{}\" is neither NAME=VALUE nor NAME=A:B", text);
  }
  return {text.substr(0, equals), text.substr(equals + 1)};
}

Where parse_where(Words words) {
  if (words.size() > 1) return {words.front(), {words.begin() + 1, words.end()}};
  const auto [name, values] = parse_slice(words);
  Where where{name, {}};
  for (const std::string_view value : split(std::get<std::string>(values), ","))
    where.values.emplace_back(std::string(value));
  return where;
}

Bounds parse_box(Words words) {
  const auto parts = split(words, ",");
  if (parts.size() != 6)
    fail<UsageError>("\"{}\" is not six numbers, X0,Y0,Z0,X1,Y1,Z1", text_of(words));
  Bounds box;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    box.min[axis] = parse_number(parts[axis]);
    box.max[axis] = parse_number(parts[axis + 3]);
  }
  return box;
}

std::size_t parse_choice(std::string_view text, std::span<const char* const> names) {
  const auto found = std::ranges::find(names, text);
  if (found == names.end())
    fail<UsageError>("\"{}\" is not one of {}", text, fmt::join(names, ", "));
  return static_cast<std::size_t>(found - names.begin());
}

Range parse_range(Words words) {
  const auto parts = split(words, ":");
  if (parts.size() != 2) fail<UsageError>("\"{}\" is not two numbers, A:B", text_of(words));
  return {parse_number(parts[0]), parse_number(parts[1])};
}

Color parse_color(std::string_view text) {
  const auto color = engine::color_in(text);
  if (!color) fail<UsageError>("\"{}\" is not '#rrggbb', black or white", text);
  return *color;
}

std::optional<Color> parse_background(std::string_view text) {
  const auto color = engine::color_in(text);
  if (!color && text != "none") {
    fail<UsageError>("\"{}\" is not '#rrggbb', black, white or none", text);
  }
  return color;
}

}  // namespace lodestream::options
