#pragma once

#include <memory>
#include <span>
#include <vector>

#include "lod/fit.hpp"
#include "lod/viewpoint.hpp"

namespace lodestream::lod {

/// What the views ask for, whatever the budget.
struct Picks {
  Bytes bytes = 0;
  /// Tree nodes whose children the picks lack. Valid until the next pick.
  std::span<const NodeIndex> missing;
};

/// How the picks fared against a budget.
struct Fit {
  Bytes budget = 0;
  bool limited = false;
  bool starved = false;  ///< Even the coarsest picture does not fit, so nothing is wanted.
};

/// Views that are fitted to the budget together: those of the frame, or one to prefetch for.
class Selection {
 public:
  Selection(Index& index, const Moment& moment, Residency residency,
            std::vector<Warning>& warnings);
  Selection(const Selection&) = delete;
  Selection& operator=(const Selection&) = delete;

  /// Follows the index as it gains nodes.
  void grow();
  void aim(std::span<const View> views);
  [[nodiscard]] Picks pick();
  [[nodiscard]] Fit fit(const Picks& picks, Bytes budget);
  /// Decides what the views show of the fitted levels. A capture also ends dissolves until all that
  /// its frame needs fits the budget; returns how many it ended.
  std::uint32_t resolve(const Fit& fit);
  void resolve_touched();

  /// Takes groups that lag behind the fitted selection straight to their fallback, farthest
  /// first, until `enough()`. Passes each leaf that this frees to `freed`, and returns how many
  /// groups it took. Only if `forced` does it take a group whose fallback is not ready.
  std::uint32_t drop_lagging(bool forced, const auto& enough, const auto& freed) {
    std::uint32_t dropped = 0;
    if (enough()) return dropped;
    for (const Laggard& laggard : laggards()) {
      if (!drop(laggard.node, forced)) continue;
      ++dropped;
      for (const LevelIndex level : leaves_) {
        if (!keeps(level)) freed(level);
      }
      if (enough()) break;
    }
    resolve_touched();
    return dropped;
  }

  /// Whether some view's fitted selection has the leaf.
  [[nodiscard]] bool wants(LevelIndex level) const;
  /// Whether some view wants the leaf or has it in its picture, so that it must not be evicted.
  [[nodiscard]] bool keeps(LevelIndex level) const;
  /// Whether loads of the leaf should run.
  [[nodiscard]] bool needs(LevelIndex level) const;
  [[nodiscard]] bool any_view(const auto& test) const {
    return std::ranges::any_of(views_, [&](const auto& view) { return test(*view); });
  }
  /// From the nearest eye to the centre of the node's box; 0 without a box.
  [[nodiscard]] double distance_to(const std::optional<Box>& box) const;

  [[nodiscard]] std::span<const std::unique_ptr<Viewpoint>> views() const { return views_; }
  [[nodiscard]] Worklist& pending() { return demand_.pending; }
  [[nodiscard]] Bytes picked_bytes() const {
    return index_.pinned_bytes() + demand_.picked.bytes();
  }
  /// The fit that was last resolved, which the views still follow.
  [[nodiscard]] const Fit& standing_fit() const { return standing_fit_; }

 private:
  struct Laggard {
    double distance;
    std::uint32_t order;
    NodeIndex node;
  };

  std::uint32_t fit_dissolves(Bytes budget);
  std::span<const Laggard> laggards();
  bool drop(NodeIndex node, bool forced);
  void list_kept_leaves(NodeIndex root, std::vector<LevelIndex>& leaves) const;

  Index& index_;
  const Moment& moment_;
  Residency residency_;
  std::vector<Warning>& warnings_;
  Demand demand_;
  std::vector<std::unique_ptr<Viewpoint>> views_;
  Fitter fitter_;
  Fit standing_fit_;

  std::vector<NodeIndex> missing_;
  std::vector<Laggard> laggards_;
  std::vector<LevelIndex> leaves_;  // Those kept below the last node dropped, before its drop.
  std::vector<LevelIndex> frame_leaves_;
  Tally frame_;
};

}  // namespace lodestream::lod
