#include "lod/fit.hpp"

#include <hwy/cache_control.h>

#include <bit>
#include <limits>
#include <numeric>

namespace lodestream::lod {
namespace {

constexpr float kIncumbentBonus = 1.1F;
constexpr double kOffScreenShare = 0.05;  // What is beside the screen may be about to enter it.
constexpr std::size_t kLookAhead = 12;    // Siblings, which hides the wait for their levels.

}  // namespace

Bytes Fitter::charge_level(const Viewpoint& view, LevelIndex level) {
  const LevelRecord& record = index_.levels[level];
  if (record.leaf) {
    if (!record.pinned) charges_.push_back({level, record.bytes});
    return record.bytes;
  }
  Bytes bytes = 0;
  for (const NodeIndex child : index_.children(level)) {
    if (view.present(child)) bytes += charge_coarsest(view, child);
  }
  return bytes;
}

/// A group starts from its eager level, which it has in any case, or from a pick below that.
Bytes Fitter::charge_coarsest(const Viewpoint& view, NodeIndex node) {
  const Node& group = index_.nodes[node];
  const LevelNo pick = view.state(node).pick;
  Bytes bytes = group.eager == kNoLevel ? 0 : charge_level(view, group.first_level + group.eager);
  if (pick < group.eager) bytes += charge_level(view, group.first_level + pick);
  return bytes;
}

void Fitter::prefetch_steps(const Viewpoint& view, NodeIndex node) const {
  const Node& group = index_.nodes[node];
  for (int level = group.eager + 1; level <= view.state(node).pick; ++level) {
    hwy::Prefetch(&index_.levels[group.first_level + level]);
  }
}

/// A tree node's box may be mostly empty or out of view. The nodes picked below it tell better
/// which pixels its error falls on, and from how far.
double Fitter::expose_tree(const Viewpoint& view, NodeIndex node) {
  const LevelIndex below = index_.nodes[node].first_level + 1;
  if (view.state(node).pick == 0 || index_.children(below).empty()) {
    return exposures_[node] = view.exposure(node) * (view.on_screen(node) ? 1 : kOffScreenShare);
  }
  double sum = 0;
  for (const NodeIndex child : index_.children(below)) sum += expose_tree(view, child);
  return exposures_[node] = sum;
}

void Fitter::list_steps(Viewpoint& view, NodeIndex node, Rank ceiling) {
  const Node& group = index_.nodes[node];
  const NodeState& state = view.state(node);
  const LevelNo start = std::min(state.pick, group.eager);
  double exposure = 0;
  if (state.pick == start) {
    view.set_grant(node, start);
  } else {
    groups_.push_back({&view, node, state.fitted, start});
    if (group.kind != Kind::tree) {
      exposure = view.exposure(node);
    } else {
      exposure = group.inner ? exposures_[node] : expose_tree(view, node);
    }
  }
  Rank rank = ceiling;
  auto replaced = static_cast<std::uint32_t>(charges_.size());
  Bytes bytes_before = 0;
  for (auto level = static_cast<LevelNo>(start + 1); level <= state.pick; ++level) {
    const auto first = static_cast<std::uint32_t>(charges_.size());
    const Bytes bytes = charge_level(view, group.first_level + level);
    // The bonus comes after the ceiling, or new steps would share in that of the step above.
    const Bytes added = bytes - std::min(bytes, bytes_before);
    rank.plain = std::min(rank.plain, view.worth(node, level, added, exposure));
    const bool granted = state.wanted && state.fitted >= level;
    rank.favoured = std::min(rank.favoured, granted ? rank.plain * kIncumbentBonus : rank.plain);
    order_.push_back(std::uint64_t{~std::bit_cast<std::uint32_t>(rank.favoured)} << 32 |
                     steps_.size());
    steps_.push_back({replaced, first, static_cast<std::uint32_t>(charges_.size()),
                      static_cast<std::uint32_t>(groups_.size() - 1)});
    replaced = first;
    bytes_before = bytes;
  }
  if (!group.has_subtree) return;
  const auto descend = [&](LevelNo level, Rank above) {
    const std::span children(index_.children(group.first_level + level));
    for (std::size_t i = 0; i < children.size(); ++i) {
      if (i + kLookAhead < children.size()) prefetch_steps(view, children[i + kLookAhead]);
      if (view.state(children[i]).counted) list_steps(view, children[i], above);
    }
  };
  descend(state.pick, rank);
  if (group.eager != state.pick && group.eager != kNoLevel) descend(group.eager, ceiling);
}

/// A radix sort on the ranks. It is stable, so among equals a step follows those it depends on.
void Fitter::sort_steps() {
  constexpr int kBits = 11;
  spare_.resize(order_.size());
  for (int shift = 32; shift < 64; shift += kBits) {
    const auto digit = [shift](std::uint64_t key) { return key >> shift & ((1U << kBits) - 1); };
    std::array<std::uint32_t, 1U << kBits> next{};
    for (const std::uint64_t key : order_) ++next[digit(key)];
    std::exclusive_scan(next.begin(), next.end(), next.begin(), 0U);
    for (const std::uint64_t key : order_) spare_[next[digit(key)]++] = key;
    order_.swap(spare_);
  }
}

void Fitter::grant_steps(Bytes limit) {
  for (const std::uint64_t key : order_) {
    const Step& step = steps_[static_cast<std::uint32_t>(key)];
    for (auto i = step.replaced; i < step.first; ++i) {
      tally_.remove(charges_[i].level, charges_[i].bytes);
    }
    for (auto i = step.first; i < step.end; ++i) tally_.add(charges_[i].level, charges_[i].bytes);
    if (index_.pinned_bytes() + tally_.bytes() > limit) return;
    ++groups_[step.group].grant;
  }
}

bool Fitter::fit(std::span<const std::unique_ptr<Viewpoint>> views, Bytes budget, double headroom) {
  tally_.grow(index_.levels.size());
  exposures_.resize(index_.nodes.size());
  for (const auto& view : views) {
    if (view->lens()) charge_coarsest(*view, kTop);
  }
  for (const Charge& charge : charges_) tally_.add(charge.level, charge.bytes);
  const Bytes coarsest = index_.pinned_bytes() + tally_.bytes();

  constexpr float kFirst = std::numeric_limits<float>::infinity();
  for (const auto& view : views) {
    if (view->lens()) list_steps(*view, kTop, {kFirst, kFirst});
  }
  const bool fits = coarsest <= budget;
  if (fits) {
    sort_steps();
    grant_steps(budget - static_cast<Bytes>(headroom * static_cast<double>(budget - coarsest)));
  }
  for (const Candidate& group : groups_) {
    group.view->set_grant(group.node, group.grant);
    if (group.grant != group.fitted) group.view->regrant(group.node);
  }

  for (const Charge& charge : charges_) tally_.erase(charge.level, charge.bytes);
  charges_.clear();
  steps_.clear();
  groups_.clear();
  order_.clear();
  return fits;
}

}  // namespace lodestream::lod
