#include "stream/lines/shown_segments.hpp"

#include "scene/line_record.hpp"

namespace lodestream::stream {

ShownSegments::ShownSegments(const StyledLayer& style, const store::Node& node, ValueReader& reader)
    : style_(style), node_(node), reader_(reader) {
  const Schema& schema = style.layer->schema();
  for (const Filter& filter : style.filters) apply(filter, false);
  const Box box = node.bounds.empty() ? style.layer->manifest().bounds
                                      : node.bounds.mapped(schema.scale, schema.origin);
  for (int axis = 0; style.clip && axis < 3; ++axis) {
    const Interval kept{style.clip->min[axis], style.clip->max[axis]};
    if (kept.low <= box.min[axis] && box.max[axis] <= kept.high) continue;
    apply({Channel::of(schema, schema.position(), static_cast<std::uint32_t>(axis)), {kept}}, true);
  }
}

Channel ShownSegments::at_end(Channel channel) const {
  channel.field = &end_field(style_.layer->schema(), *channel.field);
  return channel;
}

AtEnds ShownSegments::whole_values(const Channel& channel) const {
  return {reader_.user_values(*style_.layer, node_, channel),
          reader_.user_values(*style_.layer, node_, at_end(channel))};
}

// A range cuts a segment where its values leave the range. Single values and labels go by its end:
// that is the node of a neuron that the segment belongs to.
void ShownSegments::apply(const Filter& filter, bool is_clip) {
  parts_.resize(node_.count);
  std::vector<std::uint8_t> passing(node_.count);  // a bit for each end
  for (const int end : {0, 1}) {
    const Filter own{end == 0 ? filter.channel : at_end(filter.channel), filter.intervals};
    for (const std::uint32_t i : reader_.select(*style_.layer, node_, {&own, 1}))
      passing[i] |= 1 << end;
  }
  const bool cuts = is_clip || (!filter.channel.field->categorical &&
                                std::ranges::any_of(filter.intervals, [](const Interval& range) {
                                  return range.low < range.high;
                                }));
  const AtEnds values = cuts ? whole_values(filter.channel) : AtEnds();
  for (std::size_t i = 0; i < parts_.size(); ++i) {
    if (passing[i] == 3) continue;
    double from = !cuts && passing[i] == 2 ? 0 : 1;
    double to = 1 - from;
    for (const Interval& range : cuts ? std::span(filter.intervals) : std::span<Interval>()) {
      const double low = (range.low - values[0][i]) / (values[1][i] - values[0][i]);
      const double high = (range.high - values[0][i]) / (values[1][i] - values[0][i]);
      if (!(std::min(low, high) < 1 && std::max(low, high) > 0)) continue;
      from = std::min({from, low, high});
      to = std::max({to, low, high});
    }
    Part& part = parts_[i];
    part = {std::max(part.from, from), std::min(part.to, to), part.cut_off || passing[i] != 1};
  }
}

std::vector<std::uint32_t> ShownSegments::indices() const {
  std::vector<std::uint32_t> indices;
  indices.reserve(node_.count);
  for (std::uint32_t i = 0; i < node_.count; ++i) {
    if (parts_.empty() || parts_[i].from < parts_[i].to) indices.push_back(i);
  }
  return indices;
}

AtEnds ShownSegments::values(const Channel& channel) const {
  AtEnds values = whole_values(channel);
  for (std::size_t i = 0; i < parts_.size() && !channel.field->categorical; ++i) {
    const double start = values[0][i];
    if (parts_[i].from > 0) values[0][i] = std::lerp(start, values[1][i], parts_[i].from);
    if (parts_[i].to < 1) values[1][i] = std::lerp(start, values[1][i], parts_[i].to);
  }
  return values;
}

AtEnds ShownSegments::coordinates(std::size_t axis) const {
  const WorldAxis& world = style_.axes[axis];
  AtEnds ends;
  if (world.channel && (world.of_slice.empty() || node_.bounds.empty())) {
    ends = values(*world.channel);
  } else {
    ends.fill(std::vector(node_.count, style_.extent(node_, axis).low));
  }
  for (std::vector<double>& end : ends) {
    for (double& value : end) value *= world.stretch;
  }
  return ends;
}

}  // namespace lodestream::stream
