#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "lod/index.hpp"
#include "lod/watch.hpp"

namespace lodestream::lod {

/// What all stages of a frame read.
struct Moment {
  Settings settings;
  Seconds now = -kInfinity;
  std::uint32_t tick = 0;
  std::optional<std::uint64_t> version;
  bool version_changed = false;

  [[nodiscard]] bool fresh(const LevelRecord& leaf) const {
    return leaf.ready && (!leaf.versioned || !version || leaf.version == *version);
  }
  /// Whether no load could improve the leaf.
  [[nodiscard]] bool finished(const LevelRecord& leaf) const {
    return fresh(leaf) && leaf.complete && !leaf.increments_left;
  }
};

/// The bytes of a set of leaves, each counted once however many views have put it in.
class Tally {
 public:
  void grow(std::size_t levels) { users_.resize(levels); }
  /// True for the first user.
  bool add(LevelIndex level, Bytes bytes) {
    if (users_[level]++ != 0) return false;
    bytes_ += bytes;
    return true;
  }
  void remove(LevelIndex level, Bytes bytes) {
    if (--users_[level] == 0) bytes_ -= bytes;
  }
  /// Takes a leaf out whoever put it in.
  void erase(LevelIndex level, Bytes bytes) {
    if (users_[level] != 0) bytes_ -= bytes;
    users_[level] = 0;
  }
  [[nodiscard]] bool has(LevelIndex level) const { return users_[level] != 0; }
  [[nodiscard]] Bytes bytes() const { return bytes_; }

 private:
  std::vector<std::uint8_t> users_;
  Bytes bytes_ = 0;
};

/// What a leaf adds to a `Tally`. Pinned leaves are counted once and for all by the index.
[[nodiscard]] inline Bytes charge_of(const LevelRecord& leaf) {
  return leaf.pinned ? 0 : leaf.bytes;
}

/// A list without repeats, of nodes or of levels.
class Worklist {
 public:
  void grow(std::size_t count) { listed_.resize(count); }
  void add(std::uint32_t item) {
    if (listed_[item]) return;
    listed_[item] = true;
    items_.push_back(item);
  }
  /// Visits each item, and drops those for which `keep` answers false. `keep` must not add any.
  void filter(const auto& keep) {
    std::size_t kept = 0;
    for (const std::uint32_t item : items_) {
      if (keep(item)) {
        items_[kept++] = item;
      } else {
        listed_[item] = false;
      }
    }
    items_.resize(kept);
  }
  [[nodiscard]] std::span<const std::uint32_t> items() const { return items_; }

 private:
  std::vector<std::uint32_t> items_;
  std::vector<bool> listed_;
};

/// What the views of one selection have in common.
struct Demand {
  Tally picked;      ///< The leaves of the picks and their fallbacks, before fitting.
  Worklist pending;  ///< Levels that may need a load.
};

/// A share of the dither range, in steps of 1/kWhole.
struct Interval {
  static constexpr std::uint32_t kWhole = 1 << 16;
  std::uint32_t start = 0;
  std::uint32_t width = kWhole;
  bool operator==(const Interval&) const = default;
};

/// One view's state of a node. It means something only while the node is `open`.
struct alignas(64) NodeState {
  LevelNo anchor = 0;  ///< For hysteresis.
  LevelNo pick = 0;
  LevelNo grant = 0;   ///< The fit's answer, until it is taken up as `fitted`.
  LevelNo fitted = 0;  ///< The level that the budget has room for, beside the eager one.
  LevelNo desired = 0;
  LevelNo aspiration = 0;
  LevelNo displayed = 0;
  LevelNo held = kNoLevel;
  LevelNo outgoing = kNoLevel;                    ///< Of a running dissolve.
  std::array<LevelNo, 2> on{kNoLevel, kNoLevel};  ///< Displayed and outgoing, as last switched on.
  Zone zone = Zone::unmeasured;
  std::uint8_t list = 0;  ///< Which watch list, if `slot` is not `kNone`.

  bool open : 1 = false;       ///< The level that holds it is in play, so it is evaluated.
  bool seen : 1 = false;       ///< It has been open before.
  bool selecting : 1 = false;  ///< The picks above lead to it, so it picks for itself.
  bool counted : 1 = false;    ///< Part of the picks or their fallbacks.
  bool wanted : 1 = false;     ///< Part of the fitted selection.
  bool lit : 1 = false;        ///< `displayed` has something to show.
  bool drawn : 1 = false;      ///< It and all above it are switched on.
  bool visible : 1 = false;    ///< It was drawn and on screen when it was last placed.
  bool dirty : 1 = false;      ///< To be resolved in this frame.
  bool hold_spent : 1 = false;
  bool unsettled : 1 = false;  ///< On its way to its desired level.

