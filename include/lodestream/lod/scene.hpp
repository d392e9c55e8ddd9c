// What the host registers: the index of a scene, without its geometry.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "lodestream/lod/camera.hpp"
#include "lodestream/lod/pool.hpp"

namespace lodestream::lod {

/// A leaf, group, partition, tree node or set of slices. A removed node's id stays unknown.
enum class NodeId : std::uint64_t {};
/// The top of the scene, as a parent.
inline constexpr NodeId kScene{};

inline constexpr std::uint32_t kMaxLevels = 65'000;  ///< Of a group; also the most slices.
inline constexpr std::uint32_t kMaxDepth = 500;      ///< Of nodes within nodes.
inline constexpr Bytes kMaxBytes = Bytes{1} << 40;   ///< Of one level.

/// Where a node goes.
struct Placement {
  NodeId parent = kScene;           ///< `kScene`, a partition or a group.
  std::uint32_t level = 0;          ///< In a group: which of its subtree levels.
  Transform transform = kIdentity;  ///< From the node's coordinates to its parent's.
  /// Nodes of one dataset share an archive fault. Below the top, the parent's is used.
  std::uint32_t dataset = 0;
  /// False for a part that the host cannot resync alone: its partition is listed instead.
  bool addressable = true;
};

enum class Element : std::uint8_t { points, splats, lines, mesh };

/// A piece of geometry that is loaded and released as one.
struct Leaf {
  Key key = 0;
  Bytes bytes = 0;  ///< What the pool will count for it: all increments, in its largest slice.
  Element element = Element::points;
  float reference_energy = 0;      ///< Its weight among other leaves; 0 if unknown.
  std::optional<float> quality{};  ///< In [0, 1], for the readout.
};

/// One level of a group.
struct Level {
  /// Absent for a subtree: add its group or partition with a `Placement` that names this level.
  std::optional<Leaf> leaf{};
  double threshold = 0;  ///< `coverage`, `screen_area`: finite, and not below the level before.
  double error = 0;      ///< `footprint`: in scene units, and not above the level before.
  Bounds position_bounds{};
  Bounds center_bounds{};  ///< Used when `position_bounds` are absent.
  /// Bounds without outliers, for the metric alone. Dropped with a warning unless they lie within
  /// `position_bounds`.
  Bounds lod_bounds{};
};

/// Alternative levels of one object, coarsest first.
struct Group {
  Selector selector = Selector::coverage;
  std::vector<Level> levels{};
  /// The eager level: loaded without being picked, and kept as the fallback. Clamped.
  std::uint32_t default_level = 0;
  /// All that the geometry draws on, radii included, if the index knows. It widens the box by
  /// which a part is culled.
  Bounds drawn_bounds{};
};

/// A node of a tree: geometry that its children, all together, replace.
struct TreeNode {
  Key key = 0;
  Box box{};         ///< Of the node and all below it.
  double error = 0;  ///< In scene units. At 0, only `Settings::finest` or a lock opens the node.
  Bytes bytes = 0;   ///< As the pool will count them. Even at 0 the node is loaded.
  std::uint64_t count = 0;    ///< Elements.
  bool has_children = false;  ///< They are asked for when first needed.
};

}  // namespace lodestream::lod
