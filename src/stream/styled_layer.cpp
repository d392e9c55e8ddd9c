#include "stream/styled_layer.hpp"

#include <algorithm>
#include <cmath>
#include <type_traits>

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
  return box.mapped(stretch);
}

// Coarse points are means, and may be rounded to a small part of their cell. The finest are drawn
// where they are.
PointFormat StyledLayer::format_of(const store::Node& node) const {
  PointFormat own = format;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const auto [low, high] = extent(node, axis);
    if (low == high) continue;
    const Channel& shown = *axes[axis].channel;
    const double step = (high - low) / kNarrowSteps;
    const bool whole = visit(shown.field->type, []<class T>(T) { return std::is_integral_v<T>; });
    own.wide |= node.child_count > 0 ? 8 * step * std::abs(axes[axis].stretch) > node.error
                                     : !whole || step > std::abs(shown.scale);
  }
  return own;
}

std::size_t StyledLayer::bytes_for(const store::Node& node) const {
  return clipped_away(node) ? 0 : format_of(node).bytes_for(node.count);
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
