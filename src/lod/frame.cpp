// The order of a frame.

#include <cmath>
#include <stdexcept>
#include <string>
#include <utility>

#include "lod/core.hpp"
#include "lod/panel.hpp"

namespace lodestream::lod {
namespace {

constexpr Seconds kSettleTime = 0.13;
constexpr Seconds kLongestStall = 60;

template <class T>
void sort_unique(std::vector<T>& items) {
  std::ranges::sort(items);
  items.erase(std::unique(items.begin(), items.end()), items.end());
}

}  // namespace

Registry::Core::Core(Pool& host_pool, Mode mode, const Settings& settings) : pool(host_pool) {
  moment.settings = settings;
  selections.capture = mode == Mode::capture;
  restart();
}

void Registry::Core::restart() {
  selections.shown = std::make_unique<Selection>(
      index, moment, selections.capture ? Residency::assumed : Residency::real, warnings);
  selections.ahead.clear();
  moment.now = -kInfinity;
  moment.version.reset();
  shot_.skipped = true;
  plan.draw = {};
}

void Registry::Core::introduce(std::span<const NodeIndex> added) {
  selections.shown->grow();
  for (const auto& ahead : selections.ahead) ahead->grow();
  for (const NodeIndex node : added) {
    selections.for_each_view([&](Viewpoint& view) { view.added(node); });
  }
  changed = ahead_is_stale_ = true;
}

void Registry::Core::reshape(NodeIndex node) {
  for (; node != kTop; node = index.nodes[node].parent) {
    if (index.nodes[node].part && index.details[node].box) reshaped_.push_back(node);
  }
}

void Registry::Core::report(LoadId load, Loads::Report outcome) {
  changed |= loads.report(load, std::move(outcome));
}

const Viewpoint* Registry::Core::view(std::uint32_t number) const {
  const auto views = selections.shown->views();
  return number < views.size() ? views[number].get() : nullptr;
}

Bytes Registry::Core::least_budget() const {
  const std::size_t views = std::max<std::size_t>(selections.shown->views().size(), 1);
  return index.pinned_bytes() + coarsest_bytes(index, kTop, views);
}

void Registry::Core::check(const Frame& frame) const {
  require(std::isfinite(frame.time), "the time must be finite");
  require(frame.views.size() <= kMaxViews && frame.upcoming.size() <= kMaxViews,
          "a frame may have 64 views at most");
  for (const auto views : {frame.views, frame.upcoming}) {
    for (const View& view : views) {
      if (has_area(view.camera)) static_cast<void>(Lens(view.camera, moment.settings));
      for (const SliceChoice& choice : view.slices) {
        const NodeIndex layer = index.find(choice.layer);
        require(layer == kNone || (index.nodes[layer].kind == Kind::slices &&
                                   choice.slice < index.nodes[layer].levels),
                "a view asks for a slice that its layer does not have");
      }
    }
  }
}

bool Registry::Core::can_show(const Frame& frame) const {
  return !index.empty() && index.displayable() &&
         std::ranges::any_of(frame.views, [](const View& view) { return has_area(view.camera); });
}

Seconds Registry::Core::begin_frame(const Frame& frame) {
  ++moment.tick;
  moment.now = std::max(moment.now, frame.time);
  if (frame.version != moment.version) {
    moment.version = frame.version;
    moment.version_changed = true;
    version_seen_ = moment.now;
    selections.for_each_view([](Viewpoint& view) { view.touch_all(); });
  }

  selections.shown->aim(frame.views);
  selections.ahead.resize(frame.upcoming.size());
  for (std::size_t i = 0; i < frame.upcoming.size(); ++i) {
    auto& ahead = selections.ahead[i];
    if (!ahead) ahead = std::make_unique<Selection>(index, moment, Residency::ahead, warnings);
    ahead->aim(frame.upcoming.subspan(i, 1));
  }
  const bool debounces = frame.version && !frame.playing && !selections.capture;
  return debounces ? version_seen_ + kSettleTime : -kInfinity;
}

bool Registry::Core::take_in_loads(Seconds now) {
  // A capture culls by the index alone.
  const Loads::Arrivals arrivals = loads.take_in(now, !selections.capture);
  selections.notice(loads.touched);
  for (const NodeIndex node : arrivals.extended) reshape(node);
  return arrivals.progress;
}

Picks Registry::Core::pick() {
  sort_unique(reshaped_);
  for (const NodeIndex node : reshaped_) {
    selections.for_each_view([&](Viewpoint& view) { view.reshaped(node); });
  }
  reshaped_.clear();
  ahead_is_stale_ = true;
  return selections.shown->pick();
}

std::uint32_t Registry::Core::resolve(const Fit& fit) {
  const std::uint32_t dissolves_cut = selections.shown->resolve(fit);
  moment.version_changed = false;
  return dissolves_cut;
}

Registry::Core::Nodes Registry::Core::select_shot() {
  const Picks picks = pick();
  shot_.listed = false;
  needs_reselect = !picks.missing.empty();
  if (needs_reselect) return picks.missing;
  const Fit fit = selections.shown->fit(picks, pool.budget());
  shot_.dissolves_cut += resolve(fit);
  return {};
}

Registry::Core::Nodes Registry::Core::select_ahead() {
  if (!std::exchange(ahead_is_stale_, false)) return missing_ahead_;
  missing_ahead_.clear();
  for (const auto& ahead : selections.ahead) {
    const Picks picks = ahead->pick();
    ahead->resolve(ahead->fit(picks, pool.budget()));
    missing_ahead_.insert(missing_ahead_.end(), picks.missing.begin(), picks.missing.end());
  }
  return missing_ahead_;
}

/// Whether the host's view update may yet change a part that is switched on.
bool Registry::Core::waits_for_update() const {
  return updating && selections.shown->any_view([&](const Viewpoint& view) {
    bool found = false;
    view.for_each_open(kTop, [&](NodeIndex node) {
      const NodeState& state = view.state(node);
      found |= index.nodes[node].part && !index.nodes[node].inner && state.zone >= Zone::margin &&
               (state.wanted || state.drawn);
    });
    return found;
  });
}

std::optional<Failure> Registry::Core::failure_of(const Fit& fit, const Backlog& backlog) const {
  if (fit.starved) {
    return Failure{.cause = Failure::Cause::budget,
                   .reason = "a budget of " + std::to_string(fit.budget) +
                             " bytes cannot hold the coarsest picture; the least that works is " +
                             std::to_string(least_budget()) + " bytes"};
  }
  if (auto fault = loads.archive_fault()) return fault;
  if (backlog.hopeless != kNone) return loads.describe(backlog.hopeless);
  return std::nullopt;
}

Registry::Core::Verdict Registry::Core::judge(const Fit& fit, const Backlog& backlog,
                                              Nodes missing) const {
  Verdict verdict{.failure = failure_of(fit, backlog), .next_evaluation = backlog.next_request};
  bool unsettled = false;
  if (!selections.capture) {
    for (const auto& view : selections.shown->views()) {
      unsettled = unsettled || view->unsettled();
      verdict.next_evaluation = std::min(verdict.next_evaluation, view->next_evaluation());
    }
  }
  if (verdict.failure) {
    verdict.state = State::failed;
  } else if (backlog.awaited != kNone || !missing.empty() || unsettled || waits_for_update()) {
    verdict.state = State::loading;
  } else {
    verdict.state = fit.limited ? State::budget_limited : State::settled;
  }
  return verdict;
}

Registry::Core::Verdict Registry::Core::watch_for_stall(Verdict verdict, const Backlog& backlog,
                                                        Seconds now) {
  if (verdict.state != State::loading) return verdict;
  if (!shot_.last_progress) shot_.last_progress = now;
  const Seconds deadline = *shot_.last_progress + kLongestStall;
  if (now < deadline) {
    verdict.next_evaluation = std::min(verdict.next_evaluation, deadline);
    return verdict;
  }
  verdict.state = State::failed;
  verdict.failure = backlog.awaited == kNone ? Failure{} : loads.describe(backlog.awaited);
  verdict.failure->cause = Failure::Cause::stall;
  verdict.failure->reason = "nothing has arrived for 60 s";
  return verdict;
}

Registry::Core::Draws Registry::Core::list_draws(std::size_t views) {
  draws_.clear();
  for (const auto& view : selections.shown->views()) draws_.push_back(view->draws());
  draws_.resize(views);
  return draws_;
}

Registry::Core::Draws Registry::Core::list_shot_draws(const Verdict& verdict) {
  for (const auto& view : selections.shown->views()) {
    if (!verdict.quiescent()) {
      view->clear_draws();
    } else if (!shot_.listed) {
      view->list_draws();
    }
  }
  shot_.listed = verdict.quiescent();
  return list_draws(shot_.views);
}

std::span<const Expansion> Registry::Core::list_expansions(Nodes missing, Nodes missing_ahead) {
  to_expand_.assign(missing.begin(), missing.end());
  to_expand_.insert(to_expand_.end(), missing_ahead.begin(), missing_ahead.end());
  sort_unique(to_expand_);
  expansions_.clear();
  for (const NodeIndex node : to_expand_) {
    expansions_.push_back({index.id_of(node), index.levels[index.nodes[node].first_level].key});
  }
  return expansions_;
}

std::span<const NodeId> Registry::Core::list_resyncs() {
  resyncs_.clear();
  if (updating) return {};
  for (const auto& view : selections.shown->views()) view->take_resyncs(resyncs_);
  sort_unique(resyncs_);
  return resyncs_;
}

/// Completes the plan with all that has been ordered since the last one.
const Plan& Registry::Core::hand_over_orders() {
  std::swap(orders_, loads.orders);
  loads.orders.release.clear();
  loads.orders.cancel.clear();
  loads.orders.load.clear();
  told_.swap(warnings);
  warnings.clear();
  plan.release = orders_.release;
  plan.cancel = orders_.cancel;
  plan.load = orders_.load;
  plan.warnings = told_;
  return plan;
}

const Plan& Registry::Core::publish(Verdict verdict, Draws draws,
                                    std::span<const Expansion> expansions,
                                    std::uint32_t dissolves_cut) {
  const Bytes wanted = selections.shown->picked_bytes();
  const double ample = std::ceil(static_cast<double>(wanted) / (1 - moment.settings.headroom));
  plan = {.draw = draws,
          .expand = expansions,
          .resync = list_resyncs(),
          .state = verdict.state,
          .failure = std::move(verdict.failure),
          .wanted_bytes = wanted,
          .ample_bytes = static_cast<Bytes>(ample),
          .dissolves_cut = dissolves_cut,
          .next_evaluation = verdict.next_evaluation};
  changed = false;
  return hand_over_orders();
}

const Plan& Registry::Core::skip(std::size_t views) {
  if (index.empty()) {
    plan = {};
    changed = false;
  } else if (changed && !plan.failure) {
    plan.state = State::loading;
  }
  plan.draw = list_draws(views);
  plan.expand = {};
  plan.resync = {};
  plan.dissolves_cut = 0;
  plan.next_evaluation = kInfinity;
  plan.skipped = true;
  return hand_over_orders();
}

/// Unlike a viewer, a capture keeps nothing of the frame before.
const Plan& Registry::Core::skip_shot() {
  for (const auto& view : selections.shown->views()) view->clear_draws();
  plan = {};
  changed = false;
  return skip(shot_.views);
}

const Plan& Registry::Core::evaluate(const Frame& frame) {
  if (selections.capture) throw std::logic_error("a capture is driven by advance and poll");
  check(frame);
  if (!can_show(frame)) return skip(frame.views.size());

  const Seconds settled_at = begin_frame(frame);
  take_in_loads(moment.now);
  const Picks picks = pick();
  const Fit fit = selections.shown->fit(picks, pool.budget());
  resolve(fit);
  const Nodes missing_ahead = select_ahead();
  const Backlog backlog = scheduler.run(moment.now, settled_at);
  Verdict verdict = judge(fit, backlog, picks.missing);
  const Draws draws = list_draws(frame.views.size());
  const auto expansions = list_expansions(picks.missing, missing_ahead);
  return publish(std::move(verdict), draws, expansions, backlog.dissolves_cut);
}

std::span<const Expansion> Registry::Core::advance(const Frame& frame) {
  if (!selections.capture) throw std::logic_error("a viewer is driven by evaluate");
  check(frame);
  shot_ = {.views = frame.views.size(), .skipped = !can_show(frame)};
  changed = true;
  if (shot_.skipped) return {};

  begin_frame(frame);
  const Nodes missing = select_shot();
  return list_expansions(missing, {});
}

const Plan& Registry::Core::poll(Seconds now) {
  if (!selections.capture) throw std::logic_error("a viewer is driven by evaluate");
  require(std::isfinite(now), "the time must be finite");
  if (shot_.skipped || index.empty()) return skip_shot();

  if (take_in_loads(now)) shot_.last_progress = now;
  const bool outdated = needs_reselect || pool.budget() != selections.shown->standing_fit().budget;
  const Nodes missing = outdated ? select_shot() : Nodes{};
  const Fit fit = selections.shown->standing_fit();
  const Nodes missing_ahead = select_ahead();
  const Backlog backlog = missing.empty() ? scheduler.run(now, -kInfinity) : Backlog{};
  Verdict verdict = watch_for_stall(judge(fit, backlog, missing), backlog, now);
  const Draws draws = list_shot_draws(verdict);
  const auto expansions = list_expansions(missing, missing_ahead);
  return publish(std::move(verdict), draws, expansions,
                 shot_.dissolves_cut + backlog.dissolves_cut);
}

}  // namespace lodestream::lod
