// lodestream::lod decides which level of detail to draw, load and release, inside a byte budget.
//
// The host registers the index of a scene, passes cameras and the time, and carries out the plan
// that comes back. The library does no I/O, starts no thread and reads no clock. docs/lod.md
// explains the behaviour.
//
// A viewer evaluates whenever something has happened, and at `next_evaluation`:
//
//     const Plan& plan = registry.evaluate({.time = now, .views = views});
//     // release, cancel, load, supply `plan.expand`, draw `plan.draw[0]`
//
// A capture selects each frame once, from the index alone, and then waits for it:
//
//     for (auto missing = registry.advance(frame); !missing.empty();
//          missing = registry.advance(frame)) {
//       for (const Expansion& e : missing) registry.add_children(e.node, read_children(e.key));
//     }
//     for (;;) {  // To replay the frames before a range, leave this loop out.
//       const Plan& plan = registry.poll(wall_clock());
//       // release, cancel, load
//       if (plan.state != State::loading) break;
//       // sleep until a load ends or `plan.next_evaluation`, and report the loads that ended
//     }
//
// Threads. A registry has no lock: use it, and let it use its pool, from one thread at a time.
// Loader threads hand their results to that thread. Registries share nothing, and the free
// functions may be called from anywhere.
//
// Errors. A value that is wrong in itself, such as a NaN box or an unknown parent, throws
// `std::invalid_argument` and changes nothing. Any other call about an unknown node or load does
// nothing, since the host may lag behind a removal.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "lodestream/lod/camera.hpp"
#include "lodestream/lod/ladder.hpp"
#include "lodestream/lod/plan.hpp"
#include "lodestream/lod/pool.hpp"
#include "lodestream/lod/scene.hpp"

namespace lodestream::lod {

enum class Mode : std::uint8_t {
  viewer,   ///< Shows the best that is resident. Driven by `evaluate`.
  capture,  ///< Shows what the index and the views decide. Driven by `advance` and `poll`.
};

class Registry {
 public:
  /// `pool` must outlive the registry.
  explicit Registry(Pool& pool, Mode mode = Mode::viewer, const Settings& settings = {});
  /// Releases all that it has reserved, so stop the loaders first.
  ~Registry();
  Registry(const Registry&) = delete;
  Registry& operator=(const Registry&) = delete;

  // ---- The scene. It may change at any time; changes show in the next plan.

  /// Geometry with a single level. As a part it is culled by `bounds`, if it has any.
  NodeId add_leaf(const Leaf& leaf, const Bounds& bounds = {}, const Placement& where = {});
  /// Needs at least one level.
  NodeId add_group(const Group& group, const Placement& where = {});
  /// The nodes placed in a partition are its parts. They draw together, and each is loaded and
  /// shown only within 10% of the viewport. `bounds` matter if it is itself a part.
  NodeId add_partition(const Bounds& bounds = {}, const Placement& where = {});
  /// A tree `levels` deep, the root included. Each node with children is a `footprint` group of
  /// two levels: its own geometry, and its children.
  NodeId add_tree(const TreeNode& root, std::uint32_t levels, const Placement& where = {});
  /// One tree per discrete slice, of which each view shows one: see `View::slices`. A root
  /// without bytes, elements or children stands for an empty slice, and is never loaded or drawn.
  NodeId add_slices(std::span<const TreeNode> roots, std::uint32_t levels,
                    const Placement& where = {});
  /// Supplies the children of a tree node, at least one, asked for or not. Returns their ids, or
  /// none if the node is unknown or has its children already. Plans stay valid.
  std::vector<NodeId> add_children(NodeId node, std::span<const TreeNode> children);

  /// Removes a node and all below it, releasing their geometry and cancelling their loads.
  /// A tree, like a set of slices, is removed, moved and hidden only as a whole.
  void remove(NodeId node);
  void move(NodeId node, const Transform& transform);
  /// A hidden node draws and loads nothing. Its geometry is the first to go when room is needed.
  void set_hidden(NodeId node, bool hidden);
  /// Names the level to show, from 0, or returns to automatic. The levels of a tree are its
  /// depths; a partition passes the lock on to every group in it. The budget outranks a lock.
  void lock(NodeId node, std::optional<std::uint32_t> level);
  /// Which dimensions of all `Bounds` are x, y and z. At first 0, 1 and 2.
  void set_displayed_dimensions(std::span<const std::uint32_t> dimensions);
  /// Says that a view update of the host's own is running or waiting. Resyncs wait for it.
  void set_updating(bool updating);
  void set_settings(const Settings& settings);
  /// Forgets all earlier frames, as before a new movie. Resident geometry stays.
  void restart();

  // ---- Frames. Calling one of the other mode's throws `std::logic_error`.

  /// Viewer: one whole frame. Allocates nothing once its lists have grown to the scene.
  const Plan& evaluate(const Frame& frame);

  /// Capture: moves selection and dissolves on to `frame`, without reserving or loading anything.
  /// If that needs more of the index, it returns the nodes to expand instead: supply them all and
  /// call again with the same frame. The outcome depends only on the whole index, the settings,
  /// the budget and the frames so far. The list is valid until the next `advance` or `poll`.
  [[nodiscard]] std::span<const Expansion> advance(const Frame& frame);
  /// Capture: loads and evicts for the last frame advanced to. `now` is the wall clock, on which
  /// retries, stalls and `Plan::next_evaluation` are timed. Call it as often as you like.
  const Plan& poll(Seconds now);

  // ---- Loads. Report them in any order; reports take effect in the next plan.

  void commit(LoadId load, const Commit& commit = {});
  void fail(LoadId load, std::string reason, Fault fault = Fault::chunk);
  /// The load ended without a result, as a rule because it was cancelled.
  void abandon(LoadId load);
  /// Clears a level's failure and has the next plan load it, hidden or not, if there is room.
  /// False if it names neither a lazy leaf nor one that has failed.
  bool retry(NodeId node, std::uint32_t level);

  // ---- Questions, answered as of the last plan.

  /// Whether waiting could not improve the picture: the last plan was settled or budget-limited,
  /// and nothing has been reported or changed since.
  [[nodiscard]] bool quiescent() const;
  /// The least budget that holds the coarsest picture of the scene wherever the views look.
  [[nodiscard]] Bytes least_budget() const;
  /// Every level whose last load failed, latched ones included.
  [[nodiscard]] std::vector<Failure> failures() const;
  /// Nothing for an unknown node or view.
  [[nodiscard]] std::optional<Explanation> explain(NodeId node, std::uint32_t view = 0) const;
  /// For a layers panel: `L3/5 · ~72%`, `L2–4/5 · 12 groups`, or empty for a layer without groups.
  [[nodiscard]] std::string readout(NodeId node, std::uint32_t view = 0) const;
  /// How many locks a level menu offers: the longest ladder in the node, or 0.
  [[nodiscard]] std::uint32_t level_count(NodeId node) const;

 private:
  struct Core;
  std::unique_ptr<Core> core_;
};

}  // namespace lodestream::lod