  LevelNo first_open = kNoLevel;  ///< The lowest of its subtree levels that are open.
  std::uint32_t slot = kNone;
  std::array<std::uint32_t, 2> draw{kNone, kNone};  ///< The places of `on` in the draw list.
  Interval interval;
  Seconds dissolve_end = 0;
  Seconds hold_end = kInfinity;  ///< Finite while the timer of a stale hold runs.
};

static_assert(sizeof(NodeState) == 64);

/// A leaf, or the leaves that a subtree shows, as the holds see them.
struct Summary {
  bool fresh = true;
  bool complete = true;
  bool failed = false;
  bool arrived = true;  ///< Every group in it shows its desired level.
  bool mixed = false;
  std::optional<Element> element;
  std::optional<std::uint64_t> count;
  std::optional<double> energy;
  std::optional<double> quality;  ///< Energy times quality.
};

/// How a selection learns what can be shown.
enum class Residency : std::uint8_t {
  real,     ///< From the commits: a viewer.
  assumed,  ///< Everything is taken as loaded, so the index alone decides: a capture.
  ahead,    ///< The same, and without dissolves: prefetch.
};

/// One view of the scene, from frame to frame. Each stage visits only the nodes that the stage
/// before it changed, so a frame costs one sweep of the watch lists and little else.
class Viewpoint {
 public:
  Viewpoint(Index& index, const Moment& moment, Demand& demand, Residency residency,
            std::vector<Warning>& warnings);
  Viewpoint(const Viewpoint&) = delete;
  Viewpoint& operator=(const Viewpoint&) = delete;

  // ---- pick.cpp: what is open, and what the view asks for.

  /// Takes the camera and slices for the frames to come. A viewport without area changes nothing.
  void aim(const View& view);
  /// Gates the parts and picks a level for each group. Repeating it changes nothing.
  void pick();
  /// Appends the tree nodes that the picks would open if their children were known.
  void list_missing(std::vector<NodeIndex>& missing);
  /// Makes the picks, or else the grants, the fitted selection. Nothing is wanted when `starved`.
  void adopt_fit(bool limited, bool starved);
  /// Has `adopt_fit` look at a node whose grant has changed.
  void regrant(NodeIndex node) { repicked_.push_back(node); }

  // Changes to the scene.
  void grow();
  void added(NodeIndex node);
  void removing(NodeIndex node);
  void reshaped(NodeIndex node);
  void repick_below(NodeIndex root);
  /// Has a node and all above it resolved again, because what they can show has changed.
  void touch_upward(NodeIndex node);
  void touch_all();
  /// Takes the view's picks out of the shared demand.
  void shut();

  // ---- choose.cpp: which level each group shows.

  [[nodiscard]] bool ready(NodeIndex node, LevelNo level) const;
  [[nodiscard]] bool fresh(NodeIndex node, LevelNo level) const;
  [[nodiscard]] Summary summarise(NodeIndex node, LevelNo level) const;

  // ---- show.cpp: dissolves and the draw list.

  /// Resolves the groups that changed, are waiting or are dissolving, and switches levels.
  void resolve();
  /// Resolves only those touched since.
  void resolve_touched();
  /// Whether the node shows a level that the fitted selection does not have.
  [[nodiscard]] bool lags(NodeIndex node) const;
  /// Takes it straight to its fallback, which must be ready unless `forced`. True if it did.
  bool drop(NodeIndex node, bool forced);
  /// Builds the draw list in the scene's order, where residency is assumed.
  void list_draws();
  void clear_draws() { draws_.clear(); }
  [[nodiscard]] std::span<const Draw> draws() const { return draws_; }
  /// Whether some group on screen is still on its way to its desired level.
  [[nodiscard]] bool unsettled() const;
  [[nodiscard]] Seconds next_evaluation() const;
  /// Moves out the queued resyncs of drawable partitions.
  void take_resyncs(std::vector<NodeId>& resyncs);

  // ---- worth.cpp: how steps up are ranked, on one scale for all selectors.

  /// The node's metric, as a length, summed over the pixels that its box takes.
  [[nodiscard]] double exposure(NodeIndex node) const;
  /// The screen error that going up to `level` removes per byte.
  [[nodiscard]] float worth(NodeIndex node, LevelNo level, Bytes bytes, double exposure) const;

  // ---- Questions.

  [[nodiscard]] const std::optional<Lens>& lens() const { return lens_; }
  [[nodiscard]] const NodeState& state(NodeIndex node) const { return states_[node]; }
  void set_grant(NodeIndex node, LevelNo level) { states_[node].grant = level; }
  [[nodiscard]] double metric(NodeIndex node) const {
    const NodeState& state = states_[node];
    return state.slot == kNone ? kNaN : lists_[state.list].metric(state.slot);
  }
  /// Whether the node takes part in a selection that has its parent's level.
  [[nodiscard]] bool present(NodeIndex node) const {
    const Node& child = index_.nodes[node];
    return !child.hidden && (child.inner || states_[node].zone >= Zone::fringe);
  }
  [[nodiscard]] bool on_screen(NodeIndex node) const {
    return states_[node].zone == Zone::on_screen || index_.nodes[node].locked();
  }
  /// Whether the fitted selection has the level.
  [[nodiscard]] bool wants(NodeIndex node, LevelNo level) const {
    const NodeState& state = states_[node];
    return state.wanted && (level == state.fitted || level == index_.nodes[node].eager);
  }
  /// Whether the picture has the level, or keeps it as a fallback.
  [[nodiscard]] bool uses(NodeIndex node, LevelNo level) const;
  /// Whether the node is the root of the slice that its layer will show next.
  [[nodiscard]] bool leads_slice(NodeIndex node) const;

