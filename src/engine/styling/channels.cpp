#include "engine/styling/channels.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "engine/options/values.hpp"
#include "formats/formats.hpp"
#include "scene/line_record.hpp"
#include "scene/mesh_record.hpp"

namespace lodestream::engine {

using stream::Channel;

std::vector<std::pair<std::string, Channel>> named_channels(const store::LayerManifest& layer) {
  const Schema& schema = layer.schema;
  std::vector<std::pair<std::string, Channel>> channels;
  const auto add_parts = [&](const Field& field, const std::array<const char*, 3>& names) {
    for (std::uint32_t i = 0; i < 3; ++i)
      channels.emplace_back(names[i], Channel::of(schema, field, i));
  };
  for (const Field& field : std::span(schema.fields).subspan(1)) {
    if (field.unit == formats::kTextUnit) continue;  // kept only for export
    if (is_mesh_detail(schema, field)) continue;
    if (field.name == field_names::kColor && field.components == 3) {
      add_parts(field, {"red", "green", "blue"});
      continue;
    }
    for (std::uint32_t i = 0; i < field.components; ++i) {
      channels.emplace_back(
          field.components == 1 ? field.name : fmt::format("{}[{}]", field.name, i),
          Channel::of(schema, field, i));
    }
  }
  add_parts(schema.position(), {"x", "y", "z"});
  for (std::uint32_t i = 0; i < schema.axis_names.size(); ++i) {
    const std::string& name = schema.axis_names[i];
    if (name != kAxisNames[i])
      channels.emplace_back(name, Channel::of(schema, schema.position(), i));
  }
  channels.emplace_back("height", height_channel(layer));
  return channels;
}

std::optional<Channel> find_channel(const store::LayerManifest& layer, std::string_view name) {
  std::optional<Channel> in_other_case;
  for (const auto& [known, channel] : named_channels(layer)) {
    if (known == name) return channel;
    if (!in_other_case && same_name(known, name)) in_other_case = channel;
  }
  return in_other_case;
}

Channel height_channel(const store::LayerManifest& layer) {
  const auto up = static_cast<std::uint32_t>(layer.schema.up);
  Channel channel = Channel::of(layer.schema, layer.schema.position(), up % 3);
  if (up >= 3) channel = {channel.field, channel.component, -channel.scale, -channel.shift};
  return channel;
}

std::string channel_names(const store::LayerManifest& layer) {
  std::string names;
  for (const auto& [name, channel] : named_channels(layer)) {
    if (!name.starts_with(field_names::kOfLine)) names += (names.empty() ? "" : ", ") + name;
  }
  return names;
}

}  // namespace lodestream::engine
