#include "stream/styled_layer.hpp"

#include <algorithm>
#include <cmath>
#include <type_traits>

#include <numeric>

#include "stream/node_loader.hpp"

namespace lodestream::stream {
namespace {

Box source_box(const StyledLayer& style, const store::Node& node) {
  const Schema& schema = style.layer->schema();
  return node.bounds.mapped(schema.scale, schema.origin);
}

Box clipped_box(const StyledLayer& style, const store::Node& node) {
  const Box box = source_box(style, node);
  if (!style.clip) return box;
  const glm::dvec3 rounding = 1e-12 * glm::max(glm::abs(box.min), glm::abs(box.max));
  return box.intersection({style.clip->min - rounding, style.clip->max + rounding});
}

}  // namespace

std::optional<int> StyledLayer::position_axis(std::size_t axis) const {
  const std::optional<Channel>& shown = axes[axis].channel;
  if (!shown || shown->field != &layer->schema().position()) return std::nullopt;
  return static_cast<int>(shown->component);
}

bool StyledLayer::clipped_away(const store::Node& node) const {
  return clipped_box(*this, node).empty();
}

Interval StyledLayer::extent(const store::Node& node, std::size_t axis) const {
  if (const auto own = position_axis(axis)) {
    const Box box = source_box(*this, node);
    return {box.min[*own], box.max[*own]};
  }
  const std::vector<double>& of_slice = axes[axis].of_slice;
  return of_slice.empty() ? axes[axis].range : Interval{of_slice[node.slice], of_slice[node.slice]};
}

Box StyledLayer::world_box(const store::Node& node) const {
  const Box clipped = clipped_box(*this, node);
  Box box;
  glm::dvec3 stretch;
  for (int axis = 0; axis < 3; ++axis) {
    const auto own = position_axis(axis);
    const Interval interval = own && !clipped.empty()
                                  ? Interval{clipped.min[*own], clipped.max[*own]}
                                  : extent(node, axis);
    box.min[axis] = interval.low;
    box.max[axis] = interval.high;
    stretch[axis] = axes[axis].stretch;
  }
  return box.mapped(stretch).transformed(transform);
}

double StyledLayer::magnification() const {
  return std::max(
      {glm::length(transform[0]), glm::length(transform[1]), glm::length(transform[2])});
}

void StyledLayer::place(const store::Node& node, const glm::dvec3& start, Buffer& buffer) const {
  buffer.basis = glm::dmat3(0);
  for (int axis = 0; axis < 3; ++axis) {
    const WorldAxis& world = axes[axis];
    const auto own = position_axis(axis);
    const double user =
        own ? start[*own] * world.channel->scale + world.channel->shift : extent(node, axis).low;
    buffer.origin[axis] = user * world.stretch;
    if (own) buffer.basis[*own][axis] = world.channel->scale * world.stretch;
  }
}

std::size_t StyledLayer::bytes_for(const store::Node& node) const {
  return clipped_away(node) ? 0 : loader->bytes_for(*this, node);
}

std::unique_ptr<Buffer> StyledLayer::load(const store::Node& node, ValueReader& reader) const {
  std::unique_ptr<Buffer> buffer = clipped_away(node) ? nullptr : loader->load(*this, node, reader);
  if (buffer) {
    buffer->coarse = node.child_count > 0;
    buffer->origin = transform * glm::dvec4(buffer->origin, 1);
    buffer->basis = glm::dmat3(transform) * buffer->basis;
  }
  return buffer;
}

std::vector<std::uint32_t> StyledLayer::shown(const store::Node& node, ValueReader& reader) const {
  if (auto some = select(node, reader)) return std::move(*some);
  std::vector<std::uint32_t> all(node.count);
  std::iota(all.begin(), all.end(), 0);
  return all;
}

std::optional<std::vector<std::uint32_t>> StyledLayer::select(const store::Node& node,
                                                              ValueReader& reader) const {
  const Schema& schema = layer->schema();
  const Box box = node.bounds.empty() ? layer->manifest().bounds : source_box(*this, node);
  std::vector<Filter> all = filters;
  for (int axis = 0; clip && axis < 3; ++axis) {
    if (clip->min[axis] <= box.min[axis] && box.max[axis] <= clip->max[axis]) continue;
    all.push_back({Channel::of(schema, schema.position(), static_cast<std::uint32_t>(axis)),
                   {{clip->min[axis], clip->max[axis]}}});
  }
  if (all.empty()) return std::nullopt;
  return reader.select(*layer, node, all);
}

}  // namespace lodestream::stream
