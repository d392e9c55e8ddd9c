// A registry with a host whose loads end only when a test says so.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>
#include <vector>

#include "lodestream/lod.hpp"

namespace lodestream::lod {

using Keys = std::vector<Key>;

inline constexpr Bytes kPlenty = Bytes{1} << 40;
inline constexpr Settings kNoDissolves{.dissolve = 0};

/// A square of side 2 that faces the rig's camera.
inline Bounds square(double x = 0, double z = 0) {
  return {{x - 1, -1, z}, {x + 1, 1, z}};
}

/// Keys from `first` on, of 100, 200, 400 and 800 bytes, at thresholds 0, 1/8, 1/4 and 1/2.
inline Group ladder(Key first = 0, const Bounds& bounds = square()) {
  Group group{.selector = Selector::screen_area};
  for (int level = 0; level < 4; ++level) {
    group.levels.push_back({.leaf = Leaf{.key = first + level, .bytes = Bytes{100} << level},
                            .threshold = level == 0 ? 0 : std::ldexp(1, level - 4),
                            .position_bounds = bounds});
  }
  return group;
}

/// Geometry 0, and then a subtree from the threshold 1/2 on.
inline Group overview(const Bounds& bounds = square()) {
  Group group = ladder(0, bounds);
  group.levels.erase(group.levels.begin() + 1, group.levels.begin() + 3);
  group.levels[1].leaf.reset();
  return group;
}

/// A quadtree over a square of the plane z = 0. The root's key is 1, and the children of k are
/// 4k to 4k + 3. Errors halve with depth.
struct Quadtree {
  static constexpr Bytes kNodeBytes = 100;
  int levels = 3;
  double side = 2;
  double root_error = 0.02;
  Vec3 center{};
  Key offset = 0;  ///< Added to all keys.

  [[nodiscard]] TreeNode node(Key key = 1) const {
    if (key == 1) {
      return {.key = 1 + offset,
              .box = {{center[0] - side / 2, center[1] - side / 2, center[2]},
                      {center[0] + side / 2, center[1] + side / 2, center[2]}},
              .error = root_error,
              .bytes = kNodeBytes,
              .count = 10,
              .has_children = levels > 1};
    }
    TreeNode child = node(key / 4);
    for (const unsigned axis : {0, 1}) {
      const double middle = (child.box.min[axis] + child.box.max[axis]) / 2;
      ((key >> axis & 1) != 0 ? child.box.min : child.box.max)[axis] = middle;
    }
    child.key = key + offset;
    child.error /= 2;
    child.has_children = key < Key{1} << 2 * (levels - 1);
    return child;
  }
  [[nodiscard]] std::vector<TreeNode> children(Key parent) const {
    const Key first = 4 * (parent - offset);
    return {node(first), node(first + 1), node(first + 2), node(first + 3)};
  }
};

class Rig {
 public:
  explicit Rig(const Settings& settings = kNoDissolves, Bytes budget = kPlenty,
               Mode mode = Mode::viewer)
      : pool(budget), registry(pool, mode, settings) {
    want(0);
  }

  /// Zooms so that `square()` takes this share of the viewport.
  void zoom(double area) { camera.half_height = 1 / std::sqrt(area); }
  /// Zooms so that `ladder()` picks `level`, whatever it picked before.
  void want(int level) { zoom(0.09 * (1 << level)); }
  NodeId add(const Quadtree& tree) {
    trees.push_back(tree);
    return registry.add_tree(tree.node(), tree.levels);
  }

  /// Evaluates a viewer's frame `elapsed` after the last.
  const Plan& step(Seconds elapsed = 0) {
    time += elapsed;
    return follow(registry.evaluate(frame()));
  }
  /// Moves a capture on by `elapsed`, supplying the index that it asks for.
  void advance(Seconds elapsed = 0) {
    time += elapsed;
    for (auto lacks = registry.advance(frame()); !lacks.empty();
         lacks = registry.advance(frame())) {
      supply(lacks);
    }
  }
  const Plan& poll(Seconds now = 0) { return follow(registry.poll(now)); }

