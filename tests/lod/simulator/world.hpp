// A random scene, kept apart from the registry so that plans can be checked against it.
#pragma once

#include <cstdint>
#include <deque>
#include <random>
#include <vector>

#include "lodestream/lod.hpp"

namespace lodestream::lod::simulator {

/// Seeded, and the same with every standard library.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) : engine_(seed) {}
  double between(double low, double high) {
    return low + (high - low) * static_cast<double>(engine_() >> 11) * 0x1p-53;
  }
  std::uint32_t below(std::size_t count) { return static_cast<std::uint32_t>(engine_() % count); }
  bool chance(double probability) { return between(0, 1) < probability; }

 private:
  std::mt19937_64 engine_;
};

struct Thing;

/// Geometry, or else things that divide their parent's box between them. An empty slice has
/// neither.
struct Choice {
  Key key = 0;  ///< 0 for a subtree.
  std::vector<Thing*> parts{};
};

struct Thing {
  enum class Kind : std::uint8_t { leaf, group, partition, tree, slices };
  Kind kind = Kind::leaf;
  Box box{};
  std::vector<Choice> levels{};
  Selector selector = Selector::footprint;
  std::uint32_t eager = 0;
  double error = 0;
  NodeId id{};
  bool hidden = false;
};

struct Geometry {
  Bytes bytes = 0;
  std::uint64_t count = 0;
  std::uint32_t increments = 1;
  Thing* owner = nullptr;
};

class World {
 public:
  /// The scene lies within this distance of the origin along each axis.
  static constexpr double kRadius = 10;

  explicit World(std::uint64_t seed) : dice_(seed), geometry_(1) {}

  /// Makes up a layer and registers it. Trees are registered without their children.
  Thing& add_layer(Registry& registry);
  void supply(Registry& registry, const Expansion& expansion);
  /// Supplies all of the trees in `thing`.
  void supply_all(Registry& registry, const Thing& thing);

  [[nodiscard]] const Geometry& geometry(Key key) const { return geometry_[key]; }
  [[nodiscard]] std::size_t key_count() const { return geometry_.size(); }
  [[nodiscard]] Bytes total_bytes() const;

 private:
  Thing& invent(const Box& box, int depth);
  Thing& invent_tree(const Box& box, double error, int depth);
  Choice invent_geometry(Thing& owner, std::uint64_t count);
  std::vector<Box> divide(const Box& box);
  [[nodiscard]] TreeNode tree_node(const Thing& thing) const;
  [[nodiscard]] Leaf leaf(Key key) const;
  void enrol(Registry& registry, Thing& thing, const Placement& where);

  Dice dice_;
  std::deque<Thing> things_;
  std::vector<Geometry> geometry_;
};

}  // namespace lodestream::lod::simulator
