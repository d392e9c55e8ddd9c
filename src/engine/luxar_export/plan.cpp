#include "engine/luxar_export/plan.hpp"

#include <algorithm>
#include <numeric>
#include <span>

namespace lodestream::engine::luxar_export {
namespace {

// By `ElementKind`. All are well within what the viewer draws of one node. It shows a tile's finest
// level only once the tile fills the screen, so tiles must be about this large.
constexpr std::array<std::uint64_t, 4> kMostInATile = {1 << 21, 1 << 21, 1 << 20, 1 << 21};
// A region under an overview has about this many parts, or up to twice as many.
constexpr std::uint64_t kParts = 16;
// A level has at most this share of the elements of the next.
constexpr double kLeastThinning = 0.45;
// The tiles under an overview have levels of their own, which it need not repeat.
constexpr double kShareOfOverview = 0.125;
// A level is fit to fill a screen if its error is this share of the side, or it has this many.
constexpr double kErrorOnAScreen = 0.003;
constexpr double kElementsOnAScreen = 250'000;

using Nodes = std::vector<std::uint32_t>;

class Planner {
 public:
  explicit Planner(const stream::StyledLayer& style)
      : style_(style),
        most_(kMostInATile[static_cast<std::size_t>(style.layer->schema().kind)]),
        nodes_(style.layer->manifest().node_count),
        finest_(nodes_.size()) {
    for (auto id = static_cast<std::uint32_t>(nodes_.size()); id-- > 0;) {
      nodes_[id] = style.layer->node(id);
      finest_[id] = nodes_[id].child_count > 0 ? finest_in(children(id)) : nodes_[id].count;
    }
  }

  Plan plan() && {
    Nodes roots(style_.layer->manifest().slice_count);
    std::iota(roots.begin(), roots.end(), 0);
    plan_.whole = region_of(std::move(roots), false);
    return std::move(plan_);
  }

 private:
  [[nodiscard]] Nodes children(std::uint32_t id) const {
    Nodes ids(nodes_[id].child_count);
    std::iota(ids.begin(), ids.end(), nodes_[id].first_child);
    return ids;
  }

  [[nodiscard]] std::uint64_t finest_in(std::span<const std::uint32_t> roots) const {
    std::uint64_t count = 0;
    for (const std::uint32_t id : roots) count += finest_[id];
    return count;
  }

  [[nodiscard]] bool in_one_slice(std::span<const std::uint32_t> roots) const {
    return nodes_[roots.front()].slice == nodes_[roots.back()].slice;
  }

  // Puts first those on one side of a plane, and returns their number. The viewer blends tile over
  // tile, so tiles should be boxes that do not overlap.
  [[nodiscard]] std::size_t part_by_plane(std::span<std::uint32_t> roots) const {
    const glm::dvec3 unit = style_.layer->schema().scale * style_.layer->schema().stretch;
    const auto centre = [&](std::uint32_t id) { return nodes_[id].bounds.centre() * unit; };
    Box centres;
    for (const std::uint32_t id : roots) centres.add(centre(id));
    int axis = 0;
    while (centres.extent()[axis] < centres.longest_side()) ++axis;
    const auto rest = std::ranges::stable_partition(
        roots, [&](std::uint32_t id) { return centre(id)[axis] < centres.centre()[axis]; });
    return roots.size() - rest.size();
  }

  void divide(std::span<std::uint32_t> roots, std::uint64_t most, std::vector<Nodes>& parts) const {
    if (finest_in(roots) <= most) {
      parts.emplace_back(roots.begin(), roots.end());
    } else if (roots.size() == 1) {
      Nodes below = children(roots.front());
      divide(below, most, parts);
    } else {
      std::size_t half = in_one_slice(roots) ? part_by_plane(roots) : 0;
      if (half == 0) half = roots.size() / 2;
      divide(roots.first(half), most, parts);
      divide(roots.subspan(half), most, parts);
    }
  }

  // The topmost nodes whose error is at most `error`. Below 0, the leaves.
  [[nodiscard]] Cut cut_at(const Nodes& roots, double error) const {
    Cut cut;
    for (Nodes open(roots.rbegin(), roots.rend()); !open.empty();) {
      const std::uint32_t id = open.back();
      const store::Node& node = nodes_[id];
      open.pop_back();
      if (node.child_count > 0 && node.error > error) {
        for (std::uint32_t i = node.child_count; i-- > 0;) open.push_back(node.first_child + i);
        continue;
      }
      cut.slices += cut.nodes.empty() || nodes_[cut.nodes.back()].slice != node.slice ? 1 : 0;
      cut.count += node.count;
      cut.nodes.push_back(id);
    }
    cut.share = static_cast<double>(cut.count) / static_cast<double>(finest_in(roots));
    return cut;
  }

