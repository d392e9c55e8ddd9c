#include "lod/selection.hpp"

#include <tuple>

namespace lodestream::lod {

Selection::Selection(Index& index, const Moment& moment, Residency residency,
                     std::vector<Warning>& warnings)
    : index_(index), moment_(moment), residency_(residency), warnings_(warnings), fitter_(index) {
  grow();
}

void Selection::grow() {
  demand_.picked.grow(index_.levels.size());
  demand_.pending.grow(index_.levels.size());
  for (const auto& view : views_) view->grow();
}

void Selection::aim(std::span<const View> views) {
  for (; views_.size() > views.size(); views_.pop_back()) views_.back()->shut();
  while (views_.size() < views.size()) {
    views_.push_back(std::make_unique<Viewpoint>(index_, moment_, demand_, residency_, warnings_));
  }
  for (std::size_t i = 0; i < views.size(); ++i) views_[i]->aim(views[i]);
}

Picks Selection::pick() {
  missing_.clear();
  for (const auto& view : views_) {
    view->pick();
    view->list_missing(missing_);
  }
  return {picked_bytes(), missing_};
}

Fit Selection::fit(const Picks& picks, Bytes budget) {
  if (picks.bytes <= budget) return {.budget = budget};
  const bool fits = fitter_.fit(views_, budget, moment_.settings.headroom);
  return {.budget = budget, .limited = true, .starved = !fits};
}

std::uint32_t Selection::resolve(const Fit& fit) {
  standing_fit_ = fit;
  for (const auto& view : views_) view->adopt_fit(fit.limited, fit.starved);
  for (const auto& view : views_) view->resolve();
  return residency_ == Residency::assumed ? fit_dissolves(fit.budget) : 0;
}

void Selection::resolve_touched() {
  for (const auto& view : views_) view->resolve_touched();
}

bool Selection::wants(LevelIndex level) const {
  const NodeIndex node = index_.levels[level].node;
  const LevelNo number = index_.number_of(level);
  return any_view([&](const Viewpoint& view) { return view.wants(node, number); });
}

bool Selection::keeps(LevelIndex level) const {
  const NodeIndex node = index_.levels[level].node;
  const LevelNo number = index_.number_of(level);
  return any_view(
      [&](const Viewpoint& view) { return view.wants(node, number) || view.uses(node, number); });
}

bool Selection::needs(LevelIndex level) const {
  const LevelRecord& leaf = index_.levels[level];
  if (!leaf.leaf) return false;  // Removed since it was listed.
  if (residency_ == Residency::assumed) return keeps(level);
  const auto aspires = [&](const Viewpoint& view) {
    const NodeState& state = view.state(leaf.node);
    return state.wanted && state.aspiration == index_.number_of(level);
  };
  const auto leads = [&](const Viewpoint& view) { return view.leads_slice(leaf.node); };
  return wants(level) || (leaf.ready && any_view(aspires)) || (leaf.loading && any_view(leads));
}

double Selection::distance_to(const std::optional<Box>& box) const {
  if (!box) return 0;
  double nearest = kInfinity;
  for (const auto& view : views_) {
    if (view->lens()) nearest = std::min(nearest, distance_to_center(view->lens()->eye, *box));
  }
  return nearest;
}

void Selection::list_kept_leaves(NodeIndex root, std::vector<LevelIndex>& leaves) const {
  leaves.clear();
  for (const auto& view : views_) {
    view->for_each_open(root, [&](NodeIndex node) {
      const Node& group = index_.nodes[node];
      for (LevelNo level = 0; group.kind != Kind::slices && level < group.levels; ++level) {
        if (index_.levels[group.first_level + level].leaf &&
            (view->wants(node, level) || view->uses(node, level))) {
          leaves.push_back(group.first_level + level);
        }
      }
    });
  }
}

std::span<const Selection::Laggard> Selection::laggards() {
  laggards_.clear();
  for (const auto& view : views_) {
    view->for_each_open(kTop, [&](NodeIndex node) {
      if (!view->lags(node)) return;
      laggards_.push_back({distance_to(index_.world_box(node)),
                           static_cast<std::uint32_t>(laggards_.size()), node});
    });
  }
  std::ranges::sort(laggards_, [](const Laggard& a, const Laggard& b) {
    return std::tie(a.distance, a.order) > std::tie(b.distance, b.order);
  });
  return laggards_;
}

/// Drops the node in all views together, since it frees nothing while one of them lags.
bool Selection::drop(NodeIndex node, bool forced) {
  resolve_touched();
  list_kept_leaves(node, leaves_);
  if (std::ranges::all_of(leaves_, [&](LevelIndex level) { return wants(level); })) return false;
  bool dropped = false;
  for (const auto& view : views_) dropped |= view->drop(node, forced);
  return dropped;
}

/// Also makes all that the frame then needs pending.
std::uint32_t Selection::fit_dissolves(Bytes budget) {
  const auto charge = [&](LevelIndex level) { return charge_of(index_.levels[level]); };
  frame_.grow(index_.levels.size());
  list_kept_leaves(kTop, frame_leaves_);
  for (const LevelIndex level : frame_leaves_) frame_.add(level, charge(level));
  const std::uint32_t cut = drop_lagging(
      false, [&] { return index_.pinned_bytes() + frame_.bytes() <= budget; },
      [&](LevelIndex level) { frame_.erase(level, charge(level)); });
  for (const LevelIndex level : frame_leaves_) {
    if (frame_.has(level)) demand_.pending.add(level);
    frame_.erase(level, charge(level));
  }
  return cut;
}

}  // namespace lodestream::lod
