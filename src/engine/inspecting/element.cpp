#include "engine/inspecting/element.hpp"

#include <fmt/format.h>

#include <glm/geometric.hpp>
#include <map>
#include <numeric>

#include "formats/formats.hpp"
#include "scene/line_record.hpp"
#include "scene/mesh_record.hpp"
#include "scene/splat_record.hpp"

namespace lodestream::engine {
namespace {

using stream::Channel;
using stream::StyledLayer;
using stream::ValueReader;

struct Found {
  store::Node node;
  std::uint32_t index = 0;
  std::size_t corner = 0;
  glm::dvec3 place{0};
  double distance = std::numeric_limits<double>::infinity();
};

std::size_t corners_of(ElementKind kind) {
  return kind == ElementKind::mesh ? 3 : kind == ElementKind::lines ? 2 : 1;
}

Channel at_corner(Channel channel, const Schema& schema, std::size_t corner) {
  if (corner == 0) return channel;
  channel.field = schema.kind == ElementKind::lines
                      ? &end_field(schema, *channel.field)
                      : MeshLayout::of_mesh(schema).at_corner(channel.field, corner);
  return channel;
}

void search_leaf(const StyledLayer& style, const store::Node& node, const glm::dvec3& place,
                 ValueReader& reader, Found& best) {
  const Schema& schema = style.layer->schema();
  const std::size_t corners = corners_of(schema.kind);
  // A segment or a triangle may be shown in part.
  std::vector<std::uint32_t> indices(node.count);
  std::iota(indices.begin(), indices.end(), 0);
  if (corners == 1) indices = style.shown(node, reader);
  for (std::size_t corner = 0; corner < corners; ++corner) {
    const auto along = [&](const stream::WorldAxis& axis) {
      return axis.channel
                 ? reader.user_values(*style.layer, node, at_corner(*axis.channel, schema, corner))
                 : std::vector<double>(node.count, axis.range.low);
    };
    const auto& [x, y, z] = style.axes;
    const std::array values = {along(x), along(y), along(z)};
    for (const std::uint32_t i : indices) {
      const glm::dvec3 own =
          style.transform * glm::dvec4(values[0][i] * x.stretch, values[1][i] * y.stretch,
                                       values[2][i] * z.stretch, 1);
      if (const double distance = glm::distance(own, place); distance < best.distance) {
        best = {node, i, corner, own, distance};
      }
    }
  }
}

std::string text_of(const store::Layer& layer, const Found& found, const Channel& channel,
                    ValueReader& reader) {
  std::string text;
  reader.read(
      layer, found.node, at_corner(channel, layer.schema(), found.corner), [&](const auto& stored) {
        const auto value = stored[found.index];
        // Fifteen digits leave out the rounding of the product, and six tell any two short numbers
        // apart.
        const int digits = sizeof value <= 2 && channel.shift == 0 ? 6 : 15;
        text =
            channel.scale == 1 && channel.shift == 0
                ? fmt::format("{}", value)
                : fmt::format("{:.{}g}", static_cast<double>(value) * channel.scale + channel.shift,
                              digits);
        if (!channel.field->categorical) return;
        const auto& labels = layer.labels(*channel.field);
        if (static_cast<std::size_t>(value) < labels.size())
          text = labels[static_cast<std::size_t>(value)];
      });
  return text;
}

}  // namespace

bool is_attribute(const Schema& schema, const Field& field) {
  using namespace field_names;
  if (&field == &schema.position() || field.unit == formats::kTextUnit ||
      is_mesh_detail(schema, field))
    return false;
  if (schema.kind == ElementKind::splats) return field.name != kHarmonics;
  return schema.kind != ElementKind::lines ||
         !(field.name.starts_with(at_end("")) || field.name == kStarts || field.name == kTrack ||
           field.name == kPeriod);
}

std::optional<Element> element_near(const StyledLayer& style, std::uint32_t node,
                                    const glm::dvec3& place) {
  // Boxes that overlap, or a damaged table, could otherwise lead through the whole layer.
  constexpr int kMostLeaves = 16;
  constexpr int kMostNodes = 4096;
  const store::Layer& layer = *style.layer;
  ValueReader reader;
  Found best;
  std::multimap<double, store::Node> open = {{0, layer.node(node)}};
  for (int nodes = 0, leaves = 0; nodes < kMostNodes && leaves < kMostLeaves && !open.empty() &&
                                  open.begin()->first < best.distance;
       ++nodes) {
    const store::Node next = open.extract(open.begin()).mapped();
    if (next.child_count == 0) {
      search_leaf(style, next, place, reader, best);
      ++leaves;
    }
    for (std::uint32_t i = 0; i < next.child_count; ++i) {
      const store::Node child = layer.node(next.first_child + i);
      const Box box = style.world_box(child);
      if (!style.clipped_away(child))
        open.emplace(glm::distance(place, glm::clamp(place, box.min, box.max)), child);
    }
  }
  if (std::isinf(best.distance)) return std::nullopt;

  const Schema& schema = layer.schema();
  Element element{best.place, {}};
  for (std::uint32_t axis = 0; axis < schema.axis_names.size(); ++axis) {
    element.values.emplace_back(
        schema.axis_names[axis],
        text_of(layer, best, Channel::of(schema, schema.position(), axis), reader));
  }
  for (const Field& field : schema.fields) {
    if (!is_attribute(schema, field)) continue;
    std::string& text = element.values.emplace_back(field.name, "").second;
    for (std::uint32_t part = 0; part < field.components; ++part) {
      text +=
          (part > 0 ? ", " : "") + text_of(layer, best, Channel::of(schema, field, part), reader);
    }
  }
  return element;
}

}  // namespace lodestream::engine
