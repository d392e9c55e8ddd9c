#include "engine/styling.hpp"

#include <algorithm>
#include <cmath>

#include "base/fail.hpp"
#include "engine/channels.hpp"
#include "engine/overview.hpp"
#include "render/renderer.hpp"
#include "scene/camera.hpp"
#include "scene/statistics.hpp"

namespace lodestream::engine {
namespace {

using stream::StyledLayer;
using stream::ValueReader;

// So few points make no surface, and are drawn as separate balls. In a series they are more often
// things, such as cells, than samples of one.
constexpr std::uint64_t kFewPoints = 500;
constexpr std::uint64_t kFewPointsInASeries = 5000;
constexpr double kSparseRadiusPerSpacing = 0.3;
constexpr double kGlowRadiusPerSpacing = 0.8;
// A volume has no surface to close. Its points are drawn smaller, so that one sees into it.
constexpr double kVolumeShrink = 0.4;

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
  const auto up = static_cast<int>(style.channel.component);
  if (!named &&
      layer.bounds.min[up] == layer.bounds.max[up]) {  // level ground has no height to show
    style.channel = find_channel(layer, "intensity").value_or(style.channel);
  }
  if (asks_for_own_colors(options) && !has_colors) {
    monitor.warn(fmt::format("{}: has no colours, so it is coloured by height", layer.name));
  }

