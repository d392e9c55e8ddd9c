// Which level a group shows, given what it desires and what is resident.

#include "lod/viewpoint.hpp"

namespace lodestream::lod {
namespace {

constexpr Seconds kStaleHold = 0.25;
constexpr float kEnoughEnergy = 0.6F;

/// Strictly below half, without rounding.
bool under_half(std::uint64_t part, std::uint64_t whole) {
  return part < whole - whole / 2;
}

}  // namespace

struct Viewpoint::Sums {
  Summary summary;
  std::size_t leaves = 0;
  std::uint64_t count = 0;
  double weight = 0, energy = 0, quality = 0;
  bool counted = true, weighed = true, rated = true;

  void add(const LevelRecord& leaf, const LevelDetail& detail, bool fresh) {
    ++leaves;
    summary.fresh &= fresh;
    summary.complete &= leaf.complete;
    summary.failed |= leaf.failed;
    summary.mixed |= summary.element && summary.element != leaf.element;
    summary.element = leaf.element;
    counted &= leaf.count != kUnknownCount;
    count += leaf.count;
    if (leaf.count == 0) return;
    weighed &= leaf.energy >= 0 && detail.reference_energy > 0;
    rated &= detail.quality >= 0;
    const double share = detail.reference_energy;
    weight += share;
    energy += share * leaf.energy;
    quality += share * leaf.energy * detail.quality;
  }
};

void Viewpoint::sum_up(NodeIndex node, LevelNo level, Sums& sums) const {
  const LevelIndex at = index_.nodes[node].first_level + level;
  const LevelRecord& own = index_.levels[at];
  if (own.leaf) {
    if (own.ready) sums.add(own, index_.level_details[at], moment_.fresh(own));
    return;
  }
  for (const NodeIndex child : index_.children(at)) {
    const NodeState& state = states_[child];
    if (state.zone < Zone::margin || index_.nodes[child].hidden) continue;
    sums.summary.arrived &= state.lit && state.displayed == state.desired;
    if (state.lit) sum_up(child, state.displayed, sums);
  }
}

Summary Viewpoint::summarise(NodeIndex node, LevelNo level) const {
  Sums sums;
  sum_up(node, level, sums);
  Summary& summary = sums.summary;
  if (sums.leaves > 0 && sums.counted) summary.count = sums.count;
  const LevelRecord& own = record(node, level);
  if (own.leaf && own.ready && own.energy >= 0) {
    // A leaf on its own needs no weight.
    const float quality = index_.level_details[index_.nodes[node].first_level + level].quality;
    summary.energy = own.energy;
    if (quality >= 0) summary.quality = double{own.energy} * quality;
  } else if (sums.weighed && sums.weight > 0) {
    summary.energy = sums.energy / sums.weight;
    if (sums.rated) summary.quality = sums.quality / sums.weight;
  }
  return summary;
}

bool Viewpoint::has_picture(NodeIndex node) const {
  return states_[node].lit && ready(node, states_[node].displayed);
}

bool Viewpoint::ready(NodeIndex node, LevelNo level) const {
  const LevelIndex at = index_.nodes[node].first_level + level;
  if (index_.levels[at].leaf) return index_.levels[at].ready || residency_ != Residency::real;
  if (!is_open(at)) return false;
  if (residency_ != Residency::real) return true;
  const std::vector<NodeIndex>& children = index_.children(at);
  if (index_.nodes[node].kind == Kind::tree) {
    return !children.empty() &&
           std::ranges::all_of(children, [&](NodeIndex child) { return record(child, 0).ready; });
  }
  // Parts that come into view do not make a displayed subtree unready. One that is on its way out
  // loads nothing, though, so it gives way rather than show a gap.
  if (index_.nodes[node].levels > 1 && states_[node].on[0] == level && wants(node, level))
    return true;
  return std::ranges::all_of(children, [&](NodeIndex child) {
    return states_[child].zone < Zone::margin || index_.nodes[child].hidden || has_picture(child);
  });
}

bool Viewpoint::tracks_versions(NodeIndex node) const {
  return moment_.version && index_.nodes[node].kind != Kind::tree;
}

bool Viewpoint::fresh(NodeIndex node, LevelNo level) const {
  if (!ready(node, level)) return false;
  if (residency_ != Residency::real || !tracks_versions(node)) return true;
  const LevelRecord& own = record(node, level);
  return own.leaf ? moment_.fresh(own) : summarise(node, level).fresh;
}

LevelNo Viewpoint::coarsest(NodeIndex node, const auto& accept) const {
  for (LevelNo level = 0; level < index_.nodes[node].levels; ++level) {
    if (accept(level)) return level;
  }
  return kNoLevel;
}

LevelNo Viewpoint::fallback(NodeIndex node) const {
  const LevelNo level = coarsest(node, [&](LevelNo l) { return fresh(node, l); });
  return level != kNoLevel ? level : coarsest(node, [&](LevelNo l) { return ready(node, l); });
}

LevelNo Viewpoint::desired_level(NodeIndex node) {
  Node& group = index_.nodes[node];
  const NodeState& state = states_[node];
  if (!on_screen(node) && residency_ == Residency::real) {
    const LevelNo level = coarsest(node, [&](LevelNo l) { return ready(node, l); });
    if (level != kNoLevel) return level;
    if (group.kind == Kind::group && state.wanted && !group.warned_unready) {
      group.warned_unready = true;
      warnings_.push_back({index_.id_of(node), "an off-screen group has no level ready"});
    }
    return state.aspiration;
  }
  // What is still drawn but no longer wanted is on its way out, and stays as it is meanwhile.
  const bool leaving = state.drawn && state.lit && !state.wanted && on_screen(node);
  return leaving ? state.displayed : state.fitted;
}

LevelNo Viewpoint::next_aspiration(NodeIndex node) const {
  const NodeState& state = states_[node];
  const int step = state.aspiration > state.desired ? 1 : -1;
  LevelNo level = state.desired;
  while (level != state.aspiration && !ready(node, level))
    level = static_cast<LevelNo>(level + step);
  return level;
}

/// Starts the timer of a stale hold, or spends the hold once it has run out.
bool Viewpoint::hold_runs(NodeState& state) const {
  if (state.hold_spent) return false;
  if (state.hold_end == kInfinity) state.hold_end = moment_.now + kStaleHold;
  if (moment_.now < state.hold_end) return true;
  state.hold_end = kInfinity;
  state.hold_spent = true;
  return false;
}

/// Whether the held level stays up for a moment, because `instead` has far less to show.
bool Viewpoint::holds_stale(NodeIndex node, LevelNo instead) {
  NodeState& state = states_[node];
  if (index_.nodes[node].locked() || !on_screen(node) || state.held == kNoLevel ||
      state.held <= instead || !ready(node, state.held)) {
    return false;
  }
  const auto held = summarise(node, state.held).count;
  const auto other = summarise(node, instead).count;
  return held && other && under_half(*other, *held) && hold_runs(state);
}

void Viewpoint::warn_empty(NodeIndex node) {
  if (index_.nodes[node].warned_empty) return;
  index_.nodes[node].warned_empty = true;
  warnings_.push_back({index_.id_of(node), "a level is empty, so another is shown instead"});
}

LevelNo Viewpoint::guard_empty(NodeIndex node, LevelNo choice) {
  if (!tracks_versions(node)) return choice;
  const auto empty = [&](LevelNo level) {
    const LevelRecord& own = record(node, level);
    return own.leaf ? own.count == 0 : summarise(node, level).count == 0;
  };
  if (!empty(choice) || !fresh(node, choice)) return choice;
  const LevelNo other = coarsest(node, [&](LevelNo l) { return fresh(node, l) && !empty(l); });
  if (other == kNoLevel) return choice;
  warn_empty(node);
  return other;
}

/// Whether the aspiration, still streaming, would look worse than `previous` does.
bool Viewpoint::would_downgrade(NodeIndex node, LevelNo previous) const {
  const Node& group = index_.nodes[node];
  const LevelNo aspiration = states_[node].aspiration;
  if (previous == kNoLevel || previous == aspiration || group.kind == Kind::tree ||
      group.locked() || !on_screen(node) || record(node, aspiration).complete) {
    return false;
  }
  const Summary next = summarise(node, aspiration);
  if (next.complete || !next.count || next.failed || !fresh(node, previous)) return false;
  const Summary shown = summarise(node, previous);
  if (next.mixed || shown.mixed || next.element != shown.element) return false;
  if (aspiration > previous && static_cast<float>(next.energy.value_or(0)) >= kEnoughEnergy) {
    return false;
  }
  return *next.count < shown.count.value_or(0);
}

/// `kNoLevel` if nothing is ready. Leaves `unsettled` set unless the aspiration has its way.
LevelNo Viewpoint::choose_level(NodeIndex node) {
  NodeState& state = states_[node];
  const bool is_fresh = fresh(node, state.aspiration);
  LevelNo choice = state.aspiration;
  LevelNo previous = state.held;
  if (is_fresh) {
    if (state.hold_end != kInfinity && state.held == state.aspiration) previous = fallback(node);
    state.hold_end = kInfinity;
    state.hold_spent = false;
  } else if (!tracks_versions(node) && ready(node, state.displayed)) {
    choice = state.displayed;
  } else {
    choice = fallback(node);
    if (choice == kNoLevel) return choice;
    if (holds_stale(node, choice)) choice = state.held;
  }
  choice = guard_empty(node, choice);
  if (choice == state.aspiration && would_downgrade(node, previous)) {
    record(node, choice).last_shown = moment_.tick;
    return previous;
  }
  state.unsettled = !is_fresh || state.aspiration != state.desired;
  return choice;
}

bool Viewpoint::leads_slice(NodeIndex node) const {
  const Node& root = index_.nodes[node];
  const NodeState& layer = states_[root.parent];
  return index_.nodes[root.parent].kind == Kind::slices && layer.wanted &&
         layer.aspiration == root.parent_level;
}

/// Whether the slice is not up yet, but its root is on its way or has just arrived.
bool Viewpoint::awaits_slice(NodeIndex node, LevelNo slice) const {
  const LevelIndex level = index_.nodes[node].first_level + slice;
  if (!is_open(level) || (states_[node].lit && states_[node].displayed == slice)) return false;
  return std::ranges::any_of(index_.children(level), [&](NodeIndex root) {
    return record(root, 0).loading || record(root, 0).ready;
  });
}

/// The same for a set of slices, where the whole of the old slice is the held level. In a drag
/// that outruns the loads, the aspiration stays on a slice until its root is in.
LevelNo Viewpoint::choose_slice(NodeIndex node) {
  NodeState& state = states_[node];
  const bool lags = !ready(node, state.desired) && awaits_slice(node, state.aspiration);
  const LevelNo next = lags ? state.aspiration : state.desired;
  const bool is_ready = ready(node, next);
  state.aspiration = is_ready ? state.desired : next;
  const Summary arriving = summarise(node, next);
  if (is_ready && arriving.arrived && !lags) {
    state.hold_end = kInfinity;
    state.hold_spent = false;
    state.unsettled = false;
    return next;
  }
  if (state.displayed == next || !has_picture(node)) return is_ready ? next : kNoLevel;
  const std::uint64_t shown = summarise(node, state.displayed).count.value_or(0);
  const bool holds = index_.nodes[node].lock == kNoLevel &&
                     under_half(arriving.count.value_or(0), shown) && hold_runs(state);
  return holds || !is_ready ? state.displayed : next;
}

void Viewpoint::offer_loads(NodeIndex node) {
  const NodeState& state = states_[node];
  const Node& group = index_.nodes[node];
  if (!state.wanted) return;
  for (const LevelNo level : {state.fitted, group.eager, state.aspiration}) {
    if (level == kNoLevel) continue;
    const LevelRecord& own = record(node, level);
    if (own.leaf && !moment_.finished(own)) demand_.pending.add(group.first_level + level);
  }
}

void Viewpoint::resolve_node(NodeIndex node) {
  const Node& group = index_.nodes[node];
  NodeState& state = states_[node];
  if (group.levels == 1) {
    state.lit = group.has_subtree || ready(node, 0);
    return offer_loads(node);
  }

  state.desired = desired_level(node);
  state.unsettled = residency_ == Residency::real;
  LevelNo choice = state.desired;
  if (residency_ != Residency::real) {
    state.aspiration = choice;
  } else if (group.kind == Kind::slices) {
    choice = choose_slice(node);
  } else {
    state.aspiration = next_aspiration(node);
    choice = choose_level(node);
  }
  change_level(node, choice);
  if (state.lit && on_screen(node)) state.held = state.displayed;
  state.unsettled |= choice != state.displayed;
  if (state.unsettled) waiting_.add(node);
  offer_loads(node);
}

}  // namespace lodestream::lod
