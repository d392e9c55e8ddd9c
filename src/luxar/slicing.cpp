#include "luxar/slicing.hpp"

#include <algorithm>
#include <cmath>

#include "base/fail.hpp"

namespace lodestream::luxar {
namespace {

constexpr std::uint64_t kMaxIndexBytes = 64 << 20;

/// The leaf's value that `map` takes to `value`.
std::optional<double> invert(const AxisMap& map, const Dimension& dimension, double value) {
  if (map.permutation) {
    const auto found = std::ranges::find(*map.permutation, std::round(value));
    return found == map.permutation->end() ? value : found - map.permutation->begin();
  }
  const double exact = (value - map.offset) / map.scale;
  if (dimension.kind == DimensionKind::continuous || (map.scale == 1 && map.offset == 0)) {
    return exact;
  }
  // Of the two stops around it, the nearer whose image rounds to the stop that is asked for.
  const auto steps = [&](double at) { return (at - dimension.range[0]) / dimension.step; };
  std::optional<double> best;
  for (const double index : {std::floor(steps(exact)), std::ceil(steps(exact))}) {
    const double stop = dimension.range[0] + index * dimension.step;
    const double image = std::floor(steps(map.scale * stop + map.offset) + 0.5);
    if (std::abs(image - steps(value)) > 1e-6) continue;
    if (!best || std::abs(stop - exact) < std::abs(*best - exact)) best = stop;
  }
  return best;
}

double reach_of(const Leaf& leaf, bool discrete, double step) {
  if (!discrete) return leaf.kind == ElementKind::mesh ? leaf.mesh.slab_tolerance * step : 0;
  // Luxar's viewer allows a point half a unit, however long the step.
  return (leaf.kind == ElementKind::points ? std::min(step, 1.0) : step) / 2;
}

}  // namespace

std::optional<std::vector<Cut>> cuts_of(const Store& store, const Node& leaf,
                                        std::span<const double> position,
                                        std::span<const std::size_t> displayed) {
  std::vector<Cut> cuts;
  for (std::size_t at = 0; at < store.dimensions.size(); ++at) {
    if (std::ranges::count(displayed, at) + std::ranges::count(leaf.leaf.extended, at) > 0)
      continue;
    const Dimension& dimension = store.dimensions[at];
    const std::optional local =
        leaf.axis_maps ? invert((*leaf.axis_maps)[at], dimension, position[at]) : position[at];
    if (!local) return std::nullopt;
    const bool discrete = dimension.kind != DimensionKind::continuous;
    cuts.push_back({at, discrete, *local, reach_of(leaf.leaf, discrete, dimension.step)});
  }
  return cuts;
}

RowFinder::RowFinder(const RowIndex& index, std::uint64_t rows)
    : rows_(rows), run_(index.run), columns_(index.bounds.columns()) {
  if (!index.bounds) return;
  const std::uint64_t values = index.bounds.rows() * columns_;
  if (values * sizeof(float) > kMaxIndexBytes) {
    fail(
        "{}: an index of more than {} bytes is past the limit; the store is damaged, or needs a "
        "partition",
        index.bounds.name(), kMaxIndexBytes);
  }
  bounds_.resize(values);
  index.bounds.read({0, index.bounds.rows()}, bounds_);
}

std::vector<Rows> RowFinder::find(std::span<const Cut> cuts, double margin) const {
  if (bounds_.empty()) return rows_ == 0 ? std::vector<Rows>() : std::vector<Rows>{{0, rows_}};
  std::vector<Rows> found;
  for (std::uint64_t run = 0; run * run_ < rows_; ++run) {
    const bool misses = std::ranges::any_of(cuts, [&](const Cut& cut) {
      const float* ends = &bounds_[run * columns_ + 2 * cut.dimension];
      const double reach = cut.reach + (cut.discrete ? 0 : margin);
      return ends[1] < cut.at - reach || ends[0] > cut.at + reach;
    });
    if (misses) continue;
    if (found.empty() || found.back().end != run * run_) found.push_back({run * run_, 0});
    found.back().end = std::min(rows_, (run + 1) * run_);
  }
  return found;
}

std::uint64_t RowFinder::most_within(std::size_t index, const Dimension& dimension,
                                     double steps) const {
  if (bounds_.empty()) return rows_;
  // A run is found from the stop at which its rows are added until that at which they are taken.
  constexpr double kReach = 0.501;
  std::vector<std::pair<double, std::int64_t>> changes;
  std::int64_t found = 0;
  for (std::uint64_t run = 0; run * run_ < rows_; ++run) {
    const auto size = static_cast<std::int64_t>(std::min(run_, rows_ - run * run_));
    const float* ends = &bounds_[run * columns_ + 2 * index];
    const double low = (ends[0] - dimension.range[0]) / dimension.step;
    const double high = (ends[1] - dimension.range[0]) / dimension.step;
    if (!(low <= high && std::abs(low) + std::abs(high) < 1e15)) return rows_;
    changes.emplace_back(std::ceil(low - kReach) - steps, size);
    changes.emplace_back(std::floor(high + kReach) + 1, -size);
  }
  std::ranges::sort(changes);
  std::int64_t most = 0;
  for (const auto& [stop, change] : changes) most = std::max(most, found += change);
  return static_cast<std::uint64_t>(most);
}

}  // namespace lodestream::luxar
