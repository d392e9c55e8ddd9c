// The order of a frame.

#include <cmath>
#include <stdexcept>
#include <string>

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
  in_frame_ = false;
  draws.clear();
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

/// Advances the clocks and aims the views. False if the frame is to be skipped.
bool Registry::Core::begin_frame(const Frame& frame) {
  check(frame);
  const auto can_show = [](const View& view) { return has_area(view.camera); };
  if (index.empty() || !index.displayable() || std::ranges::none_of(frame.views, can_show)) {
    return false;
  }
  ++moment.tick;
  moment.now = std::max(moment.now, frame.time);
  if (frame.version != moment.version) {
    moment.version = frame.version;
    moment.version_changed = true;
    version_seen_ = moment.now;
    selections.for_each_view([](Viewpoint& view) { view.touch_all(); });
  }
  const bool debounces = frame.version && !frame.playing && !selections.capture;
  settled_at_ = debounces ? version_seen_ + kSettleTime : -kInfinity;

  selections.shown->aim(frame.views);
  selections.ahead.resize(frame.upcoming.size());
  for (std::size_t i = 0; i < frame.upcoming.size(); ++i) {
    auto& ahead = selections.ahead[i];
    if (!ahead) ahead = std::make_unique<Selection>(index, moment, Residency::ahead, warnings);
    ahead->aim(frame.upcoming.subspan(i, 1));
  }
  dissolves_cut_ = 0;
  last_progress_.reset();
  return true;
}

void Registry::Core::take_in_loads(Seconds now) {
  // A capture culls by the index alone.
  if (loads.take_in(now, !selections.capture)) last_progress_ = now;
  selections.notice(loads.touched);
  for (const NodeIndex node : loads.extended) reshape(node);
  loads.extended.clear();
}

void Registry::Core::apply_reshapes() {
  sort_unique(reshaped_);
  for (const NodeIndex node : reshaped_) {
    selections.for_each_view([&](Viewpoint& view) { view.reshaped(node); });
  }
  reshaped_.clear();
}

/// Picks, fits and resolves. A capture stops after the picks, and answers false, if they lack
/// part of the index: picking is the one stage that can be repeated without effect.
bool Registry::Core::select() {
  Selection& shown = *selections.shown;
  apply_reshapes();
  missing_.clear();
  shown.pick(missing_);
  needs_reselect = selections.capture && !missing_.empty();
  ahead_is_stale_ = true;
  listed_draws_ = false;
  if (needs_reselect) return false;
  fitted_budget_ = pool.budget();
  shown.fit(fitted_budget_);
  shown.resolve();
  if (selections.capture) dissolves_cut_ += shown.fit_dissolves(fitted_budget_);
  moment.version_changed = false;
  return true;
}

void Registry::Core::select_ahead() {
  if (!ahead_is_stale_) return;
  ahead_is_stale_ = false;
  missing_ahead_.clear();
  for (const auto& ahead : selections.ahead) {
    ahead->pick(missing_ahead_);
    ahead->fit(pool.budget());
    ahead->resolve();
  }
}

