#pragma once

#include <memory>
#include <vector>

#include "lod/loads.hpp"
#include "lod/selection.hpp"

namespace lodestream::lod {

/// The selection of the frame, and one for each view to prefetch for.
struct Selections {
  std::unique_ptr<Selection> shown;
  std::vector<std::unique_ptr<Selection>> ahead;
  bool capture = false;

  [[nodiscard]] bool wanted_ahead(LevelIndex level) const {
    return std::ranges::any_of(ahead, [&](const auto& next) { return next->wants(level); });
  }
  void for_each_view(const auto& visit) const {
    for (const auto& view : shown->views()) visit(*view);
    for (const auto& next : ahead) visit(*next->views().front());
  }
  /// Tells the views of levels that have come or gone. A capture's own must not depend on that.
  void notice(std::vector<NodeIndex>& touched) const;
};

/// Makes room in the pool.
class Evictor {
 public:
  Evictor(Index& index, Pool& pool, Loads& loads, Selections& selections)
      : index_(index), pool_(pool), loads_(loads), selections_(selections) {}

  /// Call it before each frame's evictions.
  void begin_frame() { listed_ = false; }
  /// Gives up whatever it takes for `waiting` more bytes to fit, once cancelled loads have ended.
  /// `first` is the size of the most urgent request. Returns how many groups it cut short.
  std::uint32_t make_room(Bytes waiting, Bytes first);
  /// Gives up only what no view wants, now or ahead. True if `bytes` more fit beside the slack.
  bool make_spare_room(Bytes bytes) { return evict(bytes + pool_.slack(), false); }

 private:
  struct Candidate {
    LevelIndex level;
    bool wanted_ahead, drawable, in_view;
    double distance;
    std::uint32_t last_shown;
    bool eager;
  };

  [[nodiscard]] bool fits(Bytes waiting, Bytes leaving = 0) const;
  [[nodiscard]] Candidate describe(LevelIndex level) const;
  void locate_candidates();
  void list_candidates();
  bool evict(Bytes waiting, bool prefetched_too);
  bool give_up_unused(Bytes waiting);

  Index& index_;
  Pool& pool_;
  Loads& loads_;
  Selections& selections_;
  bool listed_ = false;
  std::vector<Candidate> candidates_;  // A heap, with the first to go on top.
  WatchList boxes_{{}};
  std::vector<NodeIndex> unused_;
};

}  // namespace lodestream::lod
