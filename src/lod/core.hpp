#pragma once

#include <vector>

#include "lod/index.hpp"
#include "lod/loads.hpp"
#include "lod/memory.hpp"
#include "lod/requests.hpp"
#include "lodestream/lod.hpp"

namespace lodestream::lod {

/// A registry's state, and the stages of its frames.
struct Registry::Core {
  Core(Pool& host_pool, Mode mode, const Settings& settings);

  const Plan& evaluate(const Frame& frame);
  std::span<const Expansion> advance(const Frame& frame);
  const Plan& poll(Seconds now);

  void restart();
  /// Has the views take up nodes that have just been added to the index.
  void introduce(std::span<const NodeIndex> added);
  /// Notes that the box of `node` has changed, and with it those of the parts around it.
  void reshape(NodeIndex node);
  /// Takes up a node that the host has just placed.
  NodeId place(NodeIndex node);
  /// Has every view pick again from `root` down.
  void repick(NodeIndex root);
  /// Has every view take the boxes from `root` down afresh.
  void moved(NodeIndex root);
  void report(LoadId load, Loads::Report outcome);
  [[nodiscard]] const Viewpoint* view(std::uint32_t number) const;
  [[nodiscard]] Bytes least_budget() const;

  Pool& pool;
  Index index;
  Moment moment;
  Loads loads{index, pool};
  Selections selections;
  Scheduler scheduler{index, moment, pool, loads, selections};
  std::vector<Warning> warnings;
  bool updating = false;
  bool changed = false;         ///< Something has happened since the last plan.
  bool needs_reselect = false;  ///< The scene has changed since a capture's frame was selected.
  Plan plan;
  std::vector<std::span<const Draw>> draws;

 private:
  void check(const Frame& frame) const;
  bool begin_frame(const Frame& frame);
  void take_in_loads(Seconds now);
  void apply_reshapes();
  bool select();
  void select_ahead();
  std::span<const Expansion> list_expansions();
  [[nodiscard]] bool waits_for_update() const;
  [[nodiscard]] std::optional<Failure> failure_of(const Backlog& backlog) const;
  void judge(const Backlog& backlog, bool lacks_index);
  void watch_for_stall(const Backlog& backlog, Seconds now);
  const Plan& publish();
  const Plan& skip();

  bool in_frame_ = false;  // A capture has a frame to poll for.
  bool ahead_is_stale_ = false;
  bool listed_draws_ = false;
  std::size_t view_count_ = 0;
  Bytes fitted_budget_ = 0;
  std::uint32_t dissolves_cut_ = 0;
  Seconds settled_at_ = -kInfinity;
  Seconds version_seen_ = -kInfinity;
  std::optional<Seconds> last_progress_;
  std::vector<NodeIndex> reshaped_, missing_, missing_ahead_;

  // What the plan points into.
  Loads::Orders orders_;
  std::vector<Warning> told_;
  std::vector<Expansion> expansions_;
  std::vector<NodeId> resyncs_;
};

}  // namespace lodestream::lod
