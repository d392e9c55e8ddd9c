#include "cli/values.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>
#include <vector>

#include "base/fail.hpp"

namespace lodestream::cli {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

std::vector<std::string_view> split(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> parts;
  for (std::size_t start = 0; start <= text.size();) {
    const std::size_t end = std::min(text.find_first_of(separators, start), text.size());
    parts.push_back(text.substr(start, end - start));
    start = end + 1;
  }
  return parts;
}

template <class T, class... Base>
std::optional<T> whole_text_as(std::string_view text, Base... base) {
  while (text.starts_with(' ') || text.starts_with('+')) text.remove_prefix(1);
  while (text.ends_with(' ')) text.remove_suffix(1);
  T value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, base...);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

}  // namespace

double parse_number(std::string_view text) {
  const auto number = whole_text_as<double>(text);
  if (!number || std::isnan(*number)) fail<UsageError>("\"{}\" is not a number", text);
  return *number;
}

std::uint64_t parse_count(std::string_view text, std::uint64_t most) {
  const auto count = whole_text_as<std::uint64_t>(text);
  if (!count || *count > most) {
    fail<UsageError>("\"{}\" is not a whole number from 0 to {}", text, most);
  }
  return *count;
}

std::array<std::size_t, 2> parse_pair(std::string_view text, std::string_view example) {
  const auto parts = split(text, example.find(':') != std::string_view::npos ? ":" : "xX");
  const auto first = whole_text_as<std::uint32_t>(parts.front());
  const auto second = whole_text_as<std::uint32_t>(parts.back());
  if (parts.size() != 2 || !first || !second) {
    fail<UsageError>("\"{}\" is not two whole numbers like {}", text, example);
  }
  return {*first, *second};
}

Where parse_where(std::string_view text) {
  const std::size_t equals = text.rfind('=');
  if (equals == std::string_view::npos || equals == 0) {
    fail<UsageError>("\"{}\" is neither NAME=V,V nor NAME=A:B", text);
  }
  Where where{std::string(text.substr(0, equals)), {}};
  for (const std::string_view range : split(text.substr(equals + 1), ",")) {
    const auto ends = split(range, ":");
    if (ends.size() != 2) {
      where.ranges.push_back({parse_number(range), parse_number(range)});
    } else {
      where.ranges.push_back({ends[0].empty() ? -kInfinity : parse_number(ends[0]),
                              ends[1].empty() ? kInfinity : parse_number(ends[1])});
    }
  }
  return where;
}

Bounds parse_box(std::string_view text) {
  const auto parts = split(text, ",");
  if (parts.size() != 6) fail<UsageError>("\"{}\" is not six numbers, X0,Y0,Z0,X1,Y1,Z1", text);
  Bounds box;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    box.min[axis] = parse_number(parts[axis]);
    box.max[axis] = parse_number(parts[axis + 3]);
  }
  return box;
}

Axis parse_axis(std::string_view text) {
  const auto* found = std::ranges::find(kAxisNames, text);
  if (found == kAxisNames.end()) fail<UsageError>("\"{}\" is not x, y, z, -x, -y or -z", text);
  return static_cast<Axis>(found - kAxisNames.begin());
}

std::optional<std::array<std::uint8_t, 3>> parse_color(std::string_view text) {
  if (text == "none") return std::nullopt;
  std::string_view digits = text == "black" ? "000000" : text == "white" ? "ffffff" : text;
  if (digits.starts_with('#')) digits.remove_prefix(1);
  const auto color = whole_text_as<std::uint32_t>(digits, 16);
  if (digits.size() != 6 || !color) {
    fail<UsageError>("\"{}\" is not '#rrggbb', black, white or none", text);
  }
  return std::array{static_cast<std::uint8_t>(*color >> 16), static_cast<std::uint8_t>(*color >> 8),
                    static_cast<std::uint8_t>(*color)};
}

}  // namespace lodestream::cli
