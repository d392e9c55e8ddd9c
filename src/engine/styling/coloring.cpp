#include "engine/styling/coloring.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <set>

#include "base/fail.hpp"
#include "base/natural_order.hpp"
#include "engine/options/values.hpp"
#include "engine/styling/channels.hpp"
#include "engine/styling/overview.hpp"
#include "engine/styling/units.hpp"
#include "formats/text.hpp"
#include "scene/line_record.hpp"

namespace lodestream::engine {
namespace {

using stream::StyledLayer;

bool is_position(const StyledLayer& style) {
  return style.channel.field == &style.layer->schema().position();
}

// Of merged files, those without colours take the colormap's.
bool uses_colormap(const StyledLayer& style) {
  const auto& colors = style.colormap.colors;
  const auto& depths = style.layer->manifest().color_depths;
  return std::ranges::count(colors, colors[0]) < std::ssize(colors) &&
         (!style.own_colors || std::ranges::count(depths, 0) > 0);
}

// What the colours stand for, by a name that is the same in every layer.
std::string subject_of(const StyledLayer& style) {
  const stream::Channel& channel = style.channel;
  if (is_position(style)) {
    const bool reversed = channel.scale * style.layer->schema().scale[channel.component] < 0;
    return kAxisNames[channel.component + (reversed ? 3 : 0)];
  }
  const Field& field = *channel.field;
  return field.components == 1 ? field.name : fmt::format("{}[{}]", field.name, channel.component);
}

// Each layer has numbered its own labels.
void match_labels(std::span<StyledLayer* const> group) {
  std::map<std::string_view, std::size_t> numbers;
  for (StyledLayer* style : group) {
    if (!style->channel.field->categorical || !style->colormap.categorical) continue;
    const auto& labels = style->layer->labels(*style->channel.field);
    const auto palette = style->colormap.colors;
    for (std::size_t i = 0; i < std::min(labels.size(), palette.size()); ++i) {
      const std::size_t number = numbers.try_emplace(labels[i], numbers.size()).first->second;
      style->colormap.colors[i] = palette[number % palette.size()];
    }
  }
}

// Those that the sample and the coarse levels show, which a very rare one may escape.
std::set<double> categories_shown(const StyledLayer& style) {
  constexpr std::size_t kNodesToSearch = 32;
  const store::Layer& layer = *style.layer;
  std::set<double> found;
  if (style.channel.field->categorical && style.filters.empty() && !style.clip) {
    for (std::size_t i = 0; i < layer.labels(*style.channel.field).size(); ++i) found.insert(i);
    return found;
  }
  std::vector<std::uint32_t> slices(layer.manifest().slice_count);
  std::iota(slices.begin(), slices.end(), 0);
  std::vector<store::Node> nodes = few_nodes(style, slices, kNodesToSearch);
  nodes.push_back(layer.sample());
  // The tips of lines are at the start of no segment.
  std::vector channels = {style.channel};
  if (const Field* end = layer.schema().find(field_names::at_end(style.channel.field->name))) {
    channels.push_back(stream::Channel::of(layer.schema(), *end, style.channel.component));
  }
  stream::ValueReader reader;
  for (const store::Node& node : nodes) {
    for (const stream::Channel& channel : channels) {
      const std::vector<double> values = reader.user_values(layer, node, channel);
      for (const std::uint32_t i : style.shown(node, reader)) {
        if (std::isfinite(values[i])) found.insert(std::floor(values[i] + 0.5));
      }
    }
  }
  return found;
}

std::string label_of(const StyledLayer& style, double value) {
  const Field& field = *style.channel.field;
  const auto among = [&](const auto& names) { return value >= 0 && value < double(names.size()); };
  if (field.categorical && among(style.layer->labels(field))) {
    return style.layer->labels(field)[static_cast<std::size_t>(value)];
  }
  const bool is_class =
      style.layer->manifest().header_format == "las" && same_name(field.name, "classification");
  if (is_class && !las_class_name(value).empty()) return std::string(las_class_name(value));
  return fmt::format("{}", value);
}

std::string title_of(const StyledLayer& style, const ViewOptions& options) {
  const store::LayerManifest& layer = style.layer->manifest();
  std::string name = subject_of(style);
  std::string unit = style.channel.field->unit;
  if (is_position(style)) {
    name = find_channel(layer, options.color_by) ? options.color_by : "height";
    unit = coordinate_unit(layer.schema, static_cast<int>(style.channel.component));
  }
  return unit.empty() ? name : fmt::format("{} ({})", name, unit_symbol(unit));
}

output::ColorKey key_of(const StyledLayer& style, const ViewOptions& options) {
  output::ColorKey key{.title = title_of(style, options)};
  if (!style.colormap.categorical && !style.channel.field->categorical) {
    key.ramp.assign(style.colormap.colors.begin(), style.colormap.colors.end());
    key.range = {style.range.low, style.range.high};
    return key;
  }
  const stream::ColorScale color_of(style.colormap, style.range);
  for (const double value : categories_shown(style)) {
    key.swatches.push_back({label_of(style, value), color_of(value)});
  }
  if (style.channel.field->categorical) {
    std::ranges::sort(key.swatches, natural_less, &output::Swatch::label);
  }
  return key;
}

// Adds `other` to `key` unless they contradict each other.
bool absorb(output::ColorKey& key, const output::ColorKey& other) {
  if (!same_name(key.title, other.title) || key.ramp != other.ramp || key.range != other.range) {
    return false;
  }
  std::map<std::string, std::uint32_t> known;
  for (const auto& [label, color] : key.swatches) known.emplace(label, color);
  std::vector<output::Swatch> more;
  for (const output::Swatch& swatch : other.swatches) {
    const auto [entry, is_new] = known.emplace(swatch.label, swatch.color);
    if (entry->second != swatch.color) return false;
    if (is_new) more.push_back(swatch);
  }
  key.swatches.insert(key.swatches.end(), more.begin(), more.end());
  return true;
}

}  // namespace

bool asks_for_own_colors(const ViewOptions& options) {
  return options.color_by == "rgb" || options.color_by == "RGB" ||
         options.color_by == field_names::kColor;
}

void set_solid_color(StyledLayer& style, const Color& color) {
  style.own_colors = false;
  style.channel = height_channel(style.layer->manifest());  // it is never NaN, which would be grey
  style.colormap = {};
  style.colormap.colors.fill(color[0] | color[1] << 8 | color[2] << 16);
}

void choose_colors(StyledLayer& style, const ViewOptions& options, Monitor& monitor) {
  const store::LayerManifest& layer = style.layer->manifest();
  const bool has_colors =
      std::ranges::any_of(layer.color_depths, [](int bits) { return bits > 0; });
  const auto named = find_channel(layer, options.color_by);
  const bool wants_map =
      named || (options.color_by.empty() && (!options.colormap.empty() || options.color_range));
  style.own_colors = has_colors && !wants_map;
  style.channel = named.value_or(height_channel(layer));
  if (options.color) return set_solid_color(style, *options.color);
  const auto up = static_cast<int>(style.channel.component);
  if (!named &&
      layer.bounds.min[up] == layer.bounds.max[up]) {  // level ground has no height to show
    style.channel = find_channel(layer, "intensity").value_or(style.channel);
  }
  if (asks_for_own_colors(options) && !has_colors) {
    monitor.warn(fmt::format("{}: has no colours of its own", layer.name));
  }

  std::string_view colormap = options.colormap;
  if (colormap.empty()) {
    const Field& field = *style.channel.field;
    const bool is_neurite =
        style.layer->schema().kind == ElementKind::lines && field.name == "type";
    colormap = is_position(style)                                            ? "height"
               : field.categorical || field.name == field_names::kSourceFile ? "labels"
               : is_neurite || same_name(field.name, "classification")       ? "classes"
                                                                             : "viridis";
  }
  style.colormap = Colormap::named(colormap);
}

void share_colors(std::span<StyledLayer> styles, std::span<const ViewOptions> options,
                  const stream::Interval& overall) {
  std::map<std::string, std::vector<StyledLayer*>> groups;
  for (StyledLayer& style : styles) {
    style.range = overall;
    if (uses_colormap(style)) groups[formats::lower_case(subject_of(style))].push_back(&style);
  }
  for (const auto& [subject, group] : groups) {
    match_labels(group);
    if (group.size() == styles.size()) break;
    std::vector<StyledLayer> together;
    for (const StyledLayer* style : group) together.push_back(*style);
    const stream::Interval range = overview_of(together).color_range;
    for (StyledLayer* style : group) style->range = range;
  }
  for (std::size_t i = 0; i < styles.size(); ++i) {
    // A range is not for a layer that lacks the attribute which it goes with.
    const ViewOptions& own = options[i];
    if (own.color_range &&
        (own.color_by.empty() || find_channel(styles[i].layer->manifest(), own.color_by))) {
      styles[i].range = {(*own.color_range)[0], (*own.color_range)[1]};
    }
  }
}

std::vector<output::ColorKey> color_keys(std::span<const StyledLayer> styles,
                                         std::span<const ViewOptions> options,
                                         std::span<const std::string> names) {
  std::vector<output::ColorKey> keys;
  output::ColorKey solids;
  for (std::size_t i = 0; i < styles.size(); ++i) {
    if (options[i].color) solids.swatches.push_back({names[i], styles[i].colormap.colors[0]});
    // The colours of tracks only tell them apart.
    if (!uses_colormap(styles[i]) || styles[i].channel.field->name == field_names::kTrack) continue;
    output::ColorKey key = key_of(styles[i], options[i]);
    if (std::ranges::none_of(keys, [&](output::ColorKey& known) { return absorb(known, key); })) {
      keys.push_back(std::move(key));
    }
  }
  if (!solids.swatches.empty()) keys.push_back(std::move(solids));
  return keys;
}

}  // namespace lodestream::engine
