#include "engine/styling/overview.hpp"

#include <algorithm>
#include <cmath>
#include <deque>
#include <glm/geometric.hpp>
#include <map>
#include <numeric>
#include <set>

#include "scene/statistics.hpp"
#include "stream/node_loader.hpp"

namespace lodestream::engine {
namespace {

using stream::Sketch;
using stream::StyledLayer;

// With fewer points of the sample than this on show, they say too little about the rest.
constexpr std::size_t kEnoughPoints = 200;
constexpr std::size_t kMostPoints = 65536;
constexpr std::size_t kNodesToSearch = 16;

std::vector<std::uint32_t> all_up_to(std::uint32_t count) {
  std::vector<std::uint32_t> indices(count);
  std::iota(indices.begin(), indices.end(), 0);
  return indices;
}

void add_points(const StyledLayer& style, const store::Node& node, bool only_shown,
                std::size_t most, stream::ValueReader& reader, Sketch& points) {
  const auto indices = only_shown ? style.shown(node, reader) : all_up_to(node.count);
  if (indices.empty()) return;
  std::vector<std::uint32_t> some;
  for (std::size_t at = 0; at < indices.size(); at += indices.size() / most + 1) {
    some.push_back(indices[at]);
  }
  const Sketch sketch = style.loader->sketch(style, node, some, reader);
  for (const glm::dvec3& place : sketch.places) {
    points.places.emplace_back(style.transform * glm::dvec4(place, 1));
  }
  points.values.insert(points.values.end(), sketch.values.begin(), sketch.values.end());
}

Sketch points_shown(std::span<const StyledLayer> styles) {
  stream::ValueReader reader;
  const std::size_t most = kMostPoints / styles.size() + kEnoughPoints;
  Sketch points;
  for (const StyledLayer& style : styles)
    add_points(style, style.layer->sample(), true, most, reader, points);
  for (const StyledLayer& style : styles) {
    const store::LayerManifest& layer = style.layer->manifest();
    if (points.places.size() >= kEnoughPoints || layer.sample_count == layer.count) continue;
    for (const store::Node& node : few_nodes(style, all_up_to(layer.slice_count), kNodesToSearch)) {
      add_points(style, node, true, most / kNodesToSearch, reader, points);
    }
  }
  if (points.places.empty()) {
    for (const StyledLayer& style : styles)
      add_points(style, style.layer->sample(), false, most, reader, points);
  }
  return points;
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

Box with_margin(const Box& box) {
  const double margin = 0.02 * box.longest_side();
  return {box.min - margin, box.max + margin};
}

// A slice of few points may have none in the sample, or only what look like strays. So those that
// reach farthest outside are judged by their own points.
void add_slices_outside(const StyledLayer& style, const Box& usual, stream::ValueReader& reader,
                        std::vector<glm::dvec3>& outline) {
  constexpr std::size_t kMostOnASide = 6;
  const store::Layer& layer = *style.layer;
  if (layer.manifest().slice_count == 1) return;
  const Box roomy = with_margin(usual);
  std::array<std::multimap<double, std::uint32_t>, 6> by_reach;
  for (std::uint32_t slice = 0; slice < layer.manifest().slice_count; ++slice) {
    const Box box = style.world_box(layer.node(slice));
    for (int side = 0; side < 6; ++side) {
      const double reach =
          side < 3 ? roomy.min[side] - box.min[side] : box.max[side - 3] - roomy.max[side - 3];
      if (reach <= 0) continue;
      by_reach[side].emplace(reach, slice);
      if (by_reach[side].size() > kMostOnASide) by_reach[side].erase(by_reach[side].begin());
    }
  }
  std::set<std::uint32_t> slices;
  for (const auto& side : by_reach) {
    for (const auto& [reach, slice] : side) slices.insert(slice);
  }
  std::vector<store::Node> roots;
  roots.reserve(slices.size());
  for (const std::uint32_t slice : slices) roots.push_back(layer.node(slice));
  layer.prefetch(roots);
  for (const store::Node& root : roots) {
    Sketch own;
    add_points(style, root, true, 4096, reader, own);
    std::ranges::copy_if(
        own.places, std::back_inserter(outline),
        [box = robust_box(own.places)](const glm::dvec3& point) { return box.contains(point); });
  }
}

}  // namespace

std::vector<store::Node> few_nodes(const StyledLayer& style, std::span<const std::uint32_t> slices,
                                   std::size_t most) {
  const store::Layer& layer = *style.layer;
  std::deque<store::Node> open;
  for (std::size_t i = 0; i < slices.size(); i += (slices.size() + most - 1) / most) {
    if (!style.clipped_away(layer.node(slices[i]))) open.push_back(layer.node(slices[i]));
  }
  std::vector<store::Node> nodes;
  // A damaged table could lead on for ever without adding a node.
  for (std::size_t steps = 0; !open.empty(); open.pop_front(), ++steps) {
    const store::Node node = open.front();
    std::vector<store::Node> children;
    for (std::uint32_t i = 0; i < node.child_count && steps < 64 * most; ++i) {
      const store::Node child = layer.node(node.first_child + i);
      if (!style.clipped_away(child)) children.push_back(child);
    }
    if (children.empty() || nodes.size() + open.size() + children.size() > most + 1) {
      nodes.push_back(node);
    } else {
      open.insert(open.end(), children.begin(), children.end());
    }
  }
  layer.prefetch(nodes);
  return nodes;
}

std::uint32_t fullest_slice(const store::Layer& layer) {
  const auto& slices = layer.slices();
  return static_cast<std::uint32_t>(std::ranges::max_element(slices, {}, &store::Slice::count) -
                                    slices.begin());
}

// In D dimensions, points that are n places apart in Z order lie n^(1/D) apart.
bool is_volume(const store::Layer& layer, stream::ValueReader& reader) {
  constexpr std::size_t kShortLag = 8;
  constexpr std::size_t kLongLag = 128;
  constexpr double kLeastDimension = 2.65;
  const store::Node root = layer.node(fullest_slice(layer));
  if (root.count < 4 * kLongLag) return false;
  const Schema& schema = layer.schema();
  std::vector<glm::dvec3> points(root.count);
  for (int axis = 0; axis < 3; ++axis) {
    const auto values =
        reader.user_values(layer, root, stream::Channel::of(schema, schema.position(), axis));
    for (std::size_t i = 0; i < points.size(); ++i)
      points[i][axis] = values[i] * schema.stretch[axis];
  }
  double growth = 0;
  double pairs = 0;
  for (std::size_t i = 0; i + kLongLag < points.size(); i += 1 + points.size() / 4096) {
    const double ratio = glm::distance(points[i], points[i + kLongLag]) /
                         glm::distance(points[i], points[i + kShortLag]);
    if (!std::isnormal(ratio)) continue;
    growth += std::log(ratio);
    ++pairs;
  }
  return pairs * std::log(double{kLongLag} / kShortLag) > kLeastDimension * growth;
}

Overview overview_of(std::span<const StyledLayer> styles) {
  Sketch points = points_shown(styles);
  const Box usual = robust_box(points.places);
  std::vector<glm::dvec3> outline = std::move(points.places);
  // A sample seldom reaches into corners, while the coarsest level has a point in each.
  Sketch coarsest;
  stream::ValueReader reader;
  for (const StyledLayer& style : styles.first(std::min(styles.size(), kNodesToSearch))) {
    add_points(style, style.layer->node(fullest_slice(*style.layer)), true, store::kMaxCapacity + 1,
               reader, coarsest);
  }
  outline.insert(outline.end(), coarsest.places.begin(), coarsest.places.end());
  std::erase_if(outline, [roomy = with_margin(usual)](const glm::dvec3& point) {
    return !roomy.contains(point);
  });
  if (outline.empty()) outline = {usual.min, usual.max};
  for (const StyledLayer& style : styles) add_slices_outside(style, usual, reader, outline);
  return {std::move(outline), color_range(std::move(points.values))};
}

}  // namespace lodestream::engine
