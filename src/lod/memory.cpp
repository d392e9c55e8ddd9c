#include "lod/memory.hpp"

#include <tuple>

namespace lodestream::lod {
namespace {

constexpr auto kGoesLater = [](const auto& a, const auto& b) {
  const auto key = [](const auto& c) {
    return std::tuple(c.wanted_ahead, c.drawable, c.in_view, -c.distance, c.last_shown, c.eager,
                      c.level);
  };
  return key(a) > key(b);
};

}  // namespace

void Selections::notice(std::vector<NodeIndex>& touched) const {
  for (const NodeIndex node : touched) {
    for (const auto& next : ahead) next->views().front()->touch_upward(node);
    if (capture) continue;
    for (const auto& view : shown->views()) view->touch_upward(node);
  }
  touched.clear();
}

bool Evictor::fits(Bytes waiting, Bytes leaving) const {
  pool_.trim(waiting);
  return pool_.resident() + waiting - leaving <= pool_.budget();
}

Evictor::Candidate Evictor::describe(LevelIndex level) const {
  const NodeIndex node = index_.levels[level].node;
  const Node& group = index_.nodes[node];
  const bool eager = index_.number_of(level) == group.eager;
  const auto drawable = [&](const Viewpoint& view) {
    const NodeState& state = view.state(node);
    const bool only_culled =
        state.open && !group.hidden && view.wants(group.parent, group.parent_level);
    return state.wanted || state.drawn || (eager && only_culled);
  };
  // An eager level goes last of its group.
  std::uint32_t last_shown = index_.levels[level].last_shown;
  for (LevelNo other = 0; eager && other < group.levels; ++other) {
    last_shown = std::max(last_shown, index_.levels[group.first_level + other].last_shown);
  }
  return {.level = level,
          .wanted_ahead = selections_.wanted_ahead(level),
          .drawable = selections_.shown->any_view(drawable),
          .in_view = false,
          .distance = 0,
          .last_shown = last_shown,
          .eager = eager};
}

void Evictor::locate_candidates() {
  boxes_.clear();
  for (Candidate& candidate : candidates_) {
    const std::optional<Box> box = index_.world_box(index_.levels[candidate.level].node);
    candidate.in_view = !box;
    candidate.distance = selections_.shown->distance_to(box);
    boxes_.add(0, {.full = box.value_or(Box{}), .robust = {}, .part = {}}, Zone::on_screen);
  }
  for (const auto& view : selections_.shown->views()) {
    if (!view->lens()) continue;
    boxes_.sweep(*view->lens(), unused_);
    unused_.clear();
    for (std::uint32_t i = 0; i < candidates_.size(); ++i) {
      candidates_[i].in_view |= boxes_.zone(i) == Zone::on_screen;
    }
  }
}

void Evictor::list_candidates() {
  const Selection& shown = *selections_.shown;
  candidates_.clear();
  for (const LevelIndex level : loads_.reserved()) {
    const LevelRecord& leaf = index_.levels[level];
    if (leaf.loading || (leaf.pinned && !shown.standing_fit().starved) || shown.keeps(level))
      continue;
    candidates_.push_back(describe(level));
  }
  locate_candidates();
  std::ranges::make_heap(candidates_, kGoesLater);
  listed_ = true;
}

bool Evictor::evict(Bytes waiting, bool prefetched_too) {
  while (!fits(waiting)) {
    if (!listed_) list_candidates();
    if (candidates_.empty() || (candidates_.front().wanted_ahead && !prefetched_too)) return false;
    std::ranges::pop_heap(candidates_, kGoesLater);
    const LevelIndex level = candidates_.back().level;
    candidates_.pop_back();
    if (!index_.levels[level].loading) loads_.release(level);
  }
  return true;
}

/// Evicts, and then cancels loads that the picture does not need. True if evicting was enough.
bool Evictor::give_up_unused(Bytes waiting) {
  if (evict(waiting, true)) return true;
  const Selection& shown = *selections_.shown;
  for (Loads::Running& running : loads_.running()) {
    if (running.level == kNone || shown.keeps(running.level)) continue;
    if (fits(waiting, loads_.leaving())) break;
    loads_.cancel(running);
    if (!index_.levels[running.level].pinned || shown.standing_fit().starved)
      loads_.release(running.level);
  }
  return false;
}

std::uint32_t Evictor::make_room(Bytes waiting, Bytes first) {
  if (waiting > 0) make_spare_room(waiting);
  // A capture has ended its dissolves from the index already.
  if (give_up_unused(waiting) || selections_.capture) return 0;
  Selection& shown = *selections_.shown;

  selections_.notice(loads_.touched);
  const auto release = [&](LevelIndex level) {
    loads_.release(level);
    selections_.notice(loads_.touched);
  };
  // Requests can wait for cancelled loads to end, but a budget that was cut cannot.
  std::uint32_t cut = 0;
  const auto enough = [&] { return fits(0) && fits(waiting, loads_.leaving()); };
  // A group whose fallback has never arrived is emptied only if there is no other way on.
  const auto unblocked = [&] {
    return fits(loads_.running().empty() ? first : 0, loads_.leaving());
  };
  for (bool forced = false; !(forced ? unblocked() : enough());) {
    const std::uint64_t releases = loads_.releases();
    cut += forced ? shown.drop_lagging(true, unblocked, release)
                  : shown.drop_lagging(false, enough, release);
    // Groups have moved off the levels that they lost, which may have left others unused.
    listed_ = false;
    give_up_unused(waiting);
    selections_.notice(loads_.touched);
    if (loads_.releases() > releases) continue;
    if (forced) break;
    forced = true;
  }
  return cut;
}

}  // namespace lodestream::lod
