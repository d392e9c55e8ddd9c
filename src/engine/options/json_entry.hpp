#pragma once

#include <fmt/ranges.h>

#include <algorithm>
#include <limits>
#include <nlohmann/json.hpp>
#include <span>

#include "base/fail.hpp"
#include "engine/options/options.hpp"
#include "formats/text.hpp"

namespace lodestream::engine {

using Json = nlohmann::ordered_json;
using Names = std::span<const char* const>;

/// A value of a JSON file, which knows where it is and so can say what is wrong with it.
struct Entry {
  const Json& json;
  std::string place;

  [[noreturn]] void refuse(std::string_view wanted) const { fail("{} must be {}", place, wanted); }

  void require_keys(Names known) const {
    if (!json.is_object())
      refuse(fmt::format("an object, with keys of {}", fmt::join(known, ", ")));
    for (const auto& [key, value] : json.items()) {
      if (std::ranges::find(known, key) != known.end()) continue;
      fail("{}: \"{}\" is unknown; the keys are {}", place, formats::excerpt(key),
           fmt::join(known, ", "));
    }
  }

  [[nodiscard]] std::optional<Entry> find(const std::string& key) const {
    if (!json.contains(key) || json[key].is_null()) return std::nullopt;
    return Entry{json[key], fmt::format("{}: \"{}\"", place, formats::excerpt(key))};
  }

  /// Those of a list, or else itself.
  [[nodiscard]] std::vector<Entry> parts() const {
    if (!json.is_array()) return {*this};
    std::vector<Entry> parts;
    for (const Json& part : json) parts.push_back({part, place});
    return parts;
  }

  [[nodiscard]] double number() const {
    if (!json.is_number()) refuse("a number");
    return json.get<double>();
  }

  template <std::size_t kCount>
  [[nodiscard]] std::array<double, kCount> numbers(std::string_view wanted) const {
    if (!json.is_array() || json.size() != kCount || !std::ranges::all_of(json, &Json::is_number)) {
      refuse(wanted);
    }
    return json.get<std::array<double, kCount>>();
  }

  [[nodiscard]] Vector vector() const { return numbers<3>("three numbers, [x, y, z]"); }
  [[nodiscard]] Vector factors() const {
    if (json.is_number()) return {number(), number(), number()};
    return numbers<3>("a number, or three: [x, y, z]");
  }

  [[nodiscard]] std::optional<double> pixels() const {
    if (json == "auto") return std::nullopt;
    if (!json.is_number()) refuse(R"(a number of pixels, or "auto")");
    return number();
  }

  [[nodiscard]] std::string text() const {
    if (!json.is_string() || !formats::is_utf8(json.get<std::string>())) refuse("text, in quotes");
    return json.get<std::string>();
  }

  [[nodiscard]] std::string column() const {
    if (json.is_number_unsigned()) return json.dump();
    if (!json.is_string()) refuse("given by the name of a column, or its number from 1");
    return text();
  }

  [[nodiscard]] std::vector<std::string> columns() const {
    std::vector<std::string> names;
    for (const Entry& part : parts()) names.push_back(part.column());
    return names;
  }

  [[nodiscard]] std::size_t choice(Names names) const {
    const auto found = std::ranges::find(names, json.is_string() ? text() : "");
    if (found == names.end()) refuse(fmt::format("one of {}", fmt::join(names, ", ")));
    return static_cast<std::size_t>(found - names.begin());
  }

  [[nodiscard]] Color color(std::string_view wanted) const {
    const auto color = color_in(json.is_string() ? text() : "");
    if (!color) refuse(wanted);
    return *color;
  }

  /// JSON has no infinity, so an open end of a range is null.
  [[nodiscard]] Value value() const {
    constexpr double kInfinity = std::numeric_limits<double>::infinity();
    if (json.is_number()) return number();
    if (json.is_string()) return text();
    const auto is_end = [](const Json& end) { return end.is_number() || end.is_null(); };
    if (!json.is_array() || json.size() != 2 || !std::ranges::all_of(json, is_end)) {
      refuse(R"(a number, a label or a range such as "2:5")");
    }
    return Range{json[0].is_null() ? -kInfinity : json[0].get<double>(),
                 json[1].is_null() ? kInfinity : json[1].get<double>()};
  }

  [[nodiscard]] std::vector<std::pair<std::string, Entry>> named(std::string_view example) const {
    if (!json.is_object()) refuse(fmt::format("like {}", example));
    std::vector<std::pair<std::string, Entry>> entries;
    for (const auto& [key, value] : json.items()) {
      entries.emplace_back(key,
                           Entry{value, fmt::format("{}: \"{}\"", place, formats::excerpt(key))});
    }
    return entries;
  }
};

}  // namespace lodestream::engine
