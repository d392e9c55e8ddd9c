#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "lod/viewpoint.hpp"

namespace lodestream::lod {

/// Fits picks that are too large to the budget. It never looks at what is resident.
///
/// Each step from a level to the next is ranked by the screen error it removes per byte, and no
/// higher than the steps that it depends on. The fit is the longest run of the best steps that
/// the budget holds.
class Fitter {
 public:
  explicit Fitter(const Index& index) : index_(index) {}

  /// Sets the grant of every counted node. False if even the coarsest picture does not fit.
  bool fit(std::span<const std::unique_ptr<Viewpoint>> views, Bytes budget, double headroom);

 private:
  struct Charge {
    LevelIndex level;
    Bytes bytes;
  };
  /// Adds `charges_[first, end)`, in place of those from `replaced` to `first`.
  struct Step {
    std::uint32_t replaced, first, end;
    std::uint32_t group;
  };
  struct Candidate {
    Viewpoint* view;
    NodeIndex node;
    LevelNo fitted, grant;
  };
  /// A step's worth, and the same with the bonus for having been granted last frame.
  struct Rank {
    float plain, favoured;
  };

  Bytes charge_level(const Viewpoint& view, LevelIndex level);
  Bytes charge_coarsest(const Viewpoint& view, NodeIndex node);
  void prefetch_steps(const Viewpoint& view, NodeIndex node) const;
  double expose_tree(const Viewpoint& view, NodeIndex node);
  void list_steps(Viewpoint& view, NodeIndex node, Rank ceiling);
  void sort_steps();
  void grant_steps(Bytes limit);

  const Index& index_;
  std::vector<Charge> charges_;
  std::vector<Step> steps_;
  std::vector<Candidate> groups_;
  std::vector<std::uint64_t> order_, spare_;  // The rank, inverted, above the step's number.
  std::vector<double> exposures_;             // By node, in the tree being listed.
  Tally tally_;
};

}  // namespace lodestream::lod
