// Dissolves, and switching levels on and off in the draw list.

#include <cmath>

#include "lod/viewpoint.hpp"

namespace lodestream::lod {
namespace {

constexpr float kLeastEnergy = 0.1F;
// The screen errors, in tolerances, between which the camera's approach drives a dissolve.
constexpr double kHurryFrom = 1.25;
constexpr double kHurryTo = 3;

void set_interval(Draw& draw, Interval interval) {
  draw.start = static_cast<float>(interval.start) / Interval::kWhole;
  draw.weight = static_cast<float>(interval.width) / Interval::kWhole;
}

}  // namespace

/// The share of a dissolve away from `coarse` that the camera has covered since the last frame.
/// It counts growth, so an error that slow loads or the budget had left standing hurries nothing.
double Viewpoint::hurry(NodeIndex node, LevelNo coarse) {
  const NodeState& state = states_[node];
  const bool areas = index_.nodes[node].selector == Selector::screen_area;
  const double calm = record(node, coarse + 1).threshold * kHurryFrom * (areas ? kHurryFrom : 1);
  const double now = metric(node);
  // A slow camera too can take a metric to infinity.
  if (!(now > calm && now < kInfinity && last_lens_)) return 0;
  const double before = lists_[state.list].metric_through(*last_lens_, state.slot);
  if (!(now > before && before > 0)) return 0;
  const double growth = std::log(now / std::max(before, calm)) / (areas ? 2 : 1);
  return growth / std::log(kHurryTo / kHurryFrom);
}

/// Brings the end of a running dissolve forward if the camera outruns the clock.
void Viewpoint::hurry_dissolve(NodeIndex node) {
  NodeState& state = states_[node];
  const LevelNo coarse = std::min(state.displayed, state.outgoing);
  if (state.fitted <= coarse || state.fitted == state.outgoing) return;
  const Seconds covered = hurry(node, coarse) * moment_.settings.dissolve;
  state.dissolve_end -= std::max(covered - (moment_.now - last_time_), 0.0);
}

/// Displays `choice`: at once, through a dissolve, or when the running dissolve has ended.
void Viewpoint::change_level(NodeIndex node, LevelNo choice) {
  const Node& group = index_.nodes[node];
  NodeState& state = states_[node];
  if (choice == kNoLevel) {
    // A subtree with gaps is better than nothing.
    state.lit = state.lit && state.drawn && !record(node, state.displayed).leaf;
    state.outgoing = kNoLevel;
    return;
  }
  const bool was_lit = state.lit;
  state.lit = true;
  if (choice == state.displayed && state.outgoing == kNoLevel) return;

  const Seconds length = residency_ == Residency::ahead ? 0 : moment_.settings.dissolve;
  const bool dissolves = length > 0 && was_lit && state.visible && state.zone == Zone::on_screen &&
                         !group.locked() && group.kind != Kind::slices &&
                         !(moment_.version_changed && tracks_versions(node)) &&
                         fresh(node, state.displayed) && fresh(node, choice);
  if (state.outgoing != kNoLevel &&
      (!dissolves || moment_.now >= state.dissolve_end || !fresh(node, state.outgoing))) {
    state.outgoing = kNoLevel;
  }
  if (!dissolves || choice == state.displayed) {
    state.displayed = choice;
  } else if (state.outgoing == kNoLevel || state.outgoing == choice) {
    // In a film the change came about since the last frame. A viewer may have slept since then.
    const Seconds start = residency_ == Residency::assumed ? last_time_ : moment_.now;
    // The curve is symmetric, so a reversal has as long to go as the dissolve has run.
    const Seconds left = state.outgoing == choice ? state.dissolve_end - start : 0;
    const Seconds covered = choice > state.displayed ? hurry(node, state.displayed) * length : 0;
    state.dissolve_end = std::min(start, moment_.now - covered) + (length - left);
    state.outgoing = state.dissolve_end > moment_.now ? state.displayed : kNoLevel;
    state.displayed = choice;
    dissolving_.add(node);
  }
}

/// The finer level takes the low end whichever way the dissolve runs, so a reversal is seamless.
Interval Viewpoint::interval_of(const NodeState& state, LevelNo level) const {
  if (state.outgoing == kNoLevel) return state.interval;
  const double left = (state.dissolve_end - moment_.now) / moment_.settings.dissolve;
  const double u = left > 0 ? 1 - std::min(left, 1.0) : 1;
  const double incoming = u * u * (3 - 2 * u);
  const double share = state.displayed > state.outgoing ? incoming : 1 - incoming;
  const auto finer = static_cast<std::uint32_t>(share * state.interval.width);
  if (level == std::max(state.displayed, state.outgoing)) return {state.interval.start, finer};
  return {state.interval.start + finer, state.interval.width - finer};
}

Draw Viewpoint::draw_of(NodeIndex node, LevelNo level) const {
  const LevelRecord& leaf = record(node, level);
  Draw draw{.key = leaf.key, .on_screen = states_[node].zone == Zone::on_screen};
  if (leaf.energy > 0 && leaf.energy < 1) draw.brightness = 1 / std::max(leaf.energy, kLeastEnergy);
  set_interval(draw, interval_of(states_[node], level));
  return draw;
}

void Viewpoint::switch_off(NodeIndex node, std::size_t which) {
  NodeState& state = states_[node];
  const std::uint32_t at = state.draw[which];
  if (at != kNone) {
    record(node, state.on[which]).last_shown = moment_.tick - 1;
    const auto last = static_cast<std::uint32_t>(draws_.size() - 1);
    auto& moved = states_[draw_owners_[last]].draw;
    moved[moved[0] == last ? 0 : 1] = at;
    draws_[at] = draws_[last];
    draw_owners_[at] = draw_owners_[last];
    draws_.pop_back();
    draw_owners_.pop_back();
  }
  state.draw[which] = kNone;
  state.on[which] = kNoLevel;
}

/// Brings the node's switches and weights, and those below it, into line with its parent's.
void Viewpoint::place(NodeIndex node) {
  const Node& group = index_.nodes[node];
  NodeState& state = states_[node];
  const Interval interval_before = state.interval;
  const std::array<LevelNo, 2> on_before = state.on;
  state.drawn = !starved_;
  if (node != kTop) {
    const NodeState& parent = states_[group.parent];
    state.drawn = (parent.on[0] == group.parent_level || parent.on[1] == group.parent_level) &&
                  !group.hidden && state.zone >= Zone::margin;
    if (state.drawn) state.interval = interval_of(parent, group.parent_level);
  }
  state.visible = state.drawn && state.zone == Zone::on_screen;
  std::array<LevelNo, 2> on{state.displayed, state.outgoing};
  if (!state.drawn || !state.lit) {
    on = {kNoLevel, kNoLevel};
    if (state.outgoing != kNoLevel) touch(node);
    state.outgoing = kNoLevel;
  }

  if (state.on[0] != on[0] && (state.on[0] == on[1] || state.on[1] == on[0])) {
    std::swap(state.on[0], state.on[1]);
    std::swap(state.draw[0], state.draw[1]);
  }
  for (std::size_t which = 0; which < 2; ++which) {
    if (state.on[which] != on[which]) switch_off(node, which);
    state.on[which] = on[which];
    if (on[which] == kNoLevel || residency_ != Residency::real || !record(node, on[which]).leaf) {
      continue;
    }
    if (state.draw[which] == kNone) {
      state.draw[which] = static_cast<std::uint32_t>(draws_.size());
      draws_.emplace_back();
      draw_owners_.push_back(node);
    }
    draws_[state.draw[which]] = draw_of(node, on[which]);
  }

  if (!group.has_subtree) return;
  if (on == on_before && state.interval == interval_before && on[1] == kNoLevel) return;
  // Switched off from above, it may hold a level open that is no longer in play.
  if (on[0] == kNoLevel && on_before[0] != kNoLevel && !in_play(node, on_before[0])) touch(node);
  for_each_open_level(node, [&](LevelNo, std::span<const NodeIndex> children) {
    for (const NodeIndex child : children) place(child);
  });
}

/// Moves a running dissolve on. One between two leaves needs nothing of the index.
void Viewpoint::reweigh(NodeIndex node) {
  const NodeState& state = states_[node];
  if (state.draw[0] == kNone || state.draw[1] == kNone) return place(node);
  set_interval(draws_[state.draw[0]], interval_of(state, state.on[0]));
  set_interval(draws_[state.draw[1]], interval_of(state, state.on[1]));
}

void Viewpoint::resolve_touched() {
  // A group chooses by what the groups inside it show, and is placed by the group around it.
  for (std::size_t depth = dirty_.size(); depth-- > 0;) {
    std::erase_if(dirty_[depth], [&](NodeIndex node) { return !states_[node].dirty; });
    for (const NodeIndex node : dirty_[depth]) resolve_node(node);
  }
  for (std::size_t depth = 0; depth < dirty_.size(); ++depth) {
    // Placing may touch nodes further down, which are then only placed and tidied.
    for (std::size_t i = 0; i < dirty_[depth].size(); ++i) {
      const NodeIndex node = dirty_[depth][i];
      if (!states_[node].open) continue;
      place(node);
      close_idle_levels(node);
      states_[node].dirty = false;
    }
    dirty_[depth].clear();
  }
}

void Viewpoint::resolve() {
  waiting_.filter([&](NodeIndex node) {
    const NodeState& state = states_[node];
    if (state.unsettled && (state.wanted || state.drawn)) touch(node);
    return false;
  });
  for (const NodeIndex node : dissolving_.items()) {
    const NodeState& state = states_[node];
    if (state.outgoing == kNoLevel) continue;
    hurry_dissolve(node);
    if (moment_.now >= state.dissolve_end) touch(node);
  }
  resolve_touched();
  dissolving_.filter([&](NodeIndex node) {
    if (states_[node].outgoing == kNoLevel) return false;
    reweigh(node);
    return true;
  });
  last_time_ = moment_.now;
  last_lens_ = lens_;
}

bool Viewpoint::uses(NodeIndex node, LevelNo level) const {
  const NodeState& state = states_[node];
  const Node& group = index_.nodes[node];
  if (level == state.on[0] || level == state.on[1]) return true;
  if (level != group.eager) return false;
  return state.drawn || (group.inner && uses(group.parent, 1));
}

bool Viewpoint::lags(NodeIndex node) const {
  return std::ranges::any_of(states_[node].on, [&](LevelNo level) {
    return level != kNoLevel && level != index_.nodes[node].eager && !wants(node, level);
  });
}

bool Viewpoint::drop(NodeIndex node, bool forced) {
  if (!lags(node)) return false;
  NodeState& state = states_[node];
  const LevelNo eager = index_.nodes[node].eager;
  LevelNo target = state.displayed;
  if (target != eager && !wants(node, target)) {
    target =
        eager == kNoLevel || (state.wanted && ready(node, state.fitted)) ? state.fitted : eager;
  }
  const bool is_ready = ready(node, target);
  if (!is_ready && !forced) return false;
  state.lit = is_ready;
  state.aspiration = state.displayed = state.held = target;
  state.outgoing = kNoLevel;
  place(node);
  touch_upward(node);
  return true;
}

void Viewpoint::list_draws() {
  draws_.clear();
  for_each_open(kTop, [&](NodeIndex node) {
    for (LevelNo level : states_[node].on) {
      if (level == kNoLevel || !record(node, level).leaf) continue;
      const Interval interval = interval_of(states_[node], level);
      if (interval.width == 0) continue;
      // The empty guard, with the one other level that a capture is sure to have.
      const LevelNo eager = index_.nodes[node].eager;
      if (tracks_versions(node) && record(node, level).count == 0 && record(node, eager).leaf &&
          record(node, eager).count != 0) {
        warn_empty(node);
        level = eager;
      }
      record(node, level).last_shown = moment_.tick;
      set_interval(draws_.emplace_back(draw_of(node, level)), interval);
    }
  });
}

bool Viewpoint::unsettled() const {
  return std::ranges::any_of(waiting_.items(), [&](NodeIndex node) {
    return states_[node].unsettled && states_[node].wanted && on_screen(node);
  });
}

Seconds Viewpoint::next_evaluation() const {
  const auto dissolves = [&](NodeIndex node) { return states_[node].outgoing != kNoLevel; };
  if (std::ranges::any_of(dissolving_.items(), dissolves)) return moment_.now;
  Seconds next = kInfinity;
  for (const NodeIndex node : waiting_.items()) {
    if (states_[node].hold_end > moment_.now) next = std::min(next, states_[node].hold_end);
  }
  return next;
}

void Viewpoint::take_resyncs(std::vector<NodeId>& resyncs) {
  resyncs_.filter([&](NodeIndex node) {
    const Node& part = index_.nodes[node];
    if (!states_[node].open || !part.part || part.inner) return false;
    if (!states_[part.parent].drawn && !states_[part.parent].wanted) return true;
    resyncs.push_back(index_.id_of(index_.owner(node).addressable ? node : part.parent));
    return false;
  });
}

}  // namespace lodestream::lod
