#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "lod/watch.hpp"
#include "lodestream/lod/plan.hpp"
#include "lodestream/lod/scene.hpp"

namespace lodestream::lod {

// Everything in a scene is a node with levels, and a level is either a leaf or a list of child
// nodes. A lone leaf and a partition have one level. A tree node has its geometry and, unless it
// is childless, its children. A set of slices has a level for each tree.

using LevelIndex = std::uint32_t;  ///< Among all levels of the scene.
using LevelNo = std::uint16_t;     ///< Among the levels of one node.

inline constexpr std::uint32_t kNone = ~std::uint32_t{0};
inline constexpr LevelNo kNoLevel = 0xFFFF;
inline constexpr NodeIndex kTop = 0;  ///< The node whose one level holds the scene.
inline constexpr std::uint64_t kUnknownCount = ~std::uint64_t{0};

enum class Kind : std::uint8_t { unused, top, leaf, group, partition, tree, slices };

/// What every frame may read of a node.
struct alignas(32) Node {
  NodeIndex parent = kNone;
  LevelIndex first_level = 0;
  LevelNo levels = 0;
  LevelNo eager = 0;  ///< `kNoLevel` for slices, which have no fallback.
  LevelNo parent_level = 0;
  LevelNo lock = kNoLevel;  ///< Not clamped. In a tree, the depths still to open.
  std::uint16_t depth = 0;
  Kind kind = Kind::unused;
  Selector selector = Selector::footprint;
  bool hidden = false;
  bool has_subtree = false;
  bool part = false;   ///< Culled with a margin: a part of a partition, or a child in a tree.
  bool inner = false;  ///< A child in a tree, which loads and stays with its siblings.
  bool warned_empty = false;
  bool warned_unready = false;

  [[nodiscard]] bool locked() const { return lock != kNoLevel && levels > 1 && eager != kNoLevel; }
};

/// What every frame may read of a level: its entry in the index, and what is resident of it.
struct alignas(64) LevelRecord {
  double threshold = 0;
  Bytes bytes = 0;  ///< Of a subtree: those of its coarsest picture, were all of it in view.
  Key key = 0;
  std::uint64_t count = kUnknownCount;
  std::uint64_t version = 0;
  NodeIndex node = kNone;
  std::uint32_t last_shown = 0;
  std::uint32_t reservation = kNone;  ///< Its place among the levels that hold bytes of the pool.
  float energy = -1;                  ///< Negative if unknown.
  Element element = Element::points;
  bool leaf : 1 = false;
  bool pinned : 1 = false;
  bool versioned : 1 = false;
  bool ready : 1 = false;
  bool complete : 1 = false;
  bool increments_left : 1 = false;
  bool loading : 1 = false;
  bool failed : 1 = false;
  bool prefetch_failed : 1 = false;
};

struct LevelDetail {
  std::vector<NodeIndex> children;
  double error = 0;
  float reference_energy = 0;
  float quality = -1;  ///< Negative if unknown.
  std::uint32_t increments = 0;
};

/// What only a node that the host has placed itself has. Nodes inside trees do without.
struct Placed {
  Transform local = kIdentity;
  Transform world = kIdentity;
  Bounds full, robust, drawn;
  std::map<LevelNo, Box> extents;  ///< From commits.
  std::uint32_t dataset = 0;
  std::uint32_t tree_levels = 0;
  bool addressable = true;
};

struct NodeDetail {
  std::optional<Box> box;  ///< In the coordinates of `owner`.
  std::unique_ptr<Placed> placed;
  NodeIndex owner = kTop;  ///< The nearest placed node, which may be this one.
  std::uint32_t generation = 0;
  std::uint32_t position = 0;  ///< Among its siblings.
};

/// The scene's nodes and levels. Every `add` checks its input before it changes anything.
class Index {
 public:
  Index();

  NodeIndex add_leaf(const Leaf& leaf, const Bounds& bounds, const Placement& where);
  NodeIndex add_group(const Group& group, const Placement& where, std::vector<Warning>& warnings);
  NodeIndex add_partition(const Bounds& bounds, const Placement& where);
  NodeIndex add_tree(const TreeNode& root, std::uint32_t depth, const Placement& where);
  NodeIndex add_slices(std::span<const TreeNode> roots, std::uint32_t depth,
                       const Placement& where);
  void add_children(NodeIndex parent, std::span<const TreeNode> added);
  void remove(NodeIndex root);
  void move(NodeIndex root, const Transform& transform);
  void lock(NodeIndex root, LevelNo level);
  void display(std::span<const std::uint32_t> dimensions);

  /// `kNone` for an id that names nothing, `kScene` included.
  [[nodiscard]] NodeIndex find(NodeId id) const;
  [[nodiscard]] NodeId id_of(NodeIndex node) const;
  [[nodiscard]] bool empty() const { return children(0).empty(); }
  [[nodiscard]] bool displayable() const { return displayed_.size() >= 2; }
  /// Of the eager leaves at the top of the scene, which count against every selection.
  [[nodiscard]] Bytes pinned_bytes() const { return pinned_bytes_; }

  [[nodiscard]] const std::vector<NodeIndex>& children(LevelIndex level) const {
    return level_details[level].children;
  }
  [[nodiscard]] const Placed& owner(NodeIndex node) const {
    return *details[details[node].owner].placed;
  }
  [[nodiscard]] LevelNo number_of(LevelIndex level) const {
    return static_cast<LevelNo>(level - nodes[levels[level].node].first_level);
  }
  [[nodiscard]] bool lacks_children(NodeIndex node) const {
    return nodes[node].kind == Kind::tree && nodes[node].levels == 2 &&
           children(nodes[node].first_level + 1).empty();
  }
  [[nodiscard]] std::optional<Box> world_box(NodeIndex node) const;
  [[nodiscard]] std::optional<Boxes> world_boxes(NodeIndex node) const;

  /// Calls `visit` for `root` and every node below it, parents first.
  void for_each_below(NodeIndex root, const auto& visit) const {
    visit(root);
    const Node& node = nodes[root];
    for (LevelNo level = 0; node.has_subtree && level < node.levels; ++level) {
      for (const NodeIndex child : children(node.first_level + level)) for_each_below(child, visit);
    }
  }

  std::vector<Node> nodes;
  std::vector<NodeDetail> details;
  std::vector<LevelRecord> levels;
  std::vector<LevelDetail> level_details;

 private:
  [[nodiscard]] NodeIndex parent_for(const Placement& where) const;
  NodeIndex create(Kind kind, std::size_t level_count, NodeIndex parent, LevelNo parent_level);
  NodeIndex create_placed(Kind kind, std::size_t level_count, const Placement& where);
  NodeIndex create_tree_node(const TreeNode& source, NodeIndex parent, LevelNo parent_level);
  void fill_tree_node(NodeIndex node, const TreeNode& source);
  void fill_leaf(LevelIndex level, const Leaf& leaf);
  void finish(NodeIndex node);
  void count_eager(NodeIndex node, bool added);
  void project(NodeIndex node);
  void scale_errors(NodeIndex node);
  [[nodiscard]] LevelNo inherited_lock(NodeIndex node) const;
  void unite_drawn(NodeIndex node, Box& box) const;

  std::vector<std::uint32_t> displayed_{0, 1, 2};
  std::vector<NodeIndex> free_nodes_;
  std::multimap<std::size_t, LevelIndex> free_levels_;  // Runs, by length.
  Bytes pinned_bytes_ = 0;
};

}  // namespace lodestream::lod
