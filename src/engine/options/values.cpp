#include "engine/options/values.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>
#include <limits>
#include <vector>

#include "base/fail.hpp"
#include "base/numbers.hpp"

namespace lodestream::engine {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

// The standard classes of LAS 1.4. The meanings of 8 and 12 differ between versions.
constexpr std::array<std::string_view, 19> kLasClasses = {"never classified",
                                                          "unclassified",
                                                          "ground",
                                                          "low vegetation",
                                                          "medium vegetation",
                                                          "high vegetation",
                                                          "building",
                                                          "low noise",
                                                          "",
                                                          "water",
                                                          "rail",
                                                          "road",
                                                          "",
                                                          "guard wire",
                                                          "conductor",
                                                          "tower",
                                                          "connector",
                                                          "bridge deck",
                                                          "high noise"};

Window window_of_label(const std::string& label, std::string_view name,
                       std::span<const std::string> labels) {
  auto found = std::ranges::find(labels, label);
  if (found == labels.end()) {
    found =
        std::ranges::find_if(labels, [&](const auto& known) { return same_name(known, label); });
  }
  if (found == labels.end()) {
    constexpr std::size_t kListed = 12;
    fail("{} is never \"{}\"; choose from {}{}", name, label,
         fmt::join(labels.first(std::min(labels.size(), kListed)), ", "),
         labels.size() > kListed ? fmt::format(" and {} more", labels.size() - kListed) : "");
  }
  const auto index = static_cast<double>(found - labels.begin());
  return {index, index, true};
}

Window window_of_text(std::string_view text, std::string_view name) {
  const auto number = [&](std::string_view part) {
    const auto parsed = number_in<double>(part);
    if (!parsed)
      fail<UsageError>("{}: \"{}\" is neither a number nor a range like 2:5", name, text);
    return *parsed;
  };
  if (!text.empty() && same_name(name, "classification")) {
    const auto* known =
        std::ranges::find_if(kLasClasses, [&](auto label) { return same_name(label, text); });
    const auto index = static_cast<double>(known - kLasClasses.begin());
    if (known != kLasClasses.end()) return {index, index, true};
    if (std::isalpha(static_cast<unsigned char>(text.front())) != 0) {
      std::vector<std::string_view> classes(kLasClasses.begin(), kLasClasses.end());
      std::erase(classes, "");
      fail<UsageError>("{}: \"{}\" is neither a number nor one of {}", name, text,
                       fmt::join(classes, ", "));
    }
  }
  const std::size_t colon = text.find(':');
  if (colon == std::string_view::npos) return {number(text), number(text), true};
  return {colon == 0 ? -kInfinity : number(text.substr(0, colon)),
          colon + 1 == text.size() ? kInfinity : number(text.substr(colon + 1))};
}

}  // namespace

Window window_of(const Value& value, std::string_view name, std::span<const std::string> labels) {
  Window window;
  if (const auto* number = std::get_if<double>(&value)) {
    window = {*number, *number, true};
  } else if (const auto* range = std::get_if<Range>(&value)) {
    window = {(*range)[0], (*range)[1]};
  } else if (const auto& text = std::get<std::string>(value); labels.empty() || text == ":") {
    window = window_of_text(text, name);
  } else {
    window = window_of_label(text, name, labels);
  }
  if (!(window.low <= window.high)) {
    fail<UsageError>("{}: a range is two numbers, of which the lower comes first", name);
  }
  return window;
}

std::string_view las_class_name(double number) {
  const bool is_standard = number >= 0 && number < double{kLasClasses.size()};
  return is_standard ? kLasClasses[static_cast<std::size_t>(number)] : "";
}

bool same_name(std::string_view a, std::string_view b) {
  const auto lower = [](unsigned char c) { return std::tolower(c); };
  return std::ranges::equal(a, b, {}, lower, lower);
}

}  // namespace lodestream::engine