  void land(Key key, const Commit& commit = {}) { registry.commit(take(key), commit); }
  void fail(Key key, Fault fault = Fault::chunk) {
    registry.fail(take(key), "no such chunk", fault);
  }
  void abandon(Key key) { registry.abandon(take(key)); }
  void land_all() {
    while (!running.empty()) land(running.begin()->first);
  }
  /// Lands every load until the viewer asks for no more. No time passes.
  const Plan& settle() {
    for (int round = 0; round < 1000; ++round) {
      land_all();
      if (step().expand.empty() && running.empty()) return *plan;
    }
    ADD_FAILURE() << "the scene does not settle";
    return *plan;
  }
  /// A whole frame of a capture.
  const Plan& film(Seconds elapsed = 0) {
    advance(elapsed);
    for (int round = 0; round < 1000 && poll().state == State::loading; ++round) land_all();
    return *plan;
  }

  /// The keys drawn, in rising order.
  [[nodiscard]] Keys shown(std::size_t view = 0) const {
    Keys keys;
    for (const Draw& draw : plan->draw[view]) keys.push_back(draw.key);
    std::ranges::sort(keys);
    return keys;
  }
  /// Of weight 0 if it is not drawn.
  [[nodiscard]] Draw draw(Key key) const {
    const auto found = std::ranges::find(plan->draw[0], key, &Draw::key);
    return found == plan->draw[0].end() ? Draw{.weight = 0} : *found;
  }
  /// The loads of the last plan, in its order.
  [[nodiscard]] Keys started() const {
    Keys keys;
    for (const Load& load : plan->load) keys.push_back(load.key);
    return keys;
  }
  [[nodiscard]] Keys released() const { return {plan->release.begin(), plan->release.end()}; }
  [[nodiscard]] Explanation why(NodeId node) const { return registry.explain(node).value(); }

  CountingPool pool;
  Registry registry;
  Camera camera{
      .eye = {0, 0, 10}, .projection = Projection::orthographic, .width = 1000, .height = 1000};
  std::optional<Camera> second_camera, upcoming;
  std::vector<SliceChoice> slices, upcoming_slices;
  Seconds time = 0;
  std::optional<std::uint64_t> version;
  bool playing = false;

  const Plan* plan = nullptr;
  std::vector<Quadtree> trees;  ///< By rising offset.
  std::map<Key, Load> running;
  Keys cancelled, expanded;
  std::size_t loads = 0, releases = 0, warnings = 0;

 private:
  Frame frame() {
    views_ = {{camera, slices}};
    if (second_camera) views_.push_back({*second_camera, slices});
    if (upcoming) ahead_ = {*upcoming, upcoming_slices};
    return {time, views_, {&ahead_, upcoming ? 1U : 0U}, version, playing};
  }
  void supply(std::span<const Expansion> expansions) {
    for (const Expansion& expansion : expansions) {
      const auto after = std::ranges::upper_bound(trees, expansion.key, {}, &Quadtree::offset);
      if (after == trees.begin()) continue;
      registry.add_children(expansion.node, (after - 1)->children(expansion.key));
      expanded.push_back(expansion.key);
    }
  }
  const Plan& follow(const Plan& next) {
    plan = &next;
    for (const auto& [key, load] : running) {
      if (std::ranges::count(next.cancel, load.id) > 0) cancelled.push_back(key);
    }
    for (const Load& load : next.load) running[load.key] = load;
    loads += next.load.size();
    releases += next.release.size();
    warnings += next.warnings.size();
    supply(next.expand);
    return *plan;
  }
  LoadId take(Key key) {
    const LoadId id = running.at(key).id;
    running.erase(key);
    return id;
  }

  std::vector<View> views_;
  View ahead_;
};

}  // namespace lodestream::lod
