#include "stream/luxar/cutting.hpp"

#include <algorithm>
#include <cmath>

namespace lodestream::luxar {
namespace {

AxisMap map_of(const Node& leaf, std::size_t dimension) {
  return leaf.axis_maps ? (*leaf.axis_maps)[dimension] : AxisMap();
}

// A range over steps takes the stops inside it, and all that rounds to them.
Cut cut_over(Range window, const Dimension& dimension, const AxisMap& map, std::size_t index) {
  if (dimension.kind != DimensionKind::continuous) {
    constexpr double kRounding = 1e-3;
    const auto steps = [&](double at) { return (at - dimension.range[0]) / dimension.step; };
    window = {
        dimension.range[0] + (std::ceil(steps(window[0]) - kRounding) - 0.499) * dimension.step,
        dimension.range[0] + (std::floor(steps(window[1]) + kRounding) + 0.499) * dimension.step};
  }
  return {.dimension = index,
          .discrete = true,
          .at = (0.5 * (window[0] + window[1]) - map.offset) / map.scale,
          .reach = 0.5 * (window[1] - window[0]) / std::abs(map.scale)};
}

Filter categories_in(const Range& window, const SceneAxis& axis, std::size_t dimension) {
  Filter filter{{.dimension = dimension}, {}};
  for (std::size_t label = 0; label < axis.categories.size(); ++label) {
    const double own = axis.categories[label];
    if (own >= 0 && double(label) >= window[0] && double(label) <= window[1])
      filter.ranges.push_back({own - 0.5, own + 0.5});
  }
  return filter;
}

bool misses(const Extents& bounds, const Cut& cut) {
  const double reach = 1.5 * cut.reach;  // bounds may be those from before quantising
  return cut.discrete && cut.dimension < bounds.min.size() &&
         (bounds.max[cut.dimension] < cut.at - reach || bounds.min[cut.dimension] > cut.at + reach);
}

}  // namespace

Box box_of(const Extents& extents, const std::array<std::optional<std::size_t>, 3>& columns,
           const glm::dmat4& map) {
  constexpr double kFarthest = 1e40;
  Box box{glm::dvec3(0), glm::dvec3(0)};
  for (int axis = 0; axis < 3; ++axis) {
    if (!columns[axis] || *columns[axis] >= extents.min.size()) continue;
    box.min[axis] = extents.min[*columns[axis]];
    box.max[axis] = extents.max[*columns[axis]];
  }
  if (extents.empty() || box.empty()) return {};
  box = box.transformed(map);
  const Box usable{glm::dvec3(-kFarthest), glm::dvec3(kFarthest)};
  return usable.contains(box.min) && usable.contains(box.max) ? box : Box();
}

std::array<std::optional<std::size_t>, 3> displayed_columns(const Store& store) {
  std::array<std::optional<std::size_t>, 3> columns;
  std::ranges::copy(store.displayed, columns.begin());
  return columns;
}

bool is_cut_along(const StoreStyle& scene, const Node& leaf, std::size_t dimension) {
  return !scene.axes[dimension].displayed && std::ranges::count(leaf.leaf.extended, dimension) == 0;
}

bool is_passing(const StoreStyle& scene, const Node& leaf) {
  for (std::size_t d = 0; d < std::min(scene.axes.size(), leaf.bounds.min.size()); ++d) {
    const Dimension& dimension = scene.store->dimensions[d];
    const double spanned = leaf.bounds.max[d] - leaf.bounds.min[d] + 0.5 * dimension.step;
    if (scene.axes[d].stepped && is_cut_along(scene, leaf, d) &&
        spanned < dimension.range[1] - dimension.range[0])
      return true;
  }
  return false;
}

std::optional<Section> section_of(const StoreStyle& scene, const LeafStyle& leaf,
                                  std::span<const Range> slice) {
  if (!leaf.shown) return std::nullopt;
  const Store& store = *scene.store;
  Section section{.cuts = {}, .filters = leaf.filters};
  std::vector<double> position(store.dimensions.size());
  std::vector<std::size_t> not_at_a_value;
  for (std::size_t d = 0; d < position.size(); ++d) {
    const Dimension& dimension = store.dimensions[d];
    const SceneAxis& axis = scene.axes[d];
    const Range& window = slice[axis.index];
    if (!is_cut_along(scene, *leaf.node, d)) {
      not_at_a_value.push_back(d);
    } else if (window[0] < window[1]) {
      not_at_a_value.push_back(d);
      if (!axis.categories.empty()) {
        section.filters.push_back(categories_in(window, axis, d));
      } else if (axis.stepped || window[0] > dimension.range[0] || window[1] < dimension.range[1]) {
        section.cuts.push_back(cut_over(window, dimension, map_of(*leaf.node, d), d));
      }
    } else if (!axis.categories.empty()) {
      const double label =
          std::clamp(std::round(window[0]), 0.0, double(axis.categories.size() - 1));
      position[d] = axis.categories[static_cast<std::size_t>(label)];
      if (position[d] < 0) return std::nullopt;
    } else if (dimension.kind == DimensionKind::continuous) {
      position[d] = window[0];
    } else {
      position[d] = dimension.range[0] +
                    std::round((window[0] - dimension.range[0]) / dimension.step) * dimension.step;
    }
  }
  const auto at_values = cuts_of(store, *leaf.node, position, not_at_a_value);
  if (!at_values) return std::nullopt;
  section.cuts.insert(section.cuts.end(), at_values->begin(), at_values->end());
  for (const Cut& cut : section.cuts) {
    if (misses(leaf.node->bounds, cut)) return std::nullopt;
  }
  return section;
}

std::uint64_t most_rows(const StoreStyle& scene, const Node& leaf, const RowFinder& finder,
                        std::span<const double> lengths) {
  std::uint64_t most = finder.rows();
  for (std::size_t d = 0; d < scene.axes.size(); ++d) {
    const SceneAxis& axis = scene.axes[d];
    const Dimension& dimension = scene.store->dimensions[d];
    const double length = lengths[axis.index];
    if (!axis.stepped || !is_cut_along(scene, leaf, d) || (length > 0 && !axis.categories.empty()))
      continue;
    const double steps = (length / dimension.step + 1.01) / std::abs(map_of(leaf, d).scale);
    most = std::min(most, finder.most_within(d, dimension, length > 0 ? std::ceil(steps) : 0));
  }
  return most;
}

}  // namespace lodestream::luxar
