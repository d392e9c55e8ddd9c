#include "lod/simulator/world.hpp"

#include <cmath>

namespace lodestream::lod::simulator {
namespace {

using Kind = Thing::Kind;

constexpr int kTreeLevels = 5;

Bounds bounds_of(const Box& box) {
  return {{box.min.begin(), box.min.end()}, {box.max.begin(), box.max.end()}};
}

}  // namespace

std::vector<Box> World::divide(const Box& box) {
  std::vector<Box> cells{box};
  for (std::uint32_t cuts = dice_.below(5); cuts > 0; --cuts) {
    Box& cell = cells[dice_.below(cells.size())];
    const std::size_t axis = dice_.below(3);
    Box rest = cell;
    cell.max[axis] = rest.min[axis] =
        std::lerp(cell.min[axis], cell.max[axis], dice_.between(0.3, 0.7));
    cells.push_back(rest);
  }
  return cells;
}

Choice World::invent_geometry(Thing& owner, std::uint64_t count) {
  if (dice_.chance(0.03)) count = 0;
  const bool streams = owner.kind != Kind::tree && dice_.chance(0.3);
  geometry_.push_back({count * 8, count, streams ? 2 + dice_.below(3) : 1, &owner});
  return {.key = geometry_.size() - 1};
}

Thing& World::invent_tree(const Box& box, double error, int depth) {
  Thing& node = things_.emplace_back(Thing{.kind = Kind::tree, .box = box, .error = error});
  node.levels.push_back(invent_geometry(node, 20 + dice_.below(100)));
  if (depth + 1 == kTreeLevels || dice_.chance(0.15)) return node;
  node.levels.emplace_back();
  for (const Box& cell : divide(box)) {
    const double finer = dice_.chance(0.03) ? 0 : error * dice_.between(0.3, 1);
    node.levels[1].parts.push_back(&invent_tree(cell, finer, depth + 1));
  }
  return node;
}

Thing& World::invent(const Box& box, int depth) {
  const std::uint32_t roll = dice_.below(10);
  const double error = dice_.between(0.02, 0.4);
  if (roll < (depth == 0 ? 3U : 1U)) return invent_tree(box, error, depth);

  Thing& thing = things_.emplace_back(Thing{.box = box, .error = error});
  const auto subtree = [&](bool divided) {
    Choice level;
    for (const Box& cell : divided ? divide(box) : std::vector{box}) {
      level.parts.push_back(&invent(cell, depth + 1));
    }
    return level;
  };
  if (roll == 3 && depth == 0) {
    thing.kind = Kind::slices;
    for (int i = 0; i < 3; ++i) {
      Thing& root = invent_tree(box, error, 1);
      const bool blank = root.levels.size() == 1 && geometry_[root.levels[0].key].count == 0;
      Choice& slice = thing.levels.emplace_back();
      if (!blank && dice_.chance(0.75)) slice.parts.push_back(&root);
    }
  } else if (roll == 4) {
    thing.levels.push_back(invent_geometry(thing, 100));
  } else if (roll >= 7 && depth < 3) {
    thing.kind = Kind::partition;
    thing.levels.push_back(subtree(true));
  } else {
    thing.kind = Kind::group;
    thing.selector = static_cast<Selector>(dice_.below(3));
    const std::uint32_t levels = 1 + dice_.below(5);
    thing.eager = dice_.chance(0.2) ? dice_.below(levels) : 0;
    for (std::uint32_t level = 0; level < levels; ++level) {
      const bool nests = depth < 3 && dice_.chance(level + 1 == levels ? 0.5 : 0.1);
      thing.levels.push_back(nests ? subtree(false)
                                   : invent_geometry(thing, (10 + dice_.below(30)) << level));
    }
  }
  return thing;
}

TreeNode World::tree_node(const Thing& thing) const {
  const Key key = thing.levels[0].key;
  return {key,
          thing.box,
          thing.error,
          geometry_[key].bytes,
          geometry_[key].count,
          thing.levels.size() > 1};
}

Leaf World::leaf(Key key) const {
  return {.key = key, .bytes = geometry_[key].bytes, .reference_energy = 1};
}

void World::enrol(Registry& registry, Thing& thing, const Placement& where) {
  if (thing.kind == Kind::tree) {
    thing.id = registry.add_tree(tree_node(thing), kTreeLevels, where);
    return;
  }
  if (thing.kind == Kind::slices) {
    std::vector<TreeNode> roots;
    roots.reserve(thing.levels.size());
    for (const Choice& slice : thing.levels) {
      roots.push_back(slice.parts.empty() ? TreeNode{} : tree_node(*slice.parts[0]));
    }
    thing.id = registry.add_slices(roots, kTreeLevels, where);
    return;
  }
  if (thing.kind == Kind::leaf) {
    thing.id = registry.add_leaf(leaf(thing.levels[0].key), bounds_of(thing.box), where);
  } else if (thing.kind == Kind::partition) {
    thing.id = registry.add_partition(bounds_of(thing.box), where);
  } else {
    Group group{.selector = thing.selector, .default_level = thing.eager};
    for (const Choice& choice : thing.levels) {
      const int level = static_cast<int>(group.levels.size());
      group.levels.push_back(
          {.leaf = choice.key != 0 ? std::optional(leaf(choice.key)) : std::nullopt,
           .threshold = level == 0 ? 0 : std::ldexp(1, level - 5),
           .error = std::ldexp(thing.error, -level),
           .position_bounds = bounds_of(thing.box)});
    }
    thing.id = registry.add_group(group, where);
  }
  for (std::uint32_t level = 0; level < thing.levels.size(); ++level) {
    for (Thing* part : thing.levels[level].parts) {
      enrol(registry, *part, {.parent = thing.id, .level = level});
    }
  }
}

Thing& World::add_layer(Registry& registry) {
  Box box;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    box.min[axis] = dice_.between(-kRadius, 0);
    box.max[axis] = box.min[axis] + dice_.between(2, kRadius);
  }
  Thing& layer = invent(box, 0);
  enrol(registry, layer, {.dataset = dice_.below(2)});
  return layer;
}

void World::supply(Registry& registry, const Expansion& expansion) {
  const std::vector<Thing*>& parts = geometry_[expansion.key].owner->levels[1].parts;
  std::vector<TreeNode> children;
  children.reserve(parts.size());
  for (const Thing* child : parts) children.push_back(tree_node(*child));
  const std::vector<NodeId> ids = registry.add_children(expansion.node, children);
  for (std::size_t i = 0; i < ids.size(); ++i) parts[i]->id = ids[i];
}

void World::supply_all(Registry& registry, const Thing& thing) {
  if (thing.kind == Kind::tree && thing.levels.size() > 1) {
    supply(registry, {thing.id, thing.levels[0].key});
  }
  for (const Choice& level : thing.levels) {
    for (const Thing* part : level.parts) supply_all(registry, *part);
  }
}

Bytes World::total_bytes() const {
  Bytes total = 0;
  for (const Geometry& each : geometry_) total += each.bytes;
  return total;
}

}  // namespace lodestream::lod::simulator
