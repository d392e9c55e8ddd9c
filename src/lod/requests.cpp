#include "lod/requests.hpp"

#include <limits>
#include <tuple>

namespace lodestream::lod {
namespace {

constexpr std::uint32_t kTriesBeforeFailing = 3;

constexpr auto kMoreUrgent = [](const auto& a, const auto& b) {
  return std::tuple(!a.nothing_shown, -a.worth, a.depth, a.level) <
         std::tuple(!b.nothing_shown, -b.worth, b.depth, b.level);
};

}  // namespace

bool Scheduler::is_lazy(LevelIndex level) const {
  return index_.number_of(level) != index_.nodes[index_.levels[level].node].eager;
}

/// A viewer does not wait for groups that are off screen.
bool Scheduler::holds_up_picture(LevelIndex level) const {
  const NodeIndex node = index_.levels[level].node;
  const auto in_picture = [&](const Viewpoint& view) {
    return view.state(node).wanted &&
           (view.on_screen(node) || index_.nodes[node].kind == Kind::leaf);
  };
  return selections_.capture || selections_.shown->any_view(in_picture);
}

/// A leaf is worth the least of the steps up that lead to it, so siblings load together and
/// parents before their children.
Scheduler::Request Scheduler::rank(const Viewpoint& view, LevelIndex level) const {
  NodeIndex node = index_.levels[level].node;
  LevelNo number = index_.number_of(level);
  Request request{.worth = std::numeric_limits<float>::infinity(),
                  .depth = index_.nodes[node].depth,
                  .level = level};
  if (!index_.nodes[node].inner && !view.on_screen(node)) return {.level = level};
  bool found_drawn = false;
  while (node != kTop) {
    const Node& group = index_.nodes[node];
    const NodeState& state = view.state(node);
    if (number > group.eager) {
      const Bytes bytes = index_.levels[group.first_level + number].bytes;
      request.worth = std::min(request.worth, view.worth(node, number, bytes, view.exposure(node)));
    }
    if (state.drawn && !found_drawn) {
      found_drawn = true;
      const LevelRecord& shown = index_.levels[group.first_level + state.displayed];
      request.nothing_shown = !state.lit || (shown.leaf && !view.fresh(node, state.displayed)) ||
                              (group.kind == Kind::slices && state.displayed != number);
    }
    number = group.parent_level;
    node = group.parent;
  }
  return request;
}

Bytes Scheduler::bytes_to_reserve(LevelIndex level) const {
  const LevelRecord& leaf = index_.levels[level];
  return leaf.reservation == kNone ? leaf.bytes : 0;
}

std::size_t Scheduler::free_slots(bool counting_prefetch) const {
  const auto taken = std::ranges::count_if(loads_.running(), [&](const Loads::Running& running) {
    return counting_prefetch || (running.purpose == Purpose::picture && !running.cancelled);
  });
  return std::max<std::ptrdiff_t>(std::ptrdiff_t{moment_.settings.max_loads} - taken, 0);
}

void Scheduler::cancel_unneeded() {
  for (Loads::Running& running : loads_.running()) {
    if (running.cancelled) continue;
    const LevelIndex level = running.level;
    // An eager leaf finishes its load, or a long scrub would show nothing new.
    const bool outdated = is_lazy(level) && running.load.version != moment_.version.value_or(0);
    if (!outdated && selections_.shown->needs(level)) {
      running.purpose = Purpose::picture;
    } else if (!outdated && selections_.wanted_ahead(level)) {
      running.purpose = Purpose::prefetch;
    } else if (running.purpose != Purpose::retry) {
      loads_.cancel(running);
    }
  }
}

Backlog Scheduler::list_requests(Seconds now, Seconds settled_at) {
  Backlog backlog;
  Selection& shown = *selections_.shown;
  requests_.clear();
  shown.pending().filter([&](LevelIndex level) {
    const LevelRecord& leaf = index_.levels[level];
    if (moment_.finished(leaf) || !shown.needs(level)) return false;
    const bool names_better =
        backlog.awaited == kNone || (leaf.loading && !index_.levels[backlog.awaited].loading);
    if (names_better && holds_up_picture(level)) backlog.awaited = level;
    if (leaf.failed && loads_.setbacks().at(level).tries >= kTriesBeforeFailing) {
      backlog.hopeless = std::min(backlog.hopeless, level);
    }
    if (leaf.loading) return true;
    Seconds due = loads_.not_before(level);
    if (leaf.ready && is_lazy(level)) due = std::max(due, settled_at);
    if (due <= now) {
      requests_.push_back({.level = level});
    } else {
      backlog.next_request = std::min(backlog.next_request, due);
      backlog.deferred_bytes += bytes_to_reserve(level);
    }
    return true;
  });
  return backlog;
}

std::span<const Scheduler::Request> Scheduler::keep_most_urgent(const Selection& selection,
                                                                std::size_t count) {
  if (count == 0) return {};
  for (Request& request : requests_) {
    const LevelIndex level = request.level;
    for (const auto& view : selection.views()) {
      const NodeState& state = view->state(index_.levels[level].node);
      if (state.wanted || state.drawn) request = std::min(request, rank(*view, level), kMoreUrgent);
    }
  }
  const auto end =
      requests_.begin() + static_cast<std::ptrdiff_t>(std::min(count, requests_.size()));
  std::ranges::partial_sort(requests_, end, kMoreUrgent);
  return {requests_.begin(), end};
}

/// Returns how many groups it cut short.
std::uint32_t Scheduler::evict_for(std::span<const Request> urgent) {
  Bytes waiting = 0;
  for (const Request& request : urgent) waiting += bytes_to_reserve(request.level);
  return evictor_.make_room(waiting, urgent.empty() ? 0 : bytes_to_reserve(urgent[0].level));
}

/// A request that does not fit holds up the lesser ones, except those that need no room.
bool Scheduler::start_requests(std::span<const Request> urgent) {
  bool blocked = false;
  for (const Request& request : urgent) {
    const bool needs_room = index_.levels[request.level].reservation == kNone;
    if ((needs_room && blocked) || !selections_.shown->needs(request.level)) continue;
    blocked |= !loads_.start(request.level, Purpose::picture, moment_);
  }
  return !blocked;
}

void Scheduler::start_retries() {
  for (const auto& [id, number] : retries_) {
    const NodeIndex node = index_.find(id);
    if (node == kNone) continue;
    const LevelIndex level = index_.nodes[node].first_level + number;
    if (index_.levels[level].loading) continue;
    evictor_.make_spare_room(bytes_to_reserve(level));
    loads_.start(level, Purpose::retry, moment_);
  }
  retries_.clear();
}

/// False once there is no room or no slot for more.
bool Scheduler::prefetch(Selection& ahead, Seconds now, Bytes left_free) {
  requests_.clear();
  ahead.resolve_touched();
  ahead.pending().filter([&](LevelIndex level) {
    const LevelRecord& leaf = index_.levels[level];
    if (!leaf.leaf || leaf.ready || leaf.prefetch_failed || !ahead.wants(level)) return false;
    if (!leaf.loading && !leaf.failed && loads_.not_before(level) <= now) {
      requests_.push_back({.level = level});
    }
    return true;
  });
  if (requests_.empty()) return true;
  const auto urgent = keep_most_urgent(ahead, free_slots(true));
  return !urgent.empty() && std::ranges::all_of(urgent, [&](const Request& request) {
    return evictor_.make_spare_room(index_.levels[request.level].bytes + left_free) &&
           loads_.start(request.level, Purpose::prefetch, moment_);
  });
}

Backlog Scheduler::run(Seconds now, Seconds settled_at) {
  evictor_.begin_frame();
  cancel_unneeded();
  Backlog backlog = list_requests(now, settled_at);
  const auto urgent = keep_most_urgent(*selections_.shown, free_slots(false));
  backlog.dissolves_cut = evict_for(urgent);
  const bool all_started = start_requests(urgent);
  start_retries();
  selections_.notice(loads_.touched);
  for (const auto& ahead : selections_.ahead) {
    if (!all_started || !prefetch(*ahead, now, backlog.deferred_bytes)) break;
  }
  selections_.notice(loads_.touched);

  for (const Loads::Running& running : loads_.running()) {
    // No group on screen may have a level loading, even one that has been cancelled.
    if (backlog.awaited == kNone && !selections_.capture && running.level != kNone &&
        running.purpose != Purpose::prefetch && holds_up_picture(running.level)) {
      backlog.awaited = running.level;
    }
  }
  return backlog;
}

}  // namespace lodestream::lod