  // The errors at which the region has ever fewer elements, and few enough for one node.
  [[nodiscard]] std::vector<double> steps_of(const Nodes& roots) const {
    std::vector<std::pair<double, std::int64_t>> savings;  // by error
    for (Nodes open = roots; !open.empty();) {
      const store::Node& node = nodes_[open.back()];
      const Nodes below = children(open.back());
      open.pop_back();
      if (below.empty()) continue;
      savings.emplace_back(node.error, -std::int64_t{node.count});
      for (const std::uint32_t id : below) savings.back().second += nodes_[id].count;
      open.insert(open.end(), below.begin(), below.end());
    }
    std::ranges::sort(savings);
    std::vector<double> errors;
    auto count = static_cast<double>(finest_in(roots));
    const auto most = static_cast<double>(most_);
    double wanted =
        count > most ? std::min(kShareOfOverview * count, most) : kLeastThinning * count;
    for (std::size_t i = 0; i < savings.size(); ++i) {
      count -= static_cast<double>(savings[i].second);
      if (count > wanted || (i + 1 < savings.size() && savings[i + 1].first == savings[i].first))
        continue;
      errors.push_back(savings[i].first);
      wanted = kLeastThinning * count;
    }
    return errors;
  }

  // Thresholds follow from the number of levels alone, so the ladder ends before the first level
  // that would look coarse at the largest size at which it is shown.
  [[nodiscard]] std::vector<Cut> coarse_levels(const Nodes& roots, bool partitioned) const {
    Box box;
    for (const std::uint32_t id : roots) box.add(style_.world_box(nodes_[id]));
    std::array sides = {box.extent().x, box.extent().y, box.extent().z};
    std::ranges::sort(sides);
    // Most of a long region is off the screen by the time that it fills it.
    const double length = std::min(sides[2], 2 * sides[1]);
    const double on_screen = sides[2] > 0 ? length / sides[2] : 1;

    std::vector<Cut> levels;
    double area = finest_threshold(partitioned);
    for (const double error : steps_of(roots)) {
      Cut cut = cut_at(roots, error);
      const double seen =
          on_screen * static_cast<double>(cut.count) / static_cast<double>(cut.slices);
      const double world_error = error * style_.error_scale * style_.magnification();
      // A tile that has more than a screen's worth gets one level in any case.
      const bool needed =
          levels.empty() && finest_in(roots) <= most_ && seen / cut.share > kElementsOnAScreen;
      if (!needed && seen < area * kElementsOnAScreen &&
          world_error > kErrorOnAScreen * std::sqrt(length * sides[1] / area)) {
        break;
      }
      levels.insert(levels.begin(), std::move(cut));
      area /= 2;
    }
    return levels;
  }

  Region region_of(Nodes roots, bool is_part) {
    const std::uint64_t count = finest_in(roots);
    std::vector<Cut> levels;
    std::vector<Nodes> parts;
    if (count <= most_) {
      levels = coarse_levels(roots, is_part);
      levels.push_back(cut_at(roots, -1));
    } else if (in_one_slice(roots)) {
      levels = coarse_levels(roots, true);
      divide(roots, std::max(most_, count / kParts), parts);
    } else {
      // Small slices share a tile, and a large one is a region by itself.
      Nodes small;
      for (const std::uint32_t root : roots) {
        if (finest_[root] <= most_) {
          small.push_back(root);
        } else {
          parts.push_back({root});
        }
      }
      if (!small.empty()) divide(small, most_, parts);
    }
    Region region;
    for (Cut& cut : levels) {
      region.cuts.push_back(plan_.cuts.size());
      plan_.cuts.push_back(std::move(cut));
    }
    for (Nodes& part : parts) region.parts.push_back(region_of(std::move(part), true));
    return region;
  }

  const stream::StyledLayer& style_;
  std::uint64_t most_;
  std::vector<store::Node> nodes_;
  std::vector<std::uint64_t> finest_;  // the elements in the leaves below each node
  Plan plan_;
};

}  // namespace

Plan plan_layer(const stream::StyledLayer& style) {
  return Planner(style).plan();
}

}  // namespace lodestream::engine::luxar_export
