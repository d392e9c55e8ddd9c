#include "engine/slicing/slicer.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

namespace lodestream::engine {
namespace {

stream::Interval values_shown(const Dimension& dimension, const LayerDimension& own,
                              const Window& window) {
  if (!own.periods.empty()) {
    const double trail = window.low == window.high ? dimension.trail.value_or(0) : 0;
    return {window.low - trail, window.high};
  }
  if (!window.at_value)
    return {window.low - dimension.rounding(), window.high + dimension.rounding()};
  const double step = dimension.steps[dimension.step_near(window.low)];
  const auto above = std::ranges::lower_bound(own.values, step);
  const bool between = above != own.values.begin() && above != own.values.end() && *above != step;
  if (!between || dimension.kind == DimensionKind::categorical) return {step, step};
  const double nearest = step - above[-1] <= *above - step ? above[-1] : *above;
  return std::abs(nearest - step) <= own.tolerance ? stream::Interval{nearest, nearest}
                                                   : stream::Interval{step, step};
}

// The most of `values` that a window of `length` can hold.
std::size_t most_within(std::span<const double> values, double length) {
  std::size_t most = 1;
  for (std::size_t first = 0, last = 0; last < values.size(); ++last) {
    while (values[last] - values[first] > length) ++first;
    most = std::max(most, last - first + 1);
  }
  return most;
}

// How many periods in a row a window of `length` can touch.
std::size_t most_touched(std::span<const Range> periods, double length) {
  std::size_t most = 1;
  for (std::size_t first = 0; first < periods.size(); ++first) {
    for (std::size_t last = first + most; last < periods.size(); ++last) {
      if (periods[last][0] - periods[first][1] <= length) most = last - first + 1;
    }
  }
  return most;
}

}  // namespace

std::vector<std::uint32_t> slices_at(const Dimensions& dimensions, std::size_t layer,
                                     const Position& position) {
  std::vector<std::uint32_t> slices = {0};
  bool first = true;
  for (std::size_t d = 0; d < position.size(); ++d) {
    const LayerDimension* own = dimensions.in_layer(layer, d);
    if (own == nullptr || (own->of_slice.empty() && own->periods.empty())) continue;
    const auto [low, high] = values_shown(dimensions[d], *own, position[d]);
    const auto shown = [&](std::uint32_t slice) {
      const Range times = own->periods.empty() ? Range{own->of_slice[slice], own->of_slice[slice]}
                                               : own->periods[own->period_of_slice[slice]];
      return times[1] >= low && times[0] <= high;
    };
    if (std::exchange(first, false)) {
      slices.clear();
      for (std::uint32_t slice = 0; slice < own->of_slice.size() + own->period_of_slice.size();
           ++slice) {
        if (shown(slice)) slices.push_back(slice);
      }
    } else {
      std::erase_if(slices, std::not_fn(shown));
    }
  }
  return slices;
}

Slicer::Slicer(const Dimensions& dimensions, const Scene::Data& scene,
               std::span<const double> lengths)
    : dimensions_(dimensions), seats_(scene.layers.size()) {
  for (std::uint32_t layer = 0; layer < scene.layers.size(); ++layer) {
    // A slice's lane is its place on each dimension, modulo the most that a window there holds.
    std::vector<std::vector<std::size_t>> places(scene.layers[layer]->manifest().slice_count);
    for (std::size_t d = 0; d < lengths.size(); ++d) {
      const LayerDimension* own = dimensions.in_layer(layer, d);
      if (own != nullptr && !own->periods.empty()) {
        // Nothing is known of the windows on a continuum. Lengths may round either way.
        const double length = dimensions[d].steps.empty()
                                  ? std::numeric_limits<double>::infinity()
                                  : std::max(lengths[d], dimensions[d].trail.value_or(0)) +
                                        4 * dimensions[d].rounding();
        const std::size_t width = most_touched(own->periods, length);
        for (std::size_t slice = 0; slice < places.size(); ++slice)
          places[slice].push_back(own->period_of_slice[slice] % width);
      }
      if (own == nullptr || own->of_slice.empty() || lengths[d] == 0) continue;
      const std::size_t width = most_within(own->values, lengths[d] + 4 * dimensions[d].rounding());
      for (std::size_t slice = 0; slice < places.size(); ++slice) {
        const auto place =
            std::ranges::lower_bound(own->values, own->of_slice[slice]) - own->values.begin();
        places[slice].push_back(static_cast<std::size_t>(place) % width);
      }
    }
    std::map<std::vector<std::size_t>, std::uint32_t> lane_of;
    for (std::uint32_t slice = 0; slice < places.size(); ++slice) {
      const auto [entry, is_new] = lane_of.try_emplace(places[slice], lanes_.size());
      if (is_new) lanes_.push_back({layer, {}});
      std::vector<std::uint32_t>& slices = lanes_[entry->second].slices;
      seats_[layer].push_back({entry->second, static_cast<std::uint32_t>(slices.size())});
      slices.push_back(slice);
    }
  }
}

std::vector<std::uint32_t> Slicer::choose(const Position& position) const {
  std::vector<std::uint32_t> choices;
  choices.reserve(lanes_.size());
  for (const stream::Lane& lane : lanes_)
    choices.push_back(static_cast<std::uint32_t>(lane.slices.size()));
  for (std::size_t layer = 0; layer < seats_.size(); ++layer) {
    for (const std::uint32_t slice : slices_at(dimensions_, layer, position)) {
      choices[seats_[layer][slice].lane] = seats_[layer][slice].index;
    }
  }
  return choices;
}

}  // namespace lodestream::engine