std::span<const Expansion> Registry::Core::list_expansions() {
  sort_unique(missing_);
  expansions_.clear();
  for (const NodeIndex node : missing_) {
    expansions_.push_back({index.id_of(node), index.levels[index.nodes[node].first_level].key});
  }
  missing_.clear();
  return expansions_;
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

std::optional<Failure> Registry::Core::failure_of(const Backlog& backlog) const {
  if (selections.shown->starved()) {
    return Failure{.cause = Failure::Cause::budget,
                   .reason = "a budget of " + std::to_string(fitted_budget_) +
                             " bytes cannot hold the coarsest picture; the least that works is " +
                             std::to_string(least_budget()) + " bytes"};
  }
  if (auto fault = loads.archive_fault()) return fault;
  if (backlog.hopeless != kNone) return loads.describe(backlog.hopeless);
  return std::nullopt;
}

void Registry::Core::judge(const Backlog& backlog, bool lacks_index) {
  const Selection& shown = *selections.shown;
  const auto unsettled = [](const Viewpoint& view) { return view.unsettled(); };
  plan.failure = failure_of(backlog);
  if (plan.failure) {
    plan.state = State::failed;
  } else if (backlog.awaited != kNone || lacks_index || waits_for_update() ||
             (!selections.capture && shown.any_view(unsettled))) {
    plan.state = State::loading;
  } else {
    plan.state = shown.limited() ? State::budget_limited : State::settled;
  }
  plan.wanted_bytes = shown.picked_bytes();
  plan.ample_bytes = static_cast<Bytes>(
      std::ceil(static_cast<double>(plan.wanted_bytes) / (1 - moment.settings.headroom)));
  plan.dissolves_cut = dissolves_cut_ + backlog.dissolves_cut;
  plan.next_evaluation = backlog.next_request;
  plan.skipped = false;

  missing_.insert(missing_.end(), missing_ahead_.begin(), missing_ahead_.end());
  plan.expand = list_expansions();
  resyncs_.clear();
  for (const auto& view : shown.views()) {
    if (!updating) view->take_resyncs(resyncs_);
  }
  sort_unique(resyncs_);
  plan.resync = resyncs_;
}

void Registry::Core::watch_for_stall(const Backlog& backlog, Seconds now) {
  if (plan.state != State::loading) return;
  if (!last_progress_) last_progress_ = now;
  const Seconds deadline = *last_progress_ + kLongestStall;
  if (now < deadline) {
    plan.next_evaluation = std::min(plan.next_evaluation, deadline);
    return;
  }
  plan.state = State::failed;
  plan.failure = backlog.awaited == kNone ? Failure{} : loads.describe(backlog.awaited);
  plan.failure->cause = Failure::Cause::stall;
  plan.failure->reason = "nothing has arrived for 60 s";
}

/// Hands over all that has been ordered since the last plan.
const Plan& Registry::Core::publish() {
  std::swap(orders_, loads.orders);
  loads.orders.release.clear();
  loads.orders.cancel.clear();
  loads.orders.load.clear();
  told_.swap(warnings);
  warnings.clear();
  draws.clear();
  for (const auto& view : selections.shown->views()) draws.push_back(view->draws());
  plan.draw = draws;
  plan.release = orders_.release;
  plan.cancel = orders_.cancel;
  plan.load = orders_.load;
  plan.warnings = told_;
  return plan;
}

const Plan& Registry::Core::skip() {
  if (index.empty()) {
    plan = {};
    changed = false;
  } else if (changed && !selections.capture && !plan.failure) {
    plan.state = State::loading;
  }
  plan.expand = {};
  plan.resync = {};
  plan.dissolves_cut = 0;
  plan.next_evaluation = kInfinity;
  plan.skipped = true;
  return publish();
}

const Plan& Registry::Core::evaluate(const Frame& frame) {
  if (selections.capture) throw std::logic_error("a capture is driven by advance and poll");
  const bool runs = begin_frame(frame);
  if (runs) {
    take_in_loads(moment.now);
    select();
    select_ahead();
    judge(scheduler.run(moment.now, settled_at_), !missing_.empty());
    for (const auto& view : selections.shown->views()) {
      plan.next_evaluation = std::min(plan.next_evaluation, view->next_evaluation());
    }
    changed = false;
    publish();
  } else {
    skip();
  }
  draws.resize(frame.views.size());
  plan.draw = draws;
  return plan;
}

std::span<const Expansion> Registry::Core::advance(const Frame& frame) {
  if (!selections.capture) throw std::logic_error("a viewer is driven by evaluate");
  in_frame_ = begin_frame(frame);
  view_count_ = frame.views.size();
  changed = true;
  if (in_frame_) select();
  return list_expansions();
}

const Plan& Registry::Core::poll(Seconds now) {
  if (!selections.capture) throw std::logic_error("a viewer is driven by evaluate");
  require(std::isfinite(now), "the time must be finite");
  const auto views = selections.shown->views();
  if (!in_frame_ || index.empty()) {
    for (const auto& view : views) view->clear_draws();
    plan = {};
    skip();
  } else {
    take_in_loads(now);
    if (needs_reselect || pool.budget() != fitted_budget_) select();
    select_ahead();
    const Backlog backlog = needs_reselect ? Backlog{} : scheduler.run(now, settled_at_);
    judge(backlog, needs_reselect);
    watch_for_stall(backlog, now);
    const bool quiescent = plan.state == State::settled || plan.state == State::budget_limited;
    for (const auto& view : views) {
      if (!quiescent) view->clear_draws();
      if (quiescent && !listed_draws_) view->list_draws();
    }
    listed_draws_ = quiescent;
    publish();
  }
  changed = false;
  draws.resize(view_count_);
  plan.draw = draws;
  return plan;
}

}  // namespace lodestream::lod
