#include "tiler/forest.hpp"

#include <ranges>
#include <utility>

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

}  // namespace

ForestStack::ForestStack(LayerBuild& layer, std::size_t max_points)
    : layer_(layer),
      coarsener_(make_coarsener(layer)),
      workspace_(layer.writer.manifest()),
      columns_{{{{}, layer.schema().record_size},
                {{}, 1},
                {{}, sizeof(Level)},
                {{}, layer.writer.manifest().weight_count() * sizeof(float)}}} {
  for (Column& column : columns_) column.memory = Pages(max_points * column.size + kRecordSlack);
}

OrderedPoints ForestStack::at(std::size_t first, std::size_t count) const {
  return {columns_[0].memory.data() + first * columns_[0].size,
          columns_[1].memory.as<std::uint8_t>() + first, columns_[2].memory.as<Level>() + first,
          reinterpret_cast<float*>(columns_[3].memory.data() + first * columns_[3].size), count};
}

// The lowest level over `above` that thins `points` enough.
Level ForestStack::parent_level(const OrderedPoints& points, Level above) const {
  const double share = above == 0 ? kParentShareOfLeaves : kParentShare;
  const double most = std::max(1.0, share * static_cast<double>(points.count));
  const auto levels = std::views::iota(std::min<int>(above + 1, kTopLevel), int{kTopLevel});
  const auto enough = std::ranges::partition_point(levels, [&](int level) {
    return static_cast<double>(coarsener_->count_at(points, static_cast<Level>(level))) > most;
  });
  return enough == levels.end() ? kTopLevel : static_cast<Level>(*enough);
}

void ForestStack::push_leaf(std::size_t count) {
  const OrderedPoints leaf = above_top(count);
  const store::Node node = coarsener_->measure_leaf(leaf);
  const std::uint32_t root =
      layer_.writer.add_node({leaf.records, {leaf.spacings, count}}, node, {}, workspace_);
  forests_.push_back({.roots = {root}, .points = count, .bounds = node.bounds});
  size_ += count;
}

// Moves all points from `from` up.
void ForestStack::move_points(std::size_t from, std::size_t to) {
  for (const auto& [memory, size] : columns_) {
    std::memmove(memory.data() + to * size, memory.data() + from * size, (size_ - from) * size);
  }
  size_ = size_ - from + to;
}

// `forest` has its points from `first` on. Those above them move down.
void ForestStack::give_parent(Forest& forest, std::size_t first) {
  const OrderedPoints points = at(first, forest.points);
  const Level level = parent_level(points, forest.level);
  store::Node node = coarsener_->coarsen(points, forest, level);
  node.error = std::max(node.error, forest.error);
  const std::uint32_t parent =
      layer_.writer.add_node({points.records, {points.spacings, node.count}, points.weights}, node,
                             std::move(forest.roots), workspace_);
  forest = {{parent}, node.count, level, node.error, forest.bounds};
  move_points(first + points.count, first + node.count);
}

// Null once one parent would do for both.
Forest* ForestStack::next_to_get_a_parent(Forest& lower, Forest& upper) const {
  const std::size_t capacity = layer_.capacity();
  const OrderedPoints both = at(size_ - upper.points - lower.points, upper.points + lower.points);
  const Level level = parent_level(both, std::max(lower.level, upper.level));
  const auto would_skip_a_step = [&](const Forest& side, std::size_t first) {
    const OrderedPoints points = at(first, side.points);
    return side.points > capacity / kSteepestStep &&
           side.points > kSteepestStep * coarsener_->count_at(points, level) &&
           parent_level(points, side.level) < level;
  };
  if (would_skip_a_step(upper, size_ - upper.points)) return &upper;
  if (would_skip_a_step(lower, size_ - both.count)) return &lower;
  if (both.count > kMaxForestNodes * capacity || coarsener_->count_at(both, level) > capacity) {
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
  lower.error = std::max(lower.error, upper.error);
  lower.bounds.add(upper.bounds);
  forests_.pop_back();
}

std::size_t ForestStack::top_size() const {
  std::size_t size = 0;
  for (const Column& column : columns_) size += forests_.back().points * column.size;
  return size;
}

Forest ForestStack::pop(const Writer& write) {
  Forest forest = std::move(forests_.back());
  forests_.pop_back();
  size_ -= forest.points;
  for (std::size_t offset = 0; const auto& [memory, size] : columns_) {
    write(offset, memory.bytes().subspan(size_ * size, forest.points * size));
    offset += forest.points * size;
  }
  return forest;
}

void ForestStack::push(Forest forest, const Reader& read, bool beneath) {
  const std::size_t first = size_ - (beneath ? forests_.back().points : 0);
  move_points(first, first + forest.points);
  for (std::size_t offset = 0; const auto& [memory, size] : columns_) {
    read(offset, memory.bytes().subspan(first * size, forest.points * size));
    offset += forest.points * size;
  }
  forests_.insert(forests_.end() - (beneath ? 1 : 0), std::move(forest));
}

void ForestStack::finish_slice() {
  Forest& forest = forests_.back();
  if (forest.roots.size() > 1) give_parent(forest, size_ - forest.points);
  size_ -= forest.points;
  layer_.add_slice(above_top(1).records, forest.roots.front());
  forests_.pop_back();
}

}  // namespace lodestream::tiler
