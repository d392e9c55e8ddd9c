#include "engine/styling.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/fail.hpp"
#include "engine/channels.hpp"
#include "scene/camera.hpp"
#include "scene/statistics.hpp"

namespace lodestream::engine {
namespace {

using stream::StyledLayer;
using stream::ValueReader;

// With fewer points of the sample than this on show, they say too little about the rest.
constexpr std::size_t kEnoughSample = 64;
constexpr std::size_t kMostSample = 65536;

bool asks_for_own_colors(const ViewOptions& options) {
  return options.color_by == "rgb" || options.color_by == "RGB" ||
         options.color_by == field_names::kColor;
}

void require_channel(const Scene::Data& scene, const std::string& name) {
  const auto has_it = [&](const auto& layer) { return find_channel(layer->manifest(), name); };
  if (std::ranges::none_of(scene.layers, [&](const auto& l) { return has_it(l).has_value(); })) {
    const store::LayerManifest& first = scene.layers.front()->manifest();
    fail("{}: has no attribute \"{}\"; choose from {}", first.name, name, channel_names(first));
  }
}

// A layer without the attribute keeps its default colours.
void choose_colors(StyledLayer& style, const ViewOptions& options, Monitor& monitor) {
  const store::LayerManifest& layer = style.layer->manifest();
  const bool has_colors =
      std::ranges::any_of(layer.color_depths, [](int bits) { return bits > 0; });
  const auto named = find_channel(layer, options.color_by);
  const bool wants_map = named || (options.color_by.empty() && !options.colormap.empty());
  style.own_colors = has_colors && !wants_map;
  style.channel = named.value_or(height_channel(layer));
  if (asks_for_own_colors(options) && !has_colors) {
    monitor.warn(fmt::format("{}: has no colours, so it is coloured by height", layer.name));
  }

  std::string_view colormap = options.colormap;
  if (colormap.empty()) {
    const Field& field = *style.channel.field;
    colormap = &field == &layer.schema.position() ? "height"
               : field.name == "classification"   ? "classes"
                                                  : "viridis";
  }
  style.colormap = Colormap::named(colormap);
}

// A layer without the attribute has no point that passes.
void choose_filters(StyledLayer& style, const ViewOptions& options) {
  for (const Where& where : options.where) {
    const auto channel = find_channel(style.layer->manifest(), where.attribute);
    stream::Filter filter{channel.value_or(style.channel), {}};
    for (const auto& [low, high] : where.ranges) {
      if (channel) filter.intervals.push_back({low, high});
    }
    style.filters.push_back(std::move(filter));
  }
  if (options.clip) style.clip = Box{to_glm(options.clip->min), to_glm(options.clip->max)};
}

// How many times farther apart the filters leave neighbouring points. A filter that takes whole
// regions, such as buildings, gives 1. One that takes points here and there, such as second
// returns, thins coarse levels as much as the finest, and they would show holes.
double thinning(const StyledLayer& style, ValueReader& reader) {
  constexpr std::uint32_t kProbes = 12;
  constexpr std::uint32_t kNeighbours = 16;
  const store::Layer& layer = *style.layer;
  double passed = 0;
  double neighbours = 0;
  for (std::uint32_t probe = 0; probe < std::min(kProbes, layer.manifest().node_count); ++probe) {
    store::Node node = layer.node(0);
    for (double place = (probe + 0.5) / kProbes; node.child_count > 0;) {
      double child = 0;
      place = std::modf(place * node.child_count, &child);
      node = layer.node(node.first_child + static_cast<std::uint32_t>(child));
    }
    if (node.count < kNeighbours * kNeighbours) continue;
    const std::vector<std::uint32_t> kept = reader.select(layer, node, style.filters);
    passed += static_cast<double>(kept.size());
    for (std::size_t i = 0; i < kept.size(); ++i) {
      if (i == 0 || kept[i] / kNeighbours != kept[i - 1] / kNeighbours) neighbours += kNeighbours;
    }
  }
  return passed > 0 ? std::sqrt(neighbours / passed) : 1;
}

void choose_sizes(StyledLayer& style, double spacing_unit, ValueReader& reader) {
  const store::Layer& layer = *style.layer;
  // Stray points are far from their neighbours, and would otherwise be drawn huge.
  const auto stored = reader.spacings(layer, layer.sample());
  std::vector<double> spacings(stored.begin(), stored.end());
  style.widest_spacing = static_cast<std::uint8_t>(quantile(spacings, 0.995));

  const double thinned = style.filters.empty() ? 1 : thinning(style, reader);
  style.error_scale = std::pow(thinned, 1.5);
  style.spacing_shift = static_cast<int>(std::lround(
      kSpacingSteps * std::log2(thinned * layer.manifest().spacing_unit / spacing_unit)));
}

// Points of the layers' samples: where they are in the world, and the value that colours them.
struct Sample {
  std::vector<glm::dvec3> points;
  std::vector<double> values;
};

void add_sample(const StyledLayer& style, bool only_shown, std::size_t most, ValueReader& reader,
                Sample& sample) {
  const store::Layer& layer = *style.layer;
  const store::Node node = layer.sample();
  std::vector<std::uint32_t> indices(node.count);
  std::iota(indices.begin(), indices.end(), 0);
  if (only_shown) indices = style.select(node, reader).value_or(indices);

  const auto coordinates = [&](std::uint32_t axis) {
    return reader.user_values(layer, node,
                              stream::Channel::of(layer.schema(), layer.schema().position(), axis));
  };
  const std::array<std::vector<double>, 3> axes = {coordinates(0), coordinates(1), coordinates(2)};
  const std::vector<double> values = reader.user_values(layer, node, style.channel);
  for (std::size_t at = 0; at < indices.size(); at += indices.size() / most + 1) {
    const std::uint32_t i = indices[at];
    sample.points.push_back(glm::dvec3(axes[0][i], axes[1][i], axes[2][i]) * style.stretch);
    if (std::isfinite(values[i])) sample.values.push_back(values[i]);
  }
}

stream::Interval color_range(std::vector<double> values) {
  if (values.empty()) return {0, 1};
  for (const double trimmed : {0.01, 0.0}) {
    const stream::Interval range{quantile(values, trimmed), quantile(values, 1 - trimmed)};
    if (range.low < range.high) return range;
  }
  const double half = std::max(0.5, 1e-6 * std::abs(values.front()));
  return {values.front() - half, values.front() + half};
}

std::vector<glm::dvec3> corners_of(const Box& box) {
  std::vector<glm::dvec3> corners;
  corners.reserve(8);
  for (int i = 0; i < 8; ++i) {
    corners.push_back(glm::mix(box.min, box.max, glm::bvec3(i & 1, i & 2, i & 4)));
  }
  return corners;
}

}  // namespace

Styling style_scene(const Scene::Data& scene, const ViewOptions& options, Monitor& monitor) {
  if (!options.color_by.empty() && !asks_for_own_colors(options)) {
    require_channel(scene, options.color_by);
  }
  for (const Where& where : options.where) require_channel(scene, where.attribute);

  const store::LayerManifest& first = scene.layers.front()->manifest();
  Styling styling{.layers = {},
                  .stretch = first.schema.stretch,
                  .up = direction_of(first.up),
                  .spacing_unit = first.spacing_unit,
                  .outline = {}};
  ValueReader reader;
  std::vector<StyledLayer> styles(scene.layers.size());
  bool sample_is_everything = true;
  Box clipped;
  for (std::size_t i = 0; i < styles.size(); ++i) {
    StyledLayer& style = styles[i];
    style.layer = scene.layers[i];
    style.stretch = styling.stretch;
    choose_colors(style, options, monitor);
    choose_filters(style, options);
    choose_sizes(style, styling.spacing_unit, reader);
    const store::LayerManifest& layer = style.layer->manifest();
    sample_is_everything = sample_is_everything && layer.sample_count == layer.count;
    const Box box = style.clipped_box(style.layer->node(0));
    if (!box.empty()) clipped.add(box.mapped(styling.stretch));
  }

  const auto sample_of = [&](bool only_shown) {
    Sample sample;
    const std::size_t most = kMostSample / styles.size() + kEnoughSample;
    for (const StyledLayer& style : styles) add_sample(style, only_shown, most, reader, sample);
    return sample;
  };
  Sample sample = sample_of(true);
  const bool too_few = sample.points.size() < (sample_is_everything ? 1 : kEnoughSample);
  if (too_few) sample = sample_of(false);
  const Box robust = robust_box(sample.points);
  std::erase_if(sample.points, [&](const glm::dvec3& point) { return !robust.contains(point); });
  styling.outline = std::move(sample.points);
  if (too_few && options.clip && !clipped.empty()) {
    const Box usual = clipped.intersection(robust);
    styling.outline = corners_of(usual.empty() ? clipped : usual);
  }

  // Layers share one range, so that equal values have equal colours.
  const stream::Interval range = color_range(std::move(sample.values));
  for (StyledLayer& style : styles) {
    style.range = range;
    styling.layers.push_back(std::make_shared<const StyledLayer>(std::move(style)));
  }
  return styling;
}

}  // namespace lodestream::engine
