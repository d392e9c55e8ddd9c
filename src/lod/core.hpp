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

 private:
  using Nodes = std::span<const NodeIndex>;
  using Draws = std::span<const std::span<const Draw>>;

  /// How far the picture has got.
  struct Verdict {
    State state = State::settled;
    std::optional<Failure> failure;
    Seconds next_evaluation = kInfinity;

    [[nodiscard]] bool quiescent() const {
      return state == State::settled || state == State::budget_limited;
    }
  };
  /// What a capture keeps of its frame, from `advance` through the polls that follow.
  struct Shot {
    std::size_t views = 0;
    bool skipped = true;
    bool listed = false;  ///< The views' draw lists are those of the present selection.
    std::uint32_t dissolves_cut = 0;
    std::optional<Seconds> last_progress{};
  };

  void check(const Frame& frame) const;
  [[nodiscard]] bool can_show(const Frame& frame) const;

  // The stages, in the order of a frame.
  /// Advances the clocks and aims the views. Returns the time from which lazy leaves reload.
  Seconds begin_frame(const Frame& frame);
  /// Returns whether the picture gained by one of them.
  bool take_in_loads(Seconds now);
  Picks pick();
  /// Returns how many dissolves a capture had to end.
  std::uint32_t resolve(const Fit& fit);
  /// Picks, fits and resolves a capture's frame. If the picks lack children, it stops there and
  /// returns their parents: picking is the one stage that can be repeated without effect.
  Nodes select_shot();
  /// Selects the views to prefetch for from the children at hand, and returns who lacks some.
  Nodes select_ahead();
  [[nodiscard]] Verdict judge(const Fit& fit, const Backlog& backlog, Nodes missing) const;
  [[nodiscard]] Verdict watch_for_stall(Verdict verdict, const Backlog& backlog, Seconds now);
  /// One list for each of `views`, even if the frame was skipped.
  Draws list_draws(std::size_t views);
  /// Empty lists until the frame is quiescent.
  Draws list_shot_draws(const Verdict& verdict);
  std::span<const Expansion> list_expansions(Nodes missing, Nodes missing_ahead);
  std::span<const NodeId> list_resyncs();
  const Plan& publish(Verdict verdict, Draws draws, std::span<const Expansion> expansions,
                      std::uint32_t dissolves_cut);
  const Plan& skip(std::size_t views);
  const Plan& skip_shot();

  [[nodiscard]] bool waits_for_update() const;
  [[nodiscard]] std::optional<Failure> failure_of(const Fit& fit, const Backlog& backlog) const;
  const Plan& hand_over_orders();

  // What lasts from one call to the next.
  Shot shot_;
  Seconds version_seen_ = -kInfinity;
  std::vector<NodeIndex> reshaped_;  // Since the last pick.
  bool ahead_is_stale_ = false;
  std::vector<NodeIndex> missing_ahead_;

  // What the plan points into.
  Loads::Orders orders_;
  std::vector<Warning> told_;
  std::vector<std::span<const Draw>> draws_;
  std::vector<Expansion> expansions_;
  std::vector<NodeId> resyncs_;

  std::vector<NodeIndex> to_expand_;  // Scratch.
};

}  // namespace lodestream::lod
