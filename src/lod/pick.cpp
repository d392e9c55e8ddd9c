// The first stages of a frame: which nodes are open, what each picks, and what is wanted.

#include <iterator>
#include <tuple>
#include <utility>

#include "lod/hysteresis.hpp"
#include "lod/viewpoint.hpp"

namespace lodestream::lod {
namespace {

constexpr std::uint8_t kLists = 12;

std::uint8_t list_of(const WatchList::Traits& traits) {
  return static_cast<std::uint8_t>(static_cast<int>(traits.selector) * 4 + (traits.parts ? 2 : 0) +
                                   (traits.distinct_boxes ? 1 : 0));
}

WatchList::Traits traits_of(std::uint8_t list) {
  return {static_cast<Selector>(list / 4), (list & 2) != 0, (list & 1) != 0};
}

bool same(const Box& a, const Box& b) {
  return a.min == b.min && a.max == b.max;
}

constexpr auto kInSliceOrder = [](const SliceChoice& a, const SliceChoice& b) {
  return std::tie(a.layer, a.slice) < std::tie(b.layer, b.slice);
};

/// What a node's pick means for the nodes in one of its levels.
struct Standing {
  bool counted, selecting;
  bool operator==(const Standing&) const = default;
};

Standing standing_in(const Node& node, const NodeState& state, LevelNo level) {
  // Where nothing is counted a tree does not descend, so that no pick depends on how much of its
  // index happens to be known.
  const bool descends = state.selecting && (state.counted || node.kind != Kind::tree);
  return {state.counted && (level == state.pick || level == node.eager),
          descends && level == state.pick};
}

}  // namespace

Viewpoint::Viewpoint(Index& index, const Moment& moment, Demand& demand, Residency residency,
                     std::vector<Warning>& warnings)
    : index_(index), moment_(moment), demand_(demand), residency_(residency), warnings_(warnings) {
  for (std::uint8_t list = 0; list < kLists; ++list) lists_.emplace_back(traits_of(list));
  grow();
}

void Viewpoint::grow() {
  states_.resize(index_.nodes.size());
  next_open_.resize(index_.levels.size(), kClosed);
  for (Worklist* list : {&waiting_, &dissolving_, &missing_, &resyncs_}) list->grow(states_.size());
}

void Viewpoint::aim(const View& view) {
  if (!has_area(view.camera)) return;
  camera_ = view.camera;
  next_slices_.assign(view.slices.begin(), view.slices.end());
  std::ranges::sort(next_slices_, kInSliceOrder);
  changed_slices_.clear();
  std::ranges::set_symmetric_difference(slices_, next_slices_, std::back_inserter(changed_slices_),
                                        kInSliceOrder);
  for (const SliceChoice& choice : changed_slices_) {
    if (const NodeIndex layer = index_.find(choice.layer); layer != kNone)
      to_pick_.push_back(layer);
  }
  slices_.swap(next_slices_);
}

void Viewpoint::watch(NodeIndex node) {
  NodeState& state = states_[node];
  const std::optional<Boxes> boxes = index_.world_boxes(node);
  if (!boxes) return to_pick_.push_back(node);
  const bool distinct = !same(boxes->full, boxes->robust) || !same(boxes->full, boxes->part);
  state.list = list_of({index_.nodes[node].selector, index_.nodes[node].part, distinct});
  state.slot = lists_[state.list].add(node, *boxes, state.zone);
}

void Viewpoint::unwatch(NodeIndex node) {
  NodeState& state = states_[node];
  if (state.slot == kNone) return;
  states_[lists_[state.list].remove(state.slot)].slot = state.slot;
  state.slot = kNone;
}

void Viewpoint::open(NodeIndex node) {
  NodeState& state = states_[node];
  const LevelNo eager = index_.nodes[node].eager == kNoLevel ? 0 : index_.nodes[node].eager;
  state.anchor = state.seen ? 0 : eager;
  state.pick = state.grant = state.fitted = eager;
  state.desired = state.aspiration = state.displayed = eager;
  state.open = state.seen = true;
  watch(node);
}

void Viewpoint::open_level(NodeIndex node, LevelNo level) {
  const LevelIndex first = index_.nodes[node].first_level;
  if (is_open(first + level) || index_.levels[first + level].leaf) return;
  LevelNo* link = &states_[node].first_open;
  while (*link < level) link = &next_open_[first + *link];
  next_open_[first + level] = std::exchange(*link, level);
  for (const NodeIndex child : index_.children(first + level)) open(child);
}

void Viewpoint::close_levels(NodeIndex node, const auto& closes) {
  for (LevelNo* link = &states_[node].first_open; *link != kNoLevel;) {
    const LevelIndex level = index_.nodes[node].first_level + *link;
    if (closes(*link)) {
      for (const NodeIndex child : index_.children(level)) close(child);
      *link = std::exchange(next_open_[level], kClosed);
    } else {
      link = &next_open_[level];
    }
  }
}

void Viewpoint::close(NodeIndex node) {
  NodeState& state = states_[node];
  if (!state.open) return;
  close_levels(node, [](LevelNo) { return true; });
  count_pick(node, false);
  switch_off(node, 0);
  switch_off(node, 1);
  unwatch(node);
  state = {};
  state.seen = true;
}

/// Whether the fit may choose a subtree level, or the picture has it.
bool Viewpoint::in_play(NodeIndex node, LevelNo level) const {
  const NodeState& state = states_[node];
  const LevelNo eager = index_.nodes[node].eager;
  return level == state.pick || level == eager || (level > eager && level < state.pick) ||
         level == state.on[0] || level == state.on[1] ||
         (eager == kNoLevel && level == state.aspiration);
}

void Viewpoint::close_idle_levels(NodeIndex node) {
  close_levels(node, [&](LevelNo level) { return !in_play(node, level); });
}

void Viewpoint::touch(NodeIndex node) {
  NodeState& state = states_[node];
  if (state.dirty || !state.open) return;
  state.dirty = true;
  const std::size_t depth = index_.nodes[node].depth;
  if (depth >= dirty_.size()) dirty_.resize(depth + 1);
  dirty_[depth].push_back(node);
}

void Viewpoint::touch_upward(NodeIndex node) {
  for (; node != kTop; node = index_.nodes[node].parent) touch(node);
}

void Viewpoint::touch_all() {
  for_each_open(kTop, [&](NodeIndex node) { touch(node); });
}

void Viewpoint::added(NodeIndex node) {
  const Node& child = index_.nodes[node];
  if (is_open(index_.nodes[child.parent].first_level + child.parent_level)) open(node);
}

void Viewpoint::removing(NodeIndex node) {
  touch_upward(index_.nodes[node].parent);
  close(node);
  index_.for_each_below(node, [&](NodeIndex below) { states_[below].seen = false; });
}

void Viewpoint::shut() {
  close(kTop);
}

void Viewpoint::reshaped(NodeIndex node) {
  if (!states_[node].open) return;
  unwatch(node);
  watch(node);
  to_pick_.push_back(node);
}

void Viewpoint::repick_below(NodeIndex root) {
  if (root == kTop) last_lens_.reset();  // New settings are no move of the camera.
  for_each_open(root, [&](NodeIndex node) {
    to_pick_.push_back(node);
    touch(node);
  });
  touch_upward(root);
}

/// Takes the node's zone from its watch list. False if that has yet to measure it.
bool Viewpoint::update_zone(NodeIndex node) {
  NodeState& state = states_[node];
  const Zone zone = state.slot == kNone ? Zone::on_screen : lists_[state.list].zone(state.slot);
  if (zone == state.zone) return zone != Zone::unmeasured;
  const Node& own = index_.nodes[node];
  const bool was_culled = state.zone == Zone::culled || state.zone == Zone::fringe;
  if (was_culled && zone >= Zone::margin && !own.inner && residency_ != Residency::ahead) {
    resyncs_.add(node);
  }
  state.zone = zone;
  if (own.inner) {
    touch(node);
  } else {
    touch_upward(node);
  }
  return true;
}

/// Also moves the anchor, and tells the watch list for which metrics the answer stands.
LevelNo Viewpoint::next_pick(NodeIndex node, bool selecting) {
  const Node& group = index_.nodes[node];
  NodeState& state = states_[node];
  if (group.levels == 1) return 0;
  if (group.kind == Kind::slices) {
    const NodeId layer = index_.id_of(node);
    const auto choice = std::ranges::lower_bound(slices_, layer, {}, &SliceChoice::layer);
    return choice != slices_.end() && choice->layer == layer && choice->slice < group.levels
               ? static_cast<LevelNo>(choice->slice)
               : 0;
  }
  const auto finest = static_cast<LevelNo>(group.levels - 1);
  const bool rests = !selecting || !on_screen(node);
  Band band;
  if (rests) {
    if (selecting || state.selecting) state.anchor = 0;
  } else if (group.locked()) {
    state.anchor = std::min(group.lock, finest);
  } else if (state.slot != kNone && moment_.settings.finest) {
    state.anchor = finest;
  } else if (state.slot != kNone) {
    const auto threshold = [levels = &record(node, 0)](std::size_t level) {
      return levels[level].threshold;
    };
    const double hysteresis = moment_.settings.hysteresis;
    state.anchor = static_cast<LevelNo>(
        pick_from(threshold, group.levels, metric(node), state.anchor, hysteresis));
    band = band_of(threshold, group.levels, state.anchor, hysteresis);
  }
  if (state.slot != kNone) lists_[state.list].set_band(state.slot, band);
  return rests ? group.eager : state.anchor;
}

void Viewpoint::count_pick(NodeIndex node, bool add) {
  const NodeState& state = states_[node];
  if (!state.counted) return;
  const Node& group = index_.nodes[node];
  const auto count = [&](LevelNo number) {
    const LevelIndex level = group.first_level + number;
    if (!index_.levels[level].leaf) return;
    if (add) {
      demand_.picked.add(level, charge_of(index_.levels[level]));
    } else {
      demand_.picked.remove(level, charge_of(index_.levels[level]));
    }
  };
  count(state.pick);
  if (group.eager != state.pick && group.eager != kNoLevel) count(group.eager);
}

void Viewpoint::repick(NodeIndex node) {
  NodeState& state = states_[node];
  if (!state.open || !update_zone(node)) return;
  const Node& group = index_.nodes[node];
  Standing standing{true, true};
  if (node != kTop) {
    standing = standing_in(index_.nodes[group.parent], states_[group.parent], group.parent_level);
    standing.counted &= present(node);
    standing.selecting &= state.zone >= Zone::margin || !group.inner;
  }
  const NodeState before = state;
  const LevelNo pick = next_pick(node, standing.selecting);
  if (pick != state.pick || standing.counted != state.counted) {
    count_pick(node, false);
    state.pick = pick;
    state.counted = standing.counted;
    count_pick(node, true);
    touch(node);
  }
  state.selecting = standing.selecting;
  if (state.dirty) repicked_.push_back(node);
  if (!group.has_subtree) return;

  for_each_open_level(node, [&](LevelNo level, std::span<const NodeIndex> children) {
    if (standing_in(group, state, level) == standing_in(group, before, level)) return;
    for (const NodeIndex child : children) repick(child);
  });
  open_level(node, pick);
  // The fit starts from the eager level, and may stop anywhere on the way to the pick.
  if (group.eager != kNoLevel) open_level(node, group.eager);
  for (int level = group.eager + 1; level < pick; ++level) {
    open_level(node, static_cast<LevelNo>(level));
  }
  if (pick == 1 && index_.lacks_children(node)) missing_.add(node);
}

void Viewpoint::pick() {
  if (!camera_) return;
  lens_.emplace(*camera_, moment_.settings);
  if (!states_[kTop].open) open(kTop);
  for (WatchList& list : lists_) list.sweep(*lens_, to_pick_);
  while (!to_pick_.empty()) {
    picking_.swap(to_pick_);
    for (const NodeIndex node : picking_) repick(node);
    picking_.clear();
    for (WatchList& list : lists_) list.sweep_added(*lens_, to_pick_);
  }
}

void Viewpoint::list_missing(std::vector<NodeIndex>& missing) {
  missing_.filter([&](NodeIndex node) {
    if (states_[node].pick != 1 || !index_.lacks_children(node)) return false;
    if (states_[node].counted) missing.push_back(node);
    return true;
  });
}

void Viewpoint::rewant(NodeIndex node) {
  NodeState& state = states_[node];
  if (!state.open) return;
  const Node& group = index_.nodes[node];
  const bool wanted =
      node == kTop ? !starved_ : wants(group.parent, group.parent_level) && present(node);
  const LevelNo fitted = limited_ && state.counted ? state.grant : state.pick;
  if (wanted == state.wanted && fitted == state.fitted) return;
  const bool was_wanted = state.wanted;
  const LevelNo was_fitted = state.fitted;
  state.wanted = wanted;
  state.fitted = fitted;
  touch(node);
  for_each_open_level(node, [&](LevelNo level, std::span<const NodeIndex> children) {
    if (wants(node, level) == (was_wanted && (level == was_fitted || level == group.eager))) return;
    for (const NodeIndex child : children) rewant(child);
  });
}

void Viewpoint::adopt_fit(bool limited, bool starved) {
  const bool lifted = limited_ && !limited;
  limited_ = limited;
  starved_ = starved;
  rewant(kTop);
  for (const NodeIndex node : repicked_) rewant(node);
  repicked_.clear();
  if (lifted) for_each_open(kTop, [&](NodeIndex node) { rewant(node); });
}

}  // namespace lodestream::lod
