#include "engine/options/options.hpp"

#include <algorithm>
#include <cmath>

#include "base/fail.hpp"
#include "base/numbers.hpp"
#include "engine/styling/placing.hpp"
#include "scene/camera.hpp"

namespace lodestream::engine {
namespace {

constexpr int kLongestSide = 16384;
constexpr int kMostSupersample = 8;
constexpr double kWidestPoint = 256;
constexpr unsigned kMostThreads = 1024;

// Keeps the first rule that is broken.
struct Rules {
  void require(bool holds, const char* key, std::string_view rule) {
    if (!holds && !fault) fault = {key, std::string(rule)};
  }
  std::optional<Fault> fault;
};

// For `LayerOptions` and `ViewOptions`, which have these under the same names.
template <class Options>
void check_look(const Options& look, Rules& rules) {
  const auto within = [](std::optional<double> value, double low, double high) {
    return !value || (*value >= low && *value <= high);
  };
  constexpr double kAboveZero = std::numeric_limits<double>::min();
  const auto [low, high] = look.color_range.value_or(Range{0, 1});
  rules.require(
      !look.color || (look.color_by.empty() && look.colormap.empty() && !look.color_range), "color",
      "is one solid colour, and goes with no attribute, colormap or range");
  if (!look.colormap.empty() && !Colormap::is_known(look.colormap)) {
    rules.require(false, "colormap",
                  fmt::format("has no \"{}\"; choose from {}", look.colormap, Colormap::names()));
  }
  rules.require(low < high && std::isnormal(high - low), "color_range",
                "must be two finite numbers, the lower first");
  rules.require(within(look.point_size, 1, kWidestPoint), "point_size",
                "must be auto, or from 1 to 256 pixels");
  rules.require(within(look.line_width, kAboveZero, kWidestPoint), "line_width",
                "must be auto, or above 0 and up to 256 pixels");
  rules.require(look.level.value_or(1) >= 1, "level", "counts from 1, the coarsest");
  rules.require(within(look.opacity, 0, 1), "opacity", "must be from 0 to 1");
  rules.require(within(look.absorption, 0, 1e9), "absorption", "must be from 0 to 1e9");
  rules.require(within(look.exposure, kAboveZero, 1e9), "exposure",
                "must be above 0, and 1e9 at most");
}

}  // namespace

std::optional<Color> color_in(std::string_view text) {
  std::string_view digits = text == "black" ? "000000" : text == "white" ? "ffffff" : text;
  if (digits.starts_with('#')) digits.remove_prefix(1);
  const auto color = number_in<std::uint32_t>(digits, 16);
  if (digits.size() != 6 || !color) return std::nullopt;
  return Color{static_cast<std::uint8_t>(*color >> 16), static_cast<std::uint8_t>(*color >> 8),
               static_cast<std::uint8_t>(*color)};
}

std::optional<Fault> fault_of(const LayerOptions& layer) {
  Rules rules;
  if (const char* fault = fault_of(layer.transform)) rules.require(false, "transform", fault);
  check_look(layer, rules);
  return rules.fault;
}

std::optional<Fault> fault_of(const ViewOptions& options) {
  Rules rules;
  const int longer = std::max(options.width, options.height);
  rules.require(std::min(options.width, options.height) >= 1 && longer <= kLongestSide, "size",
                "must be from 1 to 16384 pixels each way");
  rules.require(options.supersample >= 1 && options.supersample <= kMostSupersample &&
                    longer <= kLongestSide / options.supersample,
                "supersample", "must be from 1 to 8, and times --size at most 16384 each way");
  rules.require(options.detail > 0 && std::isfinite(options.detail), "detail", "must be above 0");
  rules.require(options.trail.value_or(0) >= 0, "trail", "must be 0 or more");
  rules.require(options.threads <= kMostThreads, "threads", "must be 1024 at most");
  rules.require(!options.clip || !Box{to_glm(options.clip->min), to_glm(options.clip->max)}.empty(),
                "clip", "takes the lower corner first: X0,Y0,Z0,X1,Y1,Z1");
  rules.require(options.axes.size() != 1 && options.axes.size() <= 3, "axes",
                "takes two or three dimensions");
  check_look(options, rules);
  return rules.fault;
}

void check(const ViewOptions& options) {
  if (auto fault = fault_of(options)) {
    std::ranges::replace(fault->key, '_', '-');
    fail<UsageError>("--{} {}", fault->key, fault->rule);
  }
  for (std::size_t i = 0; i < options.layers.size(); ++i) {
    if (const auto fault = fault_of(options.layers[i])) {
      fail<UsageError>("layer {}: {} {}", i + 1, fault->key, fault->rule);
    }
  }
}

ViewOptions with_own(ViewOptions options, const LayerOptions& own) {
  options.layers.clear();
  if (own.color || !own.color_by.empty()) {
    options.color_by = own.color_by;
    options.color_range.reset();  // it was meant for something else
  }
  if (own.color || !own.color_by.empty() || !own.colormap.empty()) options.color = own.color;
  if (own.color || !own.colormap.empty()) options.colormap = own.colormap;
  if (own.color_range) options.color_range = own.color_range;
  if (own.point_size) options.point_size = own.point_size;
  if (own.line_width) options.line_width = own.line_width;
  if (own.level) options.level = own.level;
  if (own.blend) options.blend = own.blend;
  options.opacity = own.opacity.value_or(options.opacity);
  options.exposure = own.exposure.value_or(options.exposure);
  options.absorption = own.absorption.value_or(options.absorption);
  if (own.lighting) {
    options.lighting = *own.lighting;
    options.eye_dome_lighting = own.lighting != Lighting::none;
  }
  options.where.insert(options.where.end(), own.where.begin(), own.where.end());
  return options;
}

}  // namespace lodestream::engine