  std::string_view colormap = options.colormap;
  if (colormap.empty()) {
    const Field& field = *style.channel.field;
    colormap = &field == &layer.schema.position()                             ? "height"
               : field.categorical || same_name(field.name, "classification") ? "classes"
                                                                              : "viridis";
  }
  style.colormap = Colormap::named(colormap);
}

// A layer without the attribute has no point that passes.
void choose_filters(StyledLayer& style, const ViewOptions& options) {
  for (const Where& where : options.where) {
    const auto channel = find_channel(style.layer->manifest(), where.attribute);
    stream::Filter filter{channel.value_or(style.channel), {}};
    for (const Value& value : channel ? where.values : std::vector<Value>()) {
      const Field& field = *channel->field;
      const Window window = window_of(
          value, field.name,
          field.categorical ? style.layer->labels(field) : std::span<const std::string>());
      filter.intervals.push_back({window.low, window.high});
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
    store::Node node = layer.node((2 * probe + 1) * layer.manifest().slice_count / (2 * kProbes));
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

void choose_sizes(StyledLayer& style, Blend blend, ValueReader& reader) {
  const store::Layer& layer = *style.layer;
  const store::LayerManifest& manifest = layer.manifest();
  const bool opaque = blend == Blend::opaque;
  const double thinned = style.filters.empty() ? 1 : thinning(style, reader);
  style.error_scale = std::pow(thinned, 1.5);
  style.format.light = blend == Blend::additive || blend == Blend::luminous;

  if (const Field* radius = manifest.schema.radius();
      radius != nullptr && manifest.max_radius > 0) {
    auto radii =
        reader.user_values(layer, layer.sample(), stream::Channel::of(manifest.schema, *radius, 0));
    for (double& each : radii) each = std::sqrt(weight_of_radius(each));
    style.format.sizing = Sizing::own;
    style.usual_radius = std::max(quantile(radii, 0.5), 1e-3 * manifest.max_radius);
    style.overhang = manifest.max_radius * (opaque ? 1 : render::kGlowPerRadius);
    return;
  }

  const auto stored = reader.spacings(layer, layer.sample());
  std::vector<double> spacings(stored.begin(), stored.end());
  const std::uint64_t fullest = layer.slices()[fullest_slice(layer)].count;
  const bool sparse = fullest < (manifest.slice_count > 1 ? kFewPointsInASeries : kFewPoints);
  // A laser scan of a wood fills space too, but its ground is to be closed.
  const bool is_scan = opaque && manifest.header_format == "las";
  const double shrink = !is_scan && is_volume(layer, reader) ? kVolumeShrink : 1;
  if (sparse || !opaque || shrink < 1) {
    // Points that are alone in their slice, or all in one place, have no spacing.
    std::erase(spacings, 0);
    constexpr double kSpacingOfLoners = kSpacingOfUnit - 5 * kSpacingSteps;
    const double code = spacings.empty() ? kSpacingOfLoners : quantile(spacings, 0.5);
    const double usual = manifest.spacing_unit * std::exp2((code - kSpacingOfUnit) / kSpacingSteps);
    style.format.sizing = sparse ? Sizing::sparse : Sizing::uniform;
    style.usual_radius = sparse
                             ? std::min(kSparseRadiusPerSpacing * usual, manifest.spacing_unit / 40)
                             : shrink * kGlowRadiusPerSpacing * usual;
    if (sparse && !opaque) style.usual_radius /= render::kGlowPerRadius;  // as wide as the balls
    style.overhang = opaque ? 0 : render::kGlowPerRadius * style.usual_radius;
    return;
  }
  // Stray points are far from their neighbours, and would otherwise be drawn huge.
  style.widest_spacing = static_cast<std::uint8_t>(quantile(spacings, 0.995));
  style.spacing_shift = static_cast<int>(
      std::lround(kSpacingSteps * std::log2(thinned * manifest.spacing_unit / style.spacing_unit)));
}

// A layer built with other voxel sizes keeps them. Tiles in degrees differ only by their latitude,
// and must share one stretch to meet.
double stretch_beside(const Schema& own, const Schema& first, int axis) {
  constexpr double kOnlyForDegrees = 1e4;
  const bool degrees = own.stretch.y > kOnlyForDegrees && first.stretch.y > kOnlyForDegrees;
  return degrees ? 1 : own.stretch[axis] / first.stretch[axis];
}

void choose_axes(StyledLayer& style, std::size_t layer, const Scene::Data& scene,
                 const Dimensions& dimensions, const Layout& layout) {
  for (std::size_t axis = 0; axis < 3; ++axis) {
    stream::WorldAxis& world = style.axes[axis];
    world.stretch = layout.stretch[static_cast<int>(axis)];
    if (!layout.axes[axis]) continue;
    const Dimension& dimension = dimensions[*layout.axes[axis]];
    if (dimension.position_axis) {
      world.stretch *= stretch_beside(style.layer->schema(), scene.layers.front()->schema(),
                                      *dimension.position_axis);
    }
    const LayerDimension* own = dimensions.in_layer(layer, *layout.axes[axis]);
    world.range = {dimension.range.low,
                   own != nullptr ? dimension.range.high : dimension.range.low};
    if (own != nullptr) world.channel = own->channel;
    if (own != nullptr) world.of_slice = own->of_slice;
  }
}

// The step between the planes, as of a stack of images, if all the points lie in such.
std::optional<double> plane_step(const store::Layer& layer, const stream::Channel& channel,
                                 ValueReader& reader) {
  std::vector<double> values = reader.user_values(layer, layer.sample(), channel);
  const std::size_t count = values.size();
  std::ranges::sort(values);
  values.erase(std::ranges::unique(values).begin(), values.end());
  return values.size() > 1 && 4 * values.size() <= count ? even_step(values) : std::nullopt;
}

// A point is as thick along a hidden axis of the position as it is wide, unless it lies in one of a
// stack of planes. A radius reaches along any dimension but time.
HiddenDimension hide(std::size_t index, const Dimensions& dimensions, std::size_t slab,
                     std::span<StyledLayer> styles, ValueReader& reader) {
  constexpr double kThickness = 0.02;  // of the range
  const Dimension& dimension = dimensions[index];
  const auto axis = dimension.position_axis;
  const store::Layer& first = *styles.front().layer;
  const auto step =
      axis ? plane_step(first, dimensions.in_layer(0, index)->channel, reader) : std::nullopt;
  const HiddenDimension hidden{
      index, dimension.range,
      (axis ? first.schema().stretch[*axis] : 1) / styles.front().spacing_unit,
      step.value_or(kThickness * (dimension.range.high - dimension.range.low))};
  const bool is_time = same_name(dimension.name, "t") || same_name(dimension.name, "time");
  for (std::size_t layer = 0; layer < styles.size(); ++layer) {
    StyledLayer& style = styles[layer];
    const LayerDimension* own = dimensions.in_layer(layer, index);
    if (own == nullptr) continue;
    style.format.hidden.push_back(
        {slab, style.format.sizing == Sizing::own ? !is_time : axis && !step});
    style.hidden.push_back({own->channel, dimension.range.low, hidden.scale});
  }
  return hidden;
}

// Layers in different coordinate systems make a picture in which each is a speck.
void warn_if_far_apart(const Scene::Data& scene, Monitor& monitor) {
  Box all;
  double sizes = 0;
  for (const auto& layer : scene.layers) {
    all.add(layer->manifest().bounds);
    sizes += layer->manifest().bounds.longest_side();
  }
  if (sizes > 0 && all.longest_side() > 50 * sizes) {
    monitor.warn("the layers lie far apart; check that they share a coordinate system");
  }
}

}  // namespace

std::vector<Slab> Styling::slabs_at(const Position& position) const {
  std::vector<Slab> slabs;
  for (const auto& [dimension, range, scale, thickness] : hidden) {
    const Window& window = position[dimension];
    const auto in_plane = [&](double value) {
      return static_cast<float>((value - range.low) * scale);
    };
    const double rounding = 1e-7 * (range.high - range.low);
    // Midway between two planes, only the upper shows.
    const double margin = window.at_value ? 0.5 * thickness : 0;
    const double low = window.low - margin + (margin > 0 ? 4 * rounding : -rounding);
    slabs.push_back({in_plane(low), in_plane(window.high + margin + rounding), window.at_value,
                     in_plane(window.low)});
  }
  return slabs;
}

Styling style_scene(const Scene::Data& scene, const Dimensions& dimensions, const Layout& layout,
                    const ViewOptions& options, Monitor& monitor) {
  if (!options.color_by.empty() && !asks_for_own_colors(options)) {
    require_channel(scene, options.color_by);
  }
  for (const Where& where : options.where) require_channel(scene, where.attribute);
  warn_if_far_apart(scene, monitor);

  const store::LayerManifest& first = scene.layers.front()->manifest();
  Styling styling;
  styling.spacing_unit = first.spacing_unit;
  ValueReader reader;
  std::vector<StyledLayer> styles(scene.layers.size());
  for (std::size_t i = 0; i < styles.size(); ++i) {
    StyledLayer& style = styles[i];
    style.layer = scene.layers[i];
    style.spacing_unit = styling.spacing_unit;
    choose_colors(style, options, monitor);
    choose_filters(style, options);
    choose_sizes(style, options.blend, reader);
    choose_axes(style, i, scene, dimensions, layout);
  }
  for (const std::size_t index : layout.hidden) {
    styling.hidden.push_back(hide(index, dimensions, styling.hidden.size(), styles, reader));
  }

  // Layers share one range, so that equal values have equal colours.
  Overview overview = overview_of(styles);
  styling.outline = std::move(overview.outline);
  for (StyledLayer& style : styles) {
    style.range = overview.color_range;
    styling.layers.push_back(std::make_shared<const StyledLayer>(std::move(style)));
  }
  return styling;
}

}  // namespace lodestream::engine
