#include "engine/inspecting/inventory.hpp"

#include <algorithm>
#include <cmath>
#include <sstream>

#include "base/fail.hpp"
#include "base/workers.hpp"
#include "engine/inspecting/element.hpp"
#include "engine/options/sources.hpp"
#include "engine/styling/authored.hpp"
#include "engine/styling/channels.hpp"
#include "engine/styling/coloring.hpp"
#include "engine/styling/restyling.hpp"
#include "zarr/storage/stop_scope.hpp"

namespace lodestream::engine {
namespace {

AttributeInfo measure(const store::Layer& layer, const std::string& name,
                      const stream::Channel& channel) {
  constexpr std::size_t kMostLabels = 1000;
  AttributeInfo info{name};
  stream::ValueReader reader;
  std::vector<double> values = reader.user_values(layer, layer.sample(), channel);
  std::erase_if(values, [](double value) { return !std::isfinite(value); });
  if (!values.empty()) info.range = {std::ranges::min(values), std::ranges::max(values)};
  if (channel.field->categorical) {
    const auto& labels = layer.labels(*channel.field);
    info.labels.assign(
        labels.begin(),
        labels.begin() + std::ssize(std::span(labels).first(std::min(labels.size(), kMostLabels))));
  }
  return info;
}

std::vector<AttributeInfo> attributes_of(const store::Layer& layer) {
  const Schema& schema = layer.schema();
  auto channels = named_channels(layer.manifest());
  std::erase_if(channels, [&](const auto& each) {
    return each.second.field != &schema.position() && !is_attribute(schema, *each.second.field);
  });
  std::vector<AttributeInfo> attributes(channels.size());
  Workers(layer.useful_loads() > 1 ? layer.useful_loads() : 0)
      .for_each(channels.size(), [&, stop = zarr::StopScope::current()](std::size_t i, unsigned) {
        const zarr::StopScope scope(stop);
        attributes[i] = measure(layer, channels[i].first, channels[i].second);
      });
  if (std::ranges::any_of(layer.manifest().color_depths, [](int bits) { return bits > 0; })) {
    attributes.insert(attributes.begin(), {"rgb"});
  }
  return attributes;
}

bool has_attribute(const Scene& scene, const LayerInfo& layer, const std::string& name) {
  const Scene::Data& data = scene.data();
  for (std::size_t i = 0; i < data.layers.size(); ++i) {
    if (data.origin(i).source == layer.source)
      return find_channel(data.layers[i]->manifest(), name).has_value();
  }
  return true;  // an authored store makes what it can of any
}

bool shows_any(const Scene::Data::Authored& whole) {
  for (std::size_t layer = 0; layer < whole.layers.size(); ++layer) {
    if (whole.store->shows(layer)) return true;
  }
  return false;
}

// A store can colour its layers by maps of its own, which no option names.
LayerOptions look_of_feed(const Stage& stage, std::size_t layer) {
  if (layer >= stage.sources().size() ||
      std::ranges::count(stage.sources(), stage.sources()[layer]) > 1) {
    return {};
  }
  LayerOptions look = stage.styling().feed_looks[layer - stage.styling().layers.size()];
  if (std::ranges::count(colormap_names(), look.colormap) == 0) look.colormap.clear();
  return look;
}

}  // namespace

Scene split_into_layers(const Scene& scene, SceneFile& file) {
  const Scene::Data& whole = scene.data();
  const std::vector<Source> sources = std::exchange(file.sources, {});
  std::vector<LayerOptions> looks = std::exchange(file.view.layers, {});
  if (looks.size() > sources.size()) {
    fail<UsageError>("there are options for {} layers, but only {} sources", looks.size(),
                     sources.size());
  }
  looks.resize(sources.size());
  auto split = std::make_shared<Scene::Data>();
  split->claimant = scene;
  split->layers = whole.layers;
  std::vector<std::size_t> moved_to;
  for (std::size_t i = 0; i < sources.size(); ++i) {
    moved_to.push_back(file.sources.size());
    const auto add = [&](const Source& source, bool shown) {
      file.sources.push_back(source);
      file.view.layers.emplace_back(looks[i]).visible = looks[i].visible && shown;
    };
    const auto taken = std::ranges::find(whole.authored, i, &Scene::Data::Authored::source);
    const bool authored = taken != whole.authored.end();
    if (!authored || taken->layers.size() == 1 || !shows_any(*taken) ||
        file.sources.size() + taken->layers.size() + (sources.size() - i - 1) > kMostLayers) {
      if (authored) split->authored.emplace_back(*taken).source = file.sources.size();
      add(sources[i], true);
      continue;
    }
    const std::vector<LayerInfo> stored = taken->store->layers();
    for (std::size_t layer = 0; layer < stored.size(); ++layer) {
      split->authored.push_back({file.sources.size(), taken->store, {taken->layers[layer]}, layer});
      Source one = sources[i];
      one.layer = stored[layer].name;
      if (!one.name.empty()) one.name = taken->layers[layer].name;
      add(one, taken->store->shows(layer));
    }
  }
  for (std::size_t i = 0; i < whole.layers.size(); ++i)
    split->origins.push_back({moved_to[whole.origin(i).source], whole.origin(i).name});
  return Scene(split);
}

std::vector<SourceInfo> inventory_of(const Scene& scene) {
  const Scene::Data& data = scene.data();
  std::vector<SourceInfo> sources(data.source_count());
  const auto add = [](SourceInfo& source, AttributeInfo attribute) {
    if (std::ranges::count(source.attributes, attribute.name, &AttributeInfo::name) == 0) {
      source.attributes.push_back(std::move(attribute));
    }
  };
  std::vector<bool> native(sources.size());
  for (std::size_t i = 0; i < data.layers.size(); ++i) {
    native[data.origin(i).source] = true;
    for (AttributeInfo& each : attributes_of(*data.layers[i]))
      add(sources[data.origin(i).source], std::move(each));
  }
  for (const LayerInfo& layer : scene.layers()) {
    SourceInfo& source = sources[layer.source];
    for (const std::string& name :
         native[layer.source] ? std::span<const std::string>() : layer.attributes)
      add(source, {name});
    LayerInfo& whole = source.whole;
    if (whole.kind.empty()) {
      whole = layer;
      continue;
    }
    Box box{to_glm(whole.bounds.min), to_glm(whole.bounds.max)};
    box.add(Box{to_glm(layer.bounds.min), to_glm(layer.bounds.max)});
    whole.bounds = {to_vector(box.min), to_vector(box.max)};
    whole.name.clear();
    whole.count += layer.count;
    whole.levels = std::max(whole.levels, layer.levels);
  }
  return sources;
}

ViewOptions spread_over_sources(const ViewOptions& options, const Scene& scene) {
  const ViewOptions usual;
  const std::vector<LayerInfo> layers = scene.layers();
  ViewOptions spread = options;
  spread.layers.resize(scene.data().source_count());
  const auto unless_usual = [](auto value, auto by_default) {
    return value == by_default ? std::nullopt : std::optional(value);
  };
  for (const LayerInfo& layer : layers) {
    const LayerOptions given = options_of(options, layer.source);
    const ViewOptions all = with_own(options, given);
    LayerOptions& own = spread.layers[layer.source] = given;
    own.color = all.color;
    own.colormap = all.colormap;
    // A range is not for a layer that lacks the attribute which it goes with.
    if (all.color_by.empty() || asks_for_own_colors(all) ||
        has_attribute(scene, layer, all.color_by)) {
      own.color_by = all.color_by;
      own.color_range = all.color_range;
    } else if (layer.attributes.end() != std::ranges::find(layer.attributes, field_names::kColor)) {
      own.color_by = "rgb";
    }
    own.blend = all.blend;
    own.point_size = all.point_size;
    own.line_width = all.line_width;
    own.level = all.level;
    if (!own.opacity) own.opacity = unless_usual(all.opacity, usual.opacity);
    if (!own.exposure) own.exposure = unless_usual(all.exposure, usual.exposure);
    if (!own.absorption) own.absorption = unless_usual(all.absorption, usual.absorption);
    if (!own.lighting) own.lighting = unless_usual(all.lighting, usual.lighting);
    for (const Where& where : options.where) {
      const auto is_concerned = [&](const LayerInfo& other) {
        return other.kind == layer.kind && has_attribute(scene, other, where.attribute);
      };
      if (is_concerned(layer)) {
        own.where.push_back(where);
      } else if (std::ranges::any_of(layers, is_concerned)) {
        own.visible = false;  // none of its elements passes
      }
    }
  }
  spread.color = usual.color;
  spread.color_by = spread.colormap = "";
  spread.color_range = usual.color_range;
  spread.blend = usual.blend;
  spread.point_size = spread.line_width = std::nullopt;
  spread.level = usual.level;
  spread.opacity = usual.opacity;
  spread.exposure = usual.exposure;
  spread.absorption = usual.absorption;
  spread.lighting = usual.lighting;
  if (options.lighting == Lighting::none) spread.eye_dome_lighting = usual.eye_dome_lighting;
  spread.where.clear();
  return spread;
}

LayerOptions options_in_force(const Stage& stage, std::size_t source) {
  const auto layer = static_cast<std::size_t>(std::ranges::find(stage.sources(), source) -
                                              stage.sources().begin());
  if (layer >= stage.styling().layers.size()) return look_of_feed(stage, layer);
  const stream::StyledLayer& style = *stage.styling().layers[layer];
  LayerOptions shown{.blend = style.look.blend};
  if (style.own_colors) {
    shown.color_by = "rgb";
    return shown;
  }
  for (const std::string& name : colormap_names()) {
    if (Colormap::named(name).colors == style.colormap.colors) shown.colormap = name;
  }
  if (shown.colormap.empty() && !style.colormap.categorical) return shown;  // one solid colour
  for (const auto& [name, channel] : named_channels(style.layer->manifest())) {
    if (std::tie(channel.field, channel.component, channel.scale) ==
            std::tie(style.channel.field, style.channel.component, style.channel.scale) &&
        (channel.field == &style.layer->schema().position() ||
         is_attribute(style.layer->schema(), *channel.field))) {
      shown.color_by = name;
    }
  }
  shown.color_range = {style.range.low, style.range.high};
  return shown;
}

std::vector<std::string> colormap_names() {
  std::vector<std::string> names;
  std::istringstream listed(Colormap::names());
  for (std::string name; std::getline(listed >> std::ws, name, ',');) names.push_back(name);
  return names;
}

}  // namespace lodestream::engine
