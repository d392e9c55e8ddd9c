#include "engine/styling.hpp"

#include <algorithm>
#include <cmath>

#include "base/fail.hpp"
#include "engine/channels.hpp"
#include "engine/kinds.hpp"
#include "engine/overview.hpp"
#include "scene/camera.hpp"
#include "scene/statistics.hpp"

namespace lodestream::engine {
namespace {

using stream::StyledLayer;
using stream::ValueReader;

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

void choose_look(StyledLayer& style, const StyleRequest& request) {
  // A coarse element has the mean colour, which is a poor stand-in for the brightest.
  constexpr double kDetailOfMax = 3;
  const ViewOptions& options = request.options;
  const KindStyle& kind = kKindStyles[static_cast<std::size_t>(style.layer->schema().kind)];
  const Blend blend = options.blend.value_or(kind.blend);
  style.look = {.blend = blend == Blend::opaque && options.opacity < 1 ? Blend::normal : blend,
                .opacity = options.opacity,
                .exposure = options.exposure,
                .absorption = options.absorption,
                .point_size = options.point_size,
                .line_width = options.line_width,
                .lighting = options.lighting};
  kind.finish(style, request);
  style.look.usual_radius = style.usual_radius / style.spacing_unit;
  if (blend == Blend::max) style.error_scale *= kDetailOfMax;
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
  const std::uint64_t budget = options.budget ? *options.budget : default_budget();
  ValueReader reader;
  std::vector<StyledLayer> styles(scene.layers.size());
  for (std::size_t i = 0; i < styles.size(); ++i) {
    StyledLayer& style = styles[i];
    style.layer = scene.layers[i];
    style.spacing_unit = styling.spacing_unit;
    choose_colors(style, options, monitor);
    choose_filters(style, options);
    choose_axes(style, i, scene, dimensions, layout);
    choose_look(style, {options, dimensions, layout, i, budget / styles.size(), reader, monitor});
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
