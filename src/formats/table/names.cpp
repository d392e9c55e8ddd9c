#include "formats/table/names.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <utility>

#include "formats/table/numbers.hpp"
#include "formats/text.hpp"

namespace lodestream::formats {
namespace {

using Triple = std::array<std::string_view, 3>;

/// Spellings of x, y and z, as keys, with the surest first. A `*` stands for the letter.
constexpr std::array<std::string_view, 16> kAxisPatterns{
    "*",         "position*",       "*position", "pos*",   "*pos",   "centroid*",
    "*centroid", "center*",         "centre*",   "*coord", "coord*", "*coordinate",
    "*location", "locationcenter*", "points*",   "*c"};
constexpr std::array<std::string_view, 7> kHeights{"z",        "elevation", "elev", "height",
                                                   "altitude", "alt",       "h"};
constexpr std::array<std::string_view, 11> kPositionLists{
    "xyz",    "xy",     "position",    "positions", "pos",     "point",
    "points", "coords", "coordinates", "geometry",  "location"};
constexpr std::array<std::string_view, 5> kTimes{"time", "t", "positiont", "frame", "spotframe"};

struct MapAxes {
  std::string_view x, y;
  bool degrees;
};
constexpr std::array kMapAxes{MapAxes{"easting", "northing", false},
                              MapAxes{"east", "north", false},
                              MapAxes{"longitude", "latitude", true},
                              MapAxes{"lon", "lat", true},
                              MapAxes{"long", "lat", true},
                              MapAxes{"lng", "lat", true},
                              MapAxes{"decimallongitude", "decimallatitude", true}};

bool is_among(std::string_view word, std::span<const std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

std::string key_of(std::string_view name) {
  std::string key = lower_case(name);
  std::erase_if(key,
                [](char c) { return c == ' ' || c == '_' || c == '.' || c == '-' || c == ':'; });
  return key;
}

std::string axis_key(std::string_view pattern, char letter) {
  std::string key(pattern);
  std::ranges::replace(key, '*', letter);
  return key;
}

bool is_color(std::span<const Survey> channels, bool fractions_too) {
  return std::ranges::all_of(channels, [&](const Survey& channel) {
    return channel.texts == 0 && channel.min >= 0 &&
           (channel.fractions ? fractions_too && channel.max <= 1 : channel.max <= 255);
  });
}

bool is_normal(std::span<const Survey> parts) {
  return std::ranges::all_of(
      parts, [](const Survey& part) { return part.texts == 0 && part.min >= -1 && part.max <= 1; });
}

}  // namespace

Heading::Heading(std::string_view header) : name(header) {
  const std::size_t opening = header.find_last_of("([");
  if ((header.ends_with(')') || header.ends_with(']')) && opening != std::string_view::npos) {
    const std::string_view before = trimmed(header.substr(0, opening));
    const std::string_view inside =
        trimmed(header.substr(opening + 1, header.size() - opening - 2));
    // `log(count)` and `a[0]` are names.
    if (!before.empty() && (is_unit(inside) || (before.size() < opening && !parse_count(inside)))) {
      name = before;
      unit = inside;
    }
  } else if (const std::size_t cut = header.find_last_of("_ /"); cut != std::string_view::npos) {
    const std::string key = key_of(header.substr(0, cut));
    const bool has_role = is_among(key, kTimes) || is_among(key, kHeights) || key == "radius" ||
                          key == "x" || key == "y" || key == "easting" || key == "northing";
    if (has_role && is_unit(header.substr(cut + 1))) {
      name = trimmed(header.substr(0, cut));
      unit = header.substr(cut + 1);
    }
  }
}

std::optional<double> metres_in(std::string_view unit) {
  static constexpr std::array<std::pair<std::string_view, double>, 12> kLengths{{{"km", 1e3},
                                                                                 {"m", 1},
                                                                                 {"cm", 1e-2},
                                                                                 {"mm", 1e-3},
                                                                                 {"um", 1e-6},
                                                                                 {"\u00b5m", 1e-6},
                                                                                 {"\u03bcm", 1e-6},
                                                                                 {"micron", 1e-6},
                                                                                 {"microns", 1e-6},
                                                                                 {"nm", 1e-9},
                                                                                 {"ft", 0.3048},
                                                                                 {"feet", 0.3048}}};
  for (const auto& [name, metres] : kLengths) {
    if (name == unit) return metres;
  }
  return std::nullopt;
}

bool is_unit(std::string_view text) {
  static constexpr std::array<std::string_view, 15> kOthers{
      "s",  "sec", "ms",  "us",    "\u00b5s", "ns",  "min",   "h",
      "hr", "px",  "pix", "pixel", "pixels",  "deg", "\u00b0"};
  return metres_in(text) || is_among(text, kOthers);
}

Names::Names(std::span<const Column> columns) : columns_(columns) {
  for (const Column& column : columns) keys_.push_back(key_of(Heading(column.name).name));
}

Places Names::with_key(std::string_view key) const {
  Places places;
  for (std::size_t place = 0; place < keys_.size(); ++place) {
    if (keys_[place] == key) places.push_back(place);
  }
  return places;
}

std::optional<std::size_t> Names::find(std::string_view wanted) const {
  const auto first_where = [&](const auto& matches) -> std::optional<std::size_t> {
    const auto column = std::ranges::find_if(columns_, matches, &Column::name);
    if (column == columns_.end()) return std::nullopt;
    return column - columns_.begin();
  };
  if (wanted.empty()) return std::nullopt;
  if (const auto number = parse_count(wanted); number && *number - 1 < columns_.size()) {
    return *number - 1;
  }
  if (const auto exact = first_where([&](const std::string& name) { return name == wanted; })) {
    return exact;
  }
  const std::string lower = lower_case(wanted);
  return first_where([&](const std::string& name) {
    return lower_case(name) == lower || lower_case(Heading(name).name) == lower;
  });
}

Places Names::find_list(std::string_view wanted) const {
  Places places;
  for (std::size_t place = 0; place < columns_.size(); ++place) {
    const std::string& list = columns_[place].list;
    if (!list.empty() && lower_case(list) == lower_case(wanted)) places.push_back(place);
  }
  return places;
}

Names::Position Names::position() const {
  // A name that two columns have could mean either.
  const auto unless_doubled = [](const Places& x, const Places& y, const Places& z, bool degrees) {
    if (x.size() > 1 || y.size() > 1 || z.size() > 1) return Position{};
    return Position{z.empty() ? Places{x[0], y[0]} : Places{x[0], y[0], z[0]}, degrees};
  };
  const auto height = [&](std::size_t spellings) {
    Places z;
    for (const std::string_view key : std::span(kHeights).first(spellings)) {
      if (z.empty()) z = with_key(key);
    }
    return z;
  };
  for (const std::string_view pattern : kAxisPatterns) {
    const Places x = with_key(axis_key(pattern, 'x'));
    const Places y = with_key(axis_key(pattern, 'y'));
    if (x.empty() || y.empty()) continue;
    const Places z = with_key(axis_key(pattern, 'z'));
    // Beside a plain x and y, "height" is as likely that of a box.
    return unless_doubled(x, y, z.empty() ? height(3) : z, false);
  }
  for (const std::string_view name : kPositionLists) {
    Places items = find_list(name);
    if (items.size() == 2 || items.size() == 3) return {std::move(items)};
  }
  if (const Places x = with_key("points0"), y = with_key("points1"); !x.empty() && !y.empty()) {
    return unless_doubled(x, y, with_key("points2"), false);  // ParaView
  }
  for (const MapAxes& axes : kMapAxes) {
    const Places x = with_key(axes.x);
    const Places y = with_key(axes.y);
    if (!x.empty() && !y.empty())
      return unless_doubled(x, y, height(kHeights.size()), axes.degrees);
  }
  return {};
}

Places Names::color() const {
  static constexpr std::array kSpellings{Triple{"red", "green", "blue"},
                                         Triple{"r", "g", "b"},
                                         Triple{"diffusered", "diffusegreen", "diffuseblue"},
                                         Triple{"rf", "gf", "bf"},
                                         Triple{"colorr", "colorg", "colorb"},
                                         Triple{"rgb0", "rgb1", "rgb2"},
                                         Triple{"rgba0", "rgba1", "rgba2"},
                                         Triple{"color0", "color1", "color2"},
                                         Triple{"colors0", "colors1", "colors2"}};
  for (const Triple& keys : kSpellings) {
    Places places;
    for (const std::string_view key : keys) {
      if (const Places found = with_key(key); !found.empty()) places.push_back(found.front());
    }
    if (places.size() == 3) return places;
  }
  return {};
}

std::optional<std::size_t> Names::time(const Places& taken) const {
  for (const std::string_view key : kTimes) {
    for (const std::size_t place : with_key(key)) {
      if (std::ranges::find(taken, place) == taken.end()) return place;
    }
  }
  return std::nullopt;
}

bool Names::is_time(std::size_t place) const {
  return is_among(keys_[place], kTimes);
}

std::string Names::listing() const {
  constexpr std::size_t kMostShown = 24;
  if (std::ranges::all_of(columns_, &std::string::empty, &Column::name)) {
    return fmt::format("1 to {}, with no names", columns_.size());
  }
  std::vector<std::string> shown;
  for (const Column& column : columns_.first(std::min(kMostShown, columns_.size()))) {
    shown.push_back(column.name.empty() ? fmt::to_string(shown.size() + 1) : excerpt(column.name));
  }
  if (columns_.size() > kMostShown) {
    shown.back() += fmt::format(" and {} more", columns_.size() - kMostShown);
  }
  return fmt::format("{}", fmt::join(shown, ", "));
}

bool is_position_list(std::string_view name) {
  return is_among(lower_case(name), kPositionLists);
}

void guess_names(std::span<Column> columns, std::span<const Survey> surveys, Table::Order order) {
  const auto name_from = [&](std::size_t place, const Triple& names) {
    for (const std::string_view name : names) {
      if (place < columns.size()) columns[place++].name = name;
    }
  };
  while (!surveys.empty() && surveys.back().numbers + surveys.back().texts == 0) {
    surveys = surveys.first(surveys.size() - 1);
  }
  const std::size_t count = surveys.size();
  const auto axes = surveys.first(std::min<std::size_t>(count, 3));
  const auto is_text = [](const Survey& column) { return column.texts > column.numbers; };
  if (count < 2 || std::ranges::any_of(axes, is_text)) return;

  const bool ordered = order != Table::Order::any;
  const auto color_at = [&](std::size_t place, bool fractions_too) {
    return place + 3 <= count && is_color(surveys.subspan(place, 3), fractions_too);
  };
  const auto normal_at = [&](std::size_t place) {
    return place + 3 <= count && is_normal(surveys.subspan(place, 3));
  };
  std::optional<std::size_t> color;
  if (count == 7 && color_at(4, false) && (order == Table::Order::pts || !color_at(3, false))) {
    color = 4;
  } else if (count == 9 && normal_at(3) && color_at(6, !color_at(3, true))) {
    color = 6;
  } else if (color_at(3, true) &&
             (count == 6 || (count == 9 && normal_at(6)) || (count > 6 && ordered))) {
    color = 3;
  }
  // Tables of tracks start with counters, such as the frame; clouds with measurements.
  const bool cloud =
      (color || (count == 6 && normal_at(3))) && axes[0].fractions && axes[1].fractions;
  if (!ordered && count > 3 && !cloud) return;

  name_from(0, {"x", "y", count > 2 ? "z" : ""});
  if (color) name_from(*color, {"red", "green", "blue"});
  if (color == 4 || (order == Table::Order::pts && count == 4)) columns[3].name = "intensity";
}

}  // namespace lodestream::formats
