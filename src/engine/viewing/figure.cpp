#include "engine/viewing/figure.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "engine/styling/units.hpp"
#include "formats/table/names.hpp"

namespace lodestream::engine {
namespace {

// Shares of the picture's width: the most that a new scale bar takes, and what an old one may.
constexpr double kNewBar = 0.2;
constexpr double kShortestBar = 0.06;
constexpr double kLongestBar = 0.3;

// A camera keeps its target only in its near plane, which lies at a fixed share of the way there.
double distance_to_target(const Camera& camera) {
  return camera.near_plane / Camera::looking({0, 0, 1}, {0, 0, 0}, {0, 1, 0}, 1, 1, 1).near_plane;
}

// The same for all values, so that a playing number keeps its width.
int decimals_of(const Dimension& dimension) {
  const double length = dimension.range.high - dimension.range.low;
  const double parts = dimension.steps.empty() ? 300 : 100.0 * double(dimension.steps.size());
  const int most = length > 0 ? std::clamp<int>(std::ceil(-std::log10(length / parts)), 0, 15) : 6;
  for (int decimals = 0; decimals < most && !dimension.steps.empty(); ++decimals) {
    const double last_place = std::pow(10.0, -decimals);
    const auto is_exact = [&](double step) {
      return std::abs(std::remainder(step, last_place)) <= dimension.rounding();
    };
    if (std::ranges::all_of(dimension.steps, is_exact)) return decimals;
  }
  return most;
}

std::string with_unit(const std::string& number, const std::string& unit) {
  return unit.empty() ? number : number + " " + unit;
}

}  // namespace

Figure::Figure(const Dimensions& dimensions, const Layout& layout, const Styling& styling,
               const ViewOptions& options, Monitor& monitor)
    : dimensions_(dimensions),
      layout_(layout),
      styling_(styling),
      options_(options),
      overlay_(options.width, options.height, options.background) {
  bool has_slices = false;
  for (std::size_t i = 0; i < dimensions.all().size(); ++i) {
    decimals_.push_back(decimals_of(dimensions[i]));
    has_slices = has_slices || !layout.displays(i);
  }
  if (options.scale_bar) choose_unit(monitor);
  if (options.time_stamp && !has_slices) {
    monitor.warn("there is no time stamp, since the scene has no dimension to slice or play");
  }
  if (options.color_bar && styling.color_keys.empty()) {
    monitor.warn("there is no colour bar, since no colormap is in use; pass --color-by");
  } else if (options.color_bar && !overlay_.has_room_for(styling.color_keys)) {
    monitor.warn("the picture has no room for every colour bar; pass a larger --size");
  }
}

void Figure::choose_unit(Monitor& monitor) {
  std::string known;
  for (const auto& style : styling_.layers) {
    if (known.empty()) known = world_unit(style->layer->schema());
  }
  if (known.empty() && !styling_.feeds.empty()) known = dimensions_[0].unit;
  // The bar lies across the picture, where a flat view may have any dimension.
  const int across = layout_.up.x == 0 ? 0 : 1;
  if (const Dimension& dimension = dimensions_[*layout_.axes[across]];
      layout_.flat && !dimension.position_axis) {
    known = dimension.unit;
    world_per_unit_ = std::abs(layout_.stretch[across]);
  }
  const std::string& named = *options_.scale_bar;
  unit_ = unit_symbol(named.empty() ? known : named);
  if (const auto from = formats::metres_in(known), to = formats::metres_in(named); from && to) {
    world_per_unit_ *= *to / *from;
  }
  if (unit_.empty()) monitor.warn("the data does not give its unit; name it, as in --scale-bar m");
}

double Figure::pixels_per_unit(const Camera& camera) const {
  return world_per_unit_ * camera.focal_length() /
         (camera.orthographic() ? 1 : distance_to_target(camera));
}

void Figure::follow(const Camera& camera) {
  const double across = camera.width / pixels_per_unit(camera);
  if (length_ >= kShortestBar * across && length_ <= kLongestBar * across) return;
  length_ = output::round_below(kNewBar * across);
}

std::string Figure::stamp(std::size_t index, const Window& window) const {
  const Dimension& dimension = dimensions_[index];
  const auto text_of = [&](double value) {
    if (!dimension.steps.empty()) value = dimension.steps[dimension.step_near(value)];
    return dimension.labels.empty() ? output::figure_number(value, decimals_[index])
                                    : dimension.labels[static_cast<std::size_t>(value)];
  };
  // A range shows the steps inside it, which the nearest to its ends need not be.
  Window shown = window;
  if (!window.at_value) {
    const auto& steps = dimension.steps;
    const auto first = std::ranges::lower_bound(steps, window.low - dimension.rounding());
    const auto end = std::ranges::upper_bound(steps, window.high + dimension.rounding());
    if (!steps.empty() && first >= end) return dimension.name + ": no step";
    shown.low = steps.empty() ? std::max(window.low, dimension.range.low) : *first;
    shown.high = steps.empty() ? std::min(window.high, dimension.range.high) : end[-1];
  }
  std::string text = text_of(shown.low);
  if (const std::string last = text_of(shown.high); last != text) text += " \u2013 " + last;
  if (!dimension.labels.empty()) return fmt::format("{}: {}", dimension.name, text);
  const std::string unit =
      dimension.position_axis && !styling_.layers.empty()
          ? coordinate_unit(styling_.layers.front()->layer->schema(), *dimension.position_axis)
          : dimension.unit;
  return fmt::format("{} = {}", dimension.name, with_unit(text, unit_symbol(unit)));
}

void Figure::draw(const Camera& camera, const Position& position, std::span<std::uint8_t> pixels) {
  if (options_.color_bar) overlay_.draw_keys(styling_.color_keys, pixels);
  if (options_.scale_bar) {
    follow(camera);
    const bool kilometres = options_.scale_bar->empty() && unit_ == "m" && length_ >= 1000;
    const std::string number = fmt::format("{:.6g}", kilometres ? length_ / 1000 : length_);
    overlay_.draw_scale_bar(length_ * pixels_per_unit(camera),
                            with_unit(number, kilometres ? "km" : unit_), pixels);
  }
  std::vector<std::string> lines;
  for (std::size_t i = 0; options_.time_stamp && i < position.size(); ++i) {
    const Window& window = position[i];
    const Dimension& dimension = dimensions_[i];
    const bool whole = !window.at_value && window.low <= dimension.range.low &&
                       window.high >= dimension.range.high;
    if (layout_.displays(i) || (whole && dimension.position_axis)) continue;
    lines.push_back(stamp(i, window));
  }
  overlay_.draw_stamp(lines, pixels);
}

}  // namespace lodestream::engine