  /// Calls `visit` for `root` and every open node below it, in the scene's order, parents first.
  void for_each_open(NodeIndex root, const auto& visit) const {
    if (!states_[root].open) return;
    visit(root);
    for_each_open_level(root, [&](LevelNo, std::span<const NodeIndex> children) {
      for (const NodeIndex child : children) for_each_open(child, visit);
    });
  }

 private:
  static constexpr LevelNo kClosed = kNoLevel - 1;

  void for_each_open_level(NodeIndex parent, const auto& visit) const {
    for (LevelNo level = states_[parent].first_open; level != kNoLevel;) {
      const LevelIndex at = index_.nodes[parent].first_level + level;
      visit(level, std::span(index_.children(at)));
      level = next_open_[at];
    }
  }
  [[nodiscard]] bool is_open(LevelIndex level) const { return next_open_[level] != kClosed; }
  [[nodiscard]] LevelRecord& record(NodeIndex node, LevelNo level) const {
    return index_.levels[index_.nodes[node].first_level + level];
  }

  // pick.cpp
  void open(NodeIndex node);
  void close(NodeIndex node);
  void open_level(NodeIndex node, LevelNo level);
  void close_levels(NodeIndex node, const auto& closes);
  void watch(NodeIndex node);
  void unwatch(NodeIndex node);
  [[nodiscard]] bool in_play(NodeIndex node, LevelNo level) const;
  void close_idle_levels(NodeIndex node);
  bool update_zone(NodeIndex node);
  LevelNo next_pick(NodeIndex node, bool selecting);
  void count_pick(NodeIndex node, bool add);
  void repick(NodeIndex node);
  void rewant(NodeIndex node);
  void touch(NodeIndex node);

  // choose.cpp
  struct Sums;
  void sum_up(NodeIndex node, LevelNo level, Sums& sums) const;
  [[nodiscard]] bool has_picture(NodeIndex node) const;
  [[nodiscard]] bool tracks_versions(NodeIndex node) const;
  [[nodiscard]] LevelNo coarsest(NodeIndex node, const auto& accept) const;
  [[nodiscard]] LevelNo fallback(NodeIndex node) const;
  LevelNo desired_level(NodeIndex node);
  [[nodiscard]] LevelNo next_aspiration(NodeIndex node) const;
  bool hold_runs(NodeState& state) const;
  bool holds_stale(NodeIndex node, LevelNo instead);
  void warn_empty(NodeIndex node);
  LevelNo guard_empty(NodeIndex node, LevelNo choice);
  [[nodiscard]] bool would_downgrade(NodeIndex node, LevelNo previous) const;
  LevelNo choose_level(NodeIndex node);
  [[nodiscard]] bool awaits_slice(NodeIndex node, LevelNo slice) const;
  LevelNo choose_slice(NodeIndex node);

  void offer_loads(NodeIndex node);
  void resolve_node(NodeIndex node);

  // show.cpp
  double hurry(NodeIndex node, LevelNo coarse);
  void hurry_dissolve(NodeIndex node);
  void change_level(NodeIndex node, LevelNo choice);
  [[nodiscard]] Interval interval_of(const NodeState& state, LevelNo level) const;
  [[nodiscard]] Draw draw_of(NodeIndex node, LevelNo level) const;
  void switch_off(NodeIndex node, std::size_t which);
  void place(NodeIndex node);
  void reweigh(NodeIndex node);

  Index& index_;
  const Moment& moment_;
  Demand& demand_;
  Residency residency_;
  std::vector<Warning>& warnings_;

  std::optional<Camera> camera_;
  std::optional<Lens> lens_, last_lens_;
  Seconds last_time_ = -kInfinity;  // This and `last_lens_` are of the last frame resolved.
  std::vector<SliceChoice> slices_, next_slices_, changed_slices_;  // Sorted.
  bool limited_ = false;
  bool starved_ = false;

  std::vector<NodeState> states_;
  // Links the open levels of each node, so that a layer's other slices cost nothing.
  std::vector<LevelNo> next_open_;
  std::vector<WatchList> lists_;

  std::vector<NodeIndex> to_pick_, picking_, repicked_;
  std::vector<std::vector<NodeIndex>> dirty_;  // By depth.
  Worklist waiting_, dissolving_, missing_, resyncs_;

  std::vector<Draw> draws_;
  std::vector<NodeIndex> draw_owners_;
};

}  // namespace lodestream::lod
