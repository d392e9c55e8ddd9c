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
// The first step takes most of the time and space of all coarse levels, so it is a little steeper.
constexpr double kParentShareOfLeaves = 0.3;
// Opening a node should not bring in many more points than are needed: a side that a joint parent
// would thin more than this many times gets a parent of its own first.
constexpr std::size_t kSteepestStep = 8;

std::size_t count_cubes(const OrderedPoints& points, Level level) {
  return 1 + count_at_least({points.gaps + 1, points.count - 1}, level);
}

// The lowest level over `above` that thins `points` enough.
Level parent_level(const OrderedPoints& points, Level above) {
  const double share = above == 0 ? kParentShareOfLeaves : kParentShare;
  const double most = std::max(1.0, share * static_cast<double>(points.count));
  const auto levels = std::views::iota(std::min<int>(above + 1, kTopLevel), int{kTopLevel});
  const auto enough = std::ranges::partition_point(levels, [&](int level) {
    return static_cast<double>(count_cubes(points, static_cast<Level>(level))) > most;
  });
  return enough == levels.end() ? kTopLevel : static_cast<Level>(*enough);
}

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
  const Box bounds = measure_leaf(schema, tree_.lattice, {leaf.records, count * schema.record_size},
                                  leaf.spacings);
  const std::uint32_t node =
      tree_.writer.add_leaf({leaf.records, {leaf.spacings, count}}, bounds, workspace_);
  forests_.push_back({.roots = {node}, .points = count, .bounds = bounds});
  size_ += count;
}

// Moves all points from `from` up.
void ForestStack::move_points(std::size_t from, std::size_t to) {
  const OrderedPoints source = at(from, size_ - from);
  const OrderedPoints target = at(to, source.count);
  std::memmove(target.records, source.records, source.count * tree_.schema().record_size);
  std::memmove(target.spacings, source.spacings, source.count);
  std::memmove(target.gaps, source.gaps, source.count);
  size_ = to + source.count;
}

// `forest` has its points from `first` on. Those above them move down.
void ForestStack::give_parent(Forest& forest, std::size_t first) {
  const OrderedPoints points = at(first, forest.points);
  const Level level = parent_level(points, forest.level);
  const std::size_t count =
      coarsen(points, {tree_.schema(), tree_.lattice, level, forest.bounds, tree_.blend_colors});
  const std::uint32_t parent = tree_.writer.add_parent({points.records, {points.spacings, count}},
                                                       side_of(level) * tree_.lattice.unit,
                                                       std::move(forest.roots), workspace_);
  forest = {.roots = {parent}, .points = count, .level = level, .bounds = forest.bounds};
  move_points(first + points.count, first + count);
}

// Null once one parent would do for both.
Forest* ForestStack::next_to_get_a_parent(Forest& lower, Forest& upper) const {
  const std::size_t capacity = tree_.capacity();
  const OrderedPoints both = at(size_ - upper.points - lower.points, upper.points + lower.points);
  const Level level = parent_level(both, std::max(lower.level, upper.level));
  const auto would_skip_a_step = [&](const Forest& side, std::size_t first) {
    const OrderedPoints points = at(first, side.points);
    return side.points > capacity / kSteepestStep &&
           side.points > kSteepestStep * count_cubes(points, level) &&
           parent_level(points, side.level) < level;
  };
  if (would_skip_a_step(upper, size_ - upper.points)) return &upper;
  if (would_skip_a_step(lower, size_ - both.count)) return &lower;
  if (both.count > kMaxForestNodes * capacity || count_cubes(both, level) > capacity) {
    return lower.points > upper.points ? &lower : &upper;
  }
  if (lower.roots.size() + upper.roots.size() > store::kMaxChildren) {
    return lower.roots.size() > upper.roots.size() ? &lower : &upper;
  }
  return nullptr;
}

void ForestStack::join(Level level) {
  Forest& upper = forests_.back();
  Forest& lower = forests_.end()[-2];
  *at(size_ - upper.points, 1).gaps = level;
  while (Forest* side = next_to_get_a_parent(lower, upper)) {
    give_parent(*side, size_ - upper.points - (side == &lower ? lower.points : 0));
  }
  lower.roots.insert(lower.roots.end(), upper.roots.begin(), upper.roots.end());
  lower.points += upper.points;
  lower.level = std::max(lower.level, upper.level);
  lower.bounds.add(upper.bounds);
  forests_.pop_back();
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

void ForestStack::push(Forest forest, std::span<const std::byte> points, bool beneath) {
  const std::size_t first = size_ - (beneath ? forests_.back().points : 0);
  move_points(first, first + forest.points);
  const OrderedPoints to = at(first, forest.points);
  std::memcpy(to.spacings, points.data(), to.count);
  std::memcpy(to.gaps, &points[to.count], to.count);
  std::memcpy(to.records, &points[2 * to.count], to.count * tree_.schema().record_size);
  forests_.insert(forests_.end() - (beneath ? 1 : 0), std::move(forest));
}

std::uint32_t ForestStack::root() {
  Forest& forest = forests_.back();
  if (forest.roots.size() > 1) give_parent(forest, size_ - forest.points);
  return forest.roots.front();
}

}  // namespace lodestream::tiler
