#include "lod/index.hpp"

#include <algorithm>
#include <cmath>

namespace lodestream::lod {
namespace {

bool is_stated(const Bounds& bounds) {
  return !bounds.min.empty() && bounds.min.size() == bounds.max.size();
}

bool is_ordered(const Bounds& bounds) {
  return std::ranges::equal(bounds.min, bounds.max, [](double low, double high) {
    return -kMaxCoordinate <= low && low <= high && high <= kMaxCoordinate;
  });
}

/// `bounds` if they are stated, or else empty ones.
Bounds checked(const Bounds& bounds) {
  if (!is_stated(bounds)) return {};
  require(is_ordered(bounds), "bounds must be finite, with min <= max");
  return bounds;
}

bool lies_within(const Bounds& inner, const Bounds& outer) {
  return is_stated(inner) && is_ordered(inner) &&
         std::ranges::equal(inner.min, outer.min, std::greater_equal()) &&
         std::ranges::equal(inner.max, outer.max, std::less_equal());
}

/// A dimension that one of the two lacks counts there as [0, 0].
void extend(Bounds& all, Bounds more) {
  if (more.min.empty()) return;
  if (all.min.empty()) all = more;
  const std::size_t dimensions = std::max(all.min.size(), more.min.size());
  for (auto* side : {&all.min, &all.max, &more.min, &more.max}) side->resize(dimensions);
  for (std::size_t i = 0; i < dimensions; ++i) {
    all.min[i] = std::min(all.min[i], more.min[i]);
    all.max[i] = std::max(all.max[i], more.max[i]);
  }
}

struct GroupBounds {
  Bounds full, robust;
  std::size_t with_robust = 0;
  bool dropped_robust = false;
};

GroupBounds bounds_of(const Group& group) {
  GroupBounds all;
  for (const Level& level : group.levels) {
    const Bounds full =
        checked(level.position_bounds.min.empty() ? level.center_bounds : level.position_bounds);
    const bool robust = lies_within(level.lod_bounds, full);
    extend(all.full, full);
    extend(all.robust, robust ? level.lod_bounds : full);
    all.with_robust += robust ? 1 : 0;
    all.dropped_robust |=
        !robust && !(level.lod_bounds.min.empty() && level.lod_bounds.max.empty());
  }
  if (all.with_robust == 0) all.robust = {};
  return all;
}

void check_error(double error) {
  require(error >= 0 && error <= kMaxCoordinate, "an error must be finite and not negative");
}

void check(const Leaf& leaf) {
  require(leaf.bytes <= kMaxBytes, "a level may have 1 TiB at most");
  require(leaf.element <= Element::mesh, "unknown kind of element");
}

void check(const TreeNode& node) {
  require(is_valid(node.box), "a box must be finite, with min <= max");
  check(Leaf{.bytes = node.bytes});
  check_error(node.error);
}

void check(const Group& group) {
  require(!group.levels.empty() && group.levels.size() <= kMaxLevels,
          "a group needs from 1 to 65,000 levels");
  require(group.selector <= Selector::footprint, "unknown selector");
  const Level* before = &group.levels.front();
  for (const Level& level : group.levels) {
    if (level.leaf) check(*level.leaf);
    if (group.selector == Selector::footprint) {
      check_error(level.error);
      require(level.error <= before->error, "errors must not grow from level to level");
    } else {
      require(std::isfinite(level.threshold) && level.threshold >= before->threshold,
              "thresholds must be finite and must not fall: see repair_ladder");
    }
    before = &level;
  }
}

}  // namespace

Index::Index() : nodes(1), details(1), levels(1), level_details(1) {
  nodes[kTop] = {.levels = 1, .kind = Kind::top, .has_subtree = true};
  details[kTop].placed = std::make_unique<Placed>();
  levels[0].node = kTop;
}

NodeIndex Index::find(NodeId id) const {
  const auto node = static_cast<NodeIndex>(static_cast<std::uint64_t>(id));
  const bool known = node < nodes.size() && nodes[node].kind > Kind::top && id_of(node) == id;
  return known ? node : kNone;
}

NodeId Index::id_of(NodeIndex node) const {
  return NodeId{std::uint64_t{details[node].generation} << 32 | node};
}

NodeIndex Index::parent_for(const Placement& where) const {
  require(is_valid(where.transform), "a transform must be finite");
  const NodeIndex parent = where.parent == kScene ? kTop : find(where.parent);
  require(parent != kNone, "the parent is unknown");
  const Node& node = nodes[parent];
  require(node.kind != Kind::tree && node.kind != Kind::slices && where.level < node.levels &&
              !levels[node.first_level + where.level].leaf,
          "a node goes in the scene, a partition or a subtree level of a group");
  require(node.depth + 1U < kMaxDepth, "nodes are nested too deeply");
  return parent;
}

NodeIndex Index::create(Kind kind, std::size_t level_count, NodeIndex parent,
                        LevelNo parent_level) {
  auto first = static_cast<LevelIndex>(levels.size());
  if (const auto run = free_levels_.find(level_count); run != free_levels_.end()) {
    first = run->second;
    free_levels_.erase(run);
  } else {
    levels.resize(first + level_count);
    level_details.resize(first + level_count);
  }
  auto node = static_cast<NodeIndex>(nodes.size());
  if (free_nodes_.empty()) {
    nodes.emplace_back();
    details.emplace_back();
  } else {
    node = free_nodes_.back();
    free_nodes_.pop_back();
  }
  const Node& above = nodes[parent];
  nodes[node] = {.parent = parent,
                 .first_level = first,
                 .levels = static_cast<LevelNo>(level_count),
                 .parent_level = parent_level,
                 .depth = static_cast<std::uint16_t>(above.depth + 1),
                 .kind = kind,
                 .part = above.kind == Kind::partition || above.kind == Kind::tree,
                 .inner = above.kind == Kind::tree};
  nodes[node].lock = inherited_lock(node);
  for (std::size_t level = 0; level < level_count; ++level) levels[first + level].node = node;
  auto& siblings = level_details[above.first_level + parent_level].children;
  details[node].owner = details[parent].owner;
  details[node].position = static_cast<std::uint32_t>(siblings.size());
  siblings.push_back(node);
  return node;
}

NodeIndex Index::create_placed(Kind kind, std::size_t level_count, const Placement& where) {
  const NodeIndex parent = parent_for(where);
  const NodeIndex node = create(kind, level_count, parent, static_cast<LevelNo>(where.level));
  auto placed = std::make_unique<Placed>();
  placed->local = where.transform;
  placed->world = compose(owner(parent).world, where.transform);
  placed->dataset = parent == kTop ? where.dataset : owner(parent).dataset;
  placed->addressable = where.addressable;
  details[node].placed = std::move(placed);
  details[node].owner = node;
  return node;
}

void Index::fill_leaf(LevelIndex level, const Leaf& leaf) {
  LevelRecord& record = levels[level];
  record.leaf = true;
  record.versioned = nodes[record.node].kind != Kind::tree;
  record.key = leaf.key;
  record.bytes = leaf.bytes;
  record.element = leaf.element;
  level_details[level].reference_energy = leaf.reference_energy;
  level_details[level].quality = leaf.quality.value_or(-1);
}

void Index::fill_tree_node(NodeIndex node, const TreeNode& source) {
  const LevelIndex own = nodes[node].first_level;
  fill_leaf(own, {.key = source.key, .bytes = source.bytes});
  levels[own].count = source.count;
  level_details[own].error = source.error;
  details[node].box = source.box;
  finish(node);
}

NodeIndex Index::create_tree_node(const TreeNode& source, NodeIndex parent, LevelNo parent_level) {
  const NodeIndex node = create(Kind::tree, source.has_children ? 2 : 1, parent, parent_level);
  fill_tree_node(node, source);
  return node;
}

/// Works out what follows from a new node's levels.
void Index::finish(NodeIndex node) {
  Node& added = nodes[node];
  const auto own = std::span(levels).subspan(added.first_level, added.levels);
  added.has_subtree =
      std::ranges::any_of(own, [](const LevelRecord& level) { return !level.leaf; });
  if (added.parent == kTop && (added.kind == Kind::group || added.kind == Kind::tree)) {
    own[added.eager].pinned = own[added.eager].leaf;
  }
  project(node);
  scale_errors(node);
  count_eager(node, true);
}

/// Keeps the bytes of the subtrees above `node` true as it comes or goes.
void Index::count_eager(NodeIndex node, bool added) {
  if (nodes[node].eager == kNoLevel) return;
  const LevelRecord& eager = levels[nodes[node].first_level + nodes[node].eager];
  const Bytes change = added ? eager.bytes : Bytes{0} - eager.bytes;
  if (eager.pinned) pinned_bytes_ += change;
  for (const Node* below = &nodes[node]; below->parent != kNone; below = &nodes[below->parent]) {
    levels[nodes[below->parent].first_level + below->parent_level].bytes += change;
    if (below->parent_level != nodes[below->parent].eager) break;
  }
}

void Index::project(NodeIndex node) {
  if (nodes[node].kind == Kind::tree) return;
  details[node].box = displayed_box(details[node].placed->full, displayed_);
}

/// A footprint threshold is the reciprocal of the world error of the level before.
void Index::scale_errors(NodeIndex node) {
  const Node& group = nodes[node];
  if (group.selector != Selector::footprint || group.kind == Kind::slices) return;
  const double scale = largest_scale(owner(node).world);
  for (LevelIndex level = group.first_level + 1; level < group.first_level + group.levels;
       ++level) {
    const double error = level_details[level - 1].error * scale;
    levels[level].threshold = error > 0 ? 1 / error : kInfinity;
  }
}

NodeIndex Index::add_leaf(const Leaf& leaf, const Bounds& bounds, const Placement& where) {
  check(leaf);
  Bounds full = checked(bounds);
  const NodeIndex node = create_placed(Kind::leaf, 1, where);
  details[node].placed->full = std::move(full);
  fill_leaf(nodes[node].first_level, leaf);
  finish(node);
  return node;
}

NodeIndex Index::add_group(const Group& group, const Placement& where,
                           std::vector<Warning>& warnings) {
  check(group);
  GroupBounds bounds = bounds_of(group);
  Bounds drawn = checked(group.drawn_bounds);
  const std::size_t count = group.levels.size();
  const NodeIndex node = create_placed(Kind::group, count, where);
  nodes[node].selector = group.selector;
  nodes[node].eager = static_cast<LevelNo>(std::min<std::size_t>(group.default_level, count - 1));
  Placed& placed = *details[node].placed;
  placed.full = std::move(bounds.full);
  placed.robust = std::move(bounds.robust);
  placed.drawn = std::move(drawn);
  LevelIndex level = nodes[node].first_level;
  for (const Level& source : group.levels) {
    if (source.leaf) fill_leaf(level, *source.leaf);
    if (group.selector != Selector::footprint) levels[level].threshold = source.threshold;
    level_details[level++].error = source.error;
  }
  finish(node);
  if (bounds.dropped_robust) {
    warnings.push_back({id_of(node), "lod_bounds that are not within position_bounds are ignored"});
  }
  if (bounds.with_robust > 0 && bounds.with_robust < count) {
    warnings.push_back({id_of(node), "only some levels have lod_bounds"});
  }
  return node;
}

NodeIndex Index::add_partition(const Bounds& bounds, const Placement& where) {
  Bounds full = checked(bounds);
  const NodeIndex node = create_placed(Kind::partition, 1, where);
  details[node].placed->full = std::move(full);
  finish(node);
  return node;
}

NodeIndex Index::add_tree(const TreeNode& root, std::uint32_t depth, const Placement& where) {
  check(root);
  const NodeIndex node = create_placed(Kind::tree, root.has_children ? 2 : 1, where);
  details[node].placed->tree_levels = std::clamp(depth, 1U, kMaxDepth);
  fill_tree_node(node, root);
  return node;
}

NodeIndex Index::add_slices(std::span<const TreeNode> roots, std::uint32_t depth,
                            const Placement& where) {
  require(!roots.empty() && roots.size() <= kMaxLevels, "a layer needs from 1 to 65,000 slices");
  for (const TreeNode& root : roots) check(root);
  const NodeIndex node = create_placed(Kind::slices, roots.size(), where);
  details[node].placed->tree_levels = std::clamp(depth, 1U, kMaxDepth);
  nodes[node].eager = kNoLevel;
  finish(node);
  for (std::size_t slice = 0; slice < roots.size(); ++slice) {
    const TreeNode& root = roots[slice];
    if (root.bytes == 0 && root.count == 0 && !root.has_children) continue;
    create_tree_node(root, node, static_cast<LevelNo>(slice));
  }
  return node;
}

void Index::add_children(NodeIndex parent, std::span<const TreeNode> added) {
  require(!added.empty(), "a node with children needs at least one");
  require(nodes[parent].depth < kMaxDepth, "the tree is too deep");
  for (const TreeNode& child : added) check(child);
  level_details[nodes[parent].first_level + 1].children.reserve(added.size());
  for (const TreeNode& child : added) create_tree_node(child, parent, 1);
}

void Index::remove(NodeIndex root) {
  count_eager(root, false);
  auto& siblings =
      level_details[nodes[nodes[root].parent].first_level + nodes[root].parent_level].children;
  details[siblings.back()].position = details[root].position;
  siblings[details[root].position] = siblings.back();
  siblings.pop_back();

  const std::size_t first_freed = free_nodes_.size();
  for_each_below(root, [&](NodeIndex node) { free_nodes_.push_back(node); });
  for (const NodeIndex node : std::span(free_nodes_).subspan(first_freed)) {
    for (LevelNo level = 0; level < nodes[node].levels; ++level) {
      levels[nodes[node].first_level + level] = {};
      level_details[nodes[node].first_level + level] = {};
    }
    free_levels_.emplace(nodes[node].levels, nodes[node].first_level);
    const std::uint32_t generation = details[node].generation + 1;
    nodes[node] = {};
    details[node] = {};
    details[node].generation = generation;
  }
}

void Index::move(NodeIndex root, const Transform& transform) {
  require(is_valid(transform), "a transform must be finite");
  details[root].placed->local = transform;
  for_each_below(root, [&](NodeIndex node) {
    if (Placed* placed = details[node].placed.get()) {
      placed->world = compose(owner(nodes[node].parent).world, placed->local);
    }
    scale_errors(node);
  });
}

LevelNo Index::inherited_lock(NodeIndex node) const {
  const Node& parent = nodes[nodes[node].parent];
  if (parent.lock == kNoLevel) return kNoLevel;
  if (parent.kind == Kind::tree) return static_cast<LevelNo>(std::max(parent.lock - 1, 0));
  return parent.kind == Kind::group ? kNoLevel : parent.lock;
}

void Index::lock(NodeIndex root, LevelNo level) {
  nodes[root].lock = level;
  if (nodes[root].kind == Kind::group) return;
  for_each_below(root, [&](NodeIndex node) {
    if (node != root) nodes[node].lock = nodes[node].inner ? inherited_lock(node) : level;
  });
}

void Index::display(std::span<const std::uint32_t> dimensions) {
  displayed_.assign(dimensions.begin(), dimensions.end());
  for_each_below(kTop, [&](NodeIndex node) {
    project(node);
    if (details[node].placed) details[node].placed->extents.clear();
  });
}

std::optional<Box> Index::world_box(NodeIndex node) const {
  if (!details[node].box) return std::nullopt;
  return transformed(owner(node).world, *details[node].box);
}

void Index::unite_drawn(NodeIndex node, Box& box) const {
  const Placed& placed = *details[node].placed;
  if (const auto drawn = displayed_box(placed.drawn, displayed_)) {
    box = unite(box, transformed(placed.world, *drawn));
  }
  for (const auto& [level, extent] : placed.extents) {
    box = unite(box, transformed(placed.world, extent));
  }
  const Node& above = nodes[node];
  if (above.kind == Kind::tree || above.kind == Kind::slices) return;
  for (LevelNo level = 0; above.has_subtree && level < above.levels; ++level) {
    for (const NodeIndex child : children(above.first_level + level)) unite_drawn(child, box);
  }
}

std::optional<Boxes> Index::world_boxes(NodeIndex node) const {
  const std::optional<Box> full = world_box(node);
  if (!full) return std::nullopt;
  Boxes boxes{*full, *full, *full};
  if (const Placed* placed = details[node].placed.get()) {
    if (const auto robust = displayed_box(placed->robust, displayed_)) {
      boxes.robust = transformed(placed->world, *robust);
    }
    if (nodes[node].part) unite_drawn(node, boxes.part);
  }
  return boxes;
}

}  // namespace lodestream::lod
