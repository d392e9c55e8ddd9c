#include "engine/styling/styling.hpp"

#include <algorithm>
#include <cmath>

#include "base/fail.hpp"
#include "engine/options/options.hpp"
#include "engine/styling/authored.hpp"
#include "engine/styling/channels.hpp"
#include "engine/styling/coloring.hpp"
#include "engine/styling/kinds.hpp"
#include "engine/styling/overview.hpp"
#include "engine/styling/placing.hpp"
#include "formats/formats.hpp"
#include "scene/camera.hpp"
#include "scene/statistics.hpp"
#include "zarr/storage/stop_scope.hpp"

namespace lodestream::engine {
namespace {

using stream::StyledLayer;
using stream::ValueReader;

using Layers = std::span<const std::shared_ptr<const store::Layer>>;

void require_channel(Layers layers, const std::string& name) {
  const auto has_it = [&](const auto& layer) { return find_channel(layer->manifest(), name); };
  if (std::ranges::none_of(layers, [&](const auto& l) { return has_it(l).has_value(); })) {
    const store::LayerManifest& first = layers.front()->manifest();
    if (const Field* text = first.schema.find(name);
        text != nullptr && text->unit == formats::kTextUnit) {
      fail("{}: \"{}\" has too many different texts, and is kept only for export; choose from {}",
           first.name, name, channel_names(first));
    }
    fail("{}: has no attribute \"{}\"; choose from {}", first.name, name, channel_names(first));
  }
}

// Some of `layers` must have each attribute that `options` name.
void require_channels(Layers layers, const ViewOptions& options) {
  if (!options.color_by.empty() && !asks_for_own_colors(options)) {
    require_channel(layers, options.color_by);
  }
  for (const Where& where : options.where) require_channel(layers, where.attribute);
}

// A layer without the attribute has no element that passes, if others of its kind have it. A
// filter that is meant for cells leaves the surface around them alone.
void choose_filters(StyledLayer& style, const ViewOptions& options, Layers layers) {
  for (const Where& where : options.where) {
    const auto is_concerned = [&](const auto& layer) {
      return layer->schema().kind == style.layer->schema().kind &&
             find_channel(layer->manifest(), where.attribute);
    };
    const auto channel = find_channel(style.layer->manifest(), where.attribute);
    if (!channel && std::ranges::none_of(layers, is_concerned)) continue;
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

// Spares remote storage a round trip for each array that a load would otherwise come upon.
void announce_reads(const StyledLayer& style) {
  const store::Layer& layer = *style.layer;
  const Field* color = layer.schema().find(field_names::kColor);
  if (style.own_colors && color != nullptr) layer.expect(*color);
  if (style.format.sizing != Sizing::spacing) layer.expect_weights();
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
                     std::span<StyledLayer> styles, double spacing_unit, ValueReader& reader) {
  constexpr double kThickness = 0.02;  // of the range
  const Dimension& dimension = dimensions[index];
  const auto axis = dimension.position_axis;
  const store::Layer& first = *styles.front().layer;
  const LayerDimension* of_first = axis ? dimensions.in_layer(0, index) : nullptr;
  const auto step =
      of_first != nullptr ? plane_step(first, of_first->channel, reader) : std::nullopt;
  const HiddenDimension hidden{
      index, dimension.range, (axis ? first.schema().stretch[*axis] : 1) / spacing_unit,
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

bool is_points(const StyledLayer& style) {
  return style.layer->schema().kind == ElementKind::points;
}

// The sizes of points are kept in steps from this, so points look as they do without other kinds.
double spacing_unit_of(std::span<const StyledLayer> styles) {
  const auto points = std::ranges::find_if(styles, is_points);
  const StyledLayer& style = points != styles.end() ? *points : styles.front();
  return style.layer->manifest().spacing_unit * size_factor(style);
}

Styling style_native(const Scene::Data& scene, const Dimensions& dimensions, const Layout& layout,
                     const ViewOptions& options, Monitor& monitor) {
  if (scene.authored.empty()) require_channels(scene.layers, options);
  std::vector<StyledLayer> styles(scene.layers.size());
  std::vector<ViewOptions> looks;
  std::vector<std::string> names;
  for (std::size_t i = 0; i < styles.size(); ++i) {
    const auto [source, name] = scene.origin(i);
    const LayerOptions own =
        source < options.layers.size() ? options.layers[source] : LayerOptions();
    require_channels({&scene.layers[i], 1}, with_own({}, own));
    looks.push_back(with_own(options, own));
    names.push_back(name);
    styles[i].layer = scene.layers[i];
    choose_axes(styles[i], i, scene, dimensions, layout);
    set_transform(styles[i], own.transform);
  }
  warn_of_misfits(styles, monitor);

  const zarr::StopScope scope(monitor);
  Styling styling;
  styling.spacing_unit = spacing_unit_of(styles);
  const std::uint64_t budget = options.budget ? *options.budget : default_budget();
  ValueReader reader;
  for (std::size_t i = 0; i < styles.size(); ++i) {
    StyledLayer& style = styles[i];
    // The layer counts the scene's unit in its own lengths, which its transform then scales.
    style.spacing_unit = styling.spacing_unit / size_factor(style);
    choose_colors(style, looks[i], monitor);
    choose_filters(style, looks[i], scene.layers);
    choose_look(style, {looks[i], dimensions, layout, i, budget / styles.size(), reader, monitor});
    if (looks[i].color) set_solid_color(style, *looks[i].color);  // over the kind's own default
    announce_reads(style);
    styling.eye_dome_lighting |=
        is_points(style) && style.look.blend == Blend::opaque && looks[i].eye_dome_lighting;
  }
  for (const std::size_t index : layout.hidden) {
    styling.hidden.push_back(
        hide(index, dimensions, styling.hidden.size(), styles, styling.spacing_unit, reader));
  }

  Overview overview = overview_of(styles);
  styling.outline = std::move(overview.outline);
  share_colors(styles, looks, overview.color_range);
  if (options.color_bar) styling.color_keys = color_keys(styles, looks, names);
  for (StyledLayer& style : styles) {
    styling.layers.push_back(std::make_shared<const StyledLayer>(std::move(style)));
  }
  return styling;
}

}  // namespace

Styling style_scene(const Scene::Data& scene, const Dimensions& dimensions, const Layout& layout,
                    const ViewOptions& options, Monitor& monitor) {
  Styling styling;
  if (!scene.layers.empty()) styling = style_native(scene, dimensions, layout, options, monitor);
  style_authored(scene, dimensions, layout, options, styling);
  return styling;
}

}  // namespace lodestream::engine
