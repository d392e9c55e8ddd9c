#include "tiler/forest.hpp"

#include <ranges>
#include <utility>

#include "tiler/kernels.hpp"
#include "tiler/spacing.hpp"

namespace lodestream::tiler {
namespace {

// A parent has at most this share of its children's points. It is a little over a third, so that
// doubling the cubes is enough on a rough surface too.
constexpr double kParentShare = 0.36;

}  // namespace

ForestStack::ForestStack(const Tree& tree, std::size_t max_points)
    : tree_(tree),
      workspace_(tree.writer.manifest()),
      records_(max_points * tree.schema().record_size + kRecordSlack),
      spacings_(max_points),
      gaps_(max_points) {}

OrderedPoints ForestStack::at(std::size_t first, std::size_t count) const {
  return {records_.data() + first * tree_.schema().record_size,
          spacings_.as<std::uint8_t>() + first, gaps_.as<Level>() + first, count};
}

void ForestStack::push_leaf(std::size_t count) {
  const OrderedPoints leaf = above_top(count);
  const Schema& schema = tree_.schema();
  const Box bounds = measure_leaf(schema, tree_.lattice,
                                  {leaf.records, count * schema.record_size}, leaf.spacings);
  const std::uint32_t node =
      tree_.writer.add_leaf({leaf.records, {leaf.spacings, count}}, bounds, workspace_);
  forests_.push_back({.roots = {node}, .points = count});
  size_ += count;
}

ForestStack::Thinning ForestStack::plan_thinning(std::size_t first, std::size_t count,
                                                 Level above) const {
  const std::span<const Level> gaps(at(first, count).gaps + 1, count - 1);
  const auto cubes = [&](int level) { return 1 + count_at_least(gaps, static_cast<Level>(level)); };
  const double most = std::max(1.0, kParentShare * static_cast<double>(count));
  const auto levels = std::views::iota(std::min<int>(above + 1, kTopLevel), int{kTopLevel});
  const auto enough = std::ranges::partition_point(
      levels, [&](int level) { return static_cast<double>(cubes(level)) > most; });
  const int level = enough == levels.end() ? kTopLevel : *enough;
  return {static_cast<Level>(level), cubes(level)};
}

void ForestStack::give_parent(Forest& forest, std::size_t first) {
  const OrderedPoints points = at(first, forest.points);
  const Level level = plan_thinning(first, forest.points, forest.level).level;
  const std::size_t count = coarsen(tree_.schema(), points, level, tree_.blend_colors);
  const std::uint32_t parent = tree_.writer.add_parent({points.records, {points.spacings, count}},
                                                       side_of(level) * tree_.lattice.unit,
                                                       std::move(forest.roots), workspace_);
  forest = {.roots = {parent}, .points = count, .level = level};
}

void ForestStack::join(Level level) {
  Forest upper = std::move(forests_.back());
  forests_.pop_back();
  Forest& lower = forests_.back();
  const std::size_t upper_first = size_ - upper.points;
  const std::size_t first = upper_first - lower.points;
  *at(upper_first, 1).gaps = level;

  const std::size_t capacity = tree_.capacity();
  const std::size_t total = lower.points + upper.points;
  const bool one_parent_will_do =
      total <= kMaxForestNodes * capacity &&
      lower.roots.size() + upper.roots.size() <= store::kMaxChildren &&
      plan_thinning(first, total, std::max(lower.level, upper.level)).points <= capacity;
  if (!one_parent_will_do) {
    const auto needs_parent = [&](const Forest& forest) {
      return forest.roots.size() > store::kMaxChildren / 2 ||
             (forest.roots.size() > 1 && forest.points > capacity / 2);
    };
    if (needs_parent(upper)) give_parent(upper, upper_first);
    if (needs_parent(lower)) give_parent(lower, first);
    const OrderedPoints from = at(upper_first, upper.points);
    const OrderedPoints to = at(first + lower.points, upper.points);
    std::memmove(to.records, from.records, from.count * tree_.schema().record_size);
    std::memmove(to.spacings, from.spacings, from.count);
    std::memmove(to.gaps, from.gaps, from.count);
  }
  lower.roots.insert(lower.roots.end(), upper.roots.begin(), upper.roots.end());
  lower.points += upper.points;
  lower.level = std::max(lower.level, upper.level);
  size_ = first + lower.points;
}

Forest ForestStack::pop(std::vector<std::byte>& points) {
  Forest forest = std::move(forests_.back());
  forests_.pop_back();
  size_ -= forest.points;
  const OrderedPoints from = above_top(forest.points);
  const std::size_t record_size = tree_.schema().record_size;
  points.clear();
  points.reserve(from.count * (record_size + 2));
  const auto append = [&](const void* data, std::size_t size) {
    const auto* bytes = static_cast<const std::byte*>(data);
    points.insert(points.end(), bytes, bytes + size);
  };
  append(from.spacings, from.count);
  append(from.gaps, from.count);
  append(from.records, from.count * record_size);
  return forest;
}

void ForestStack::push(Forest forest, std::span<const std::byte> points) {
  const OrderedPoints to = above_top(forest.points);
  std::memcpy(to.spacings, points.data(), to.count);
  std::memcpy(to.gaps, &points[to.count], to.count);
  std::memcpy(to.records, &points[2 * to.count], to.count * tree_.schema().record_size);
  size_ += forest.points;
  forests_.push_back(std::move(forest));
}

std::uint32_t ForestStack::root() {
  Forest& forest = forests_.back();
  const std::size_t first = size_ - forest.points;
  if (forest.roots.size() > 1) give_parent(forest, first);
  size_ = first + forest.points;
  return forest.roots.front();
}

}  // namespace lodestream::tiler
