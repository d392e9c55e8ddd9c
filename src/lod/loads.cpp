#include "lod/loads.hpp"

#include <algorithm>
#include <cmath>

namespace lodestream::lod {
namespace {

using Outcome = Loads::Report::Outcome;

constexpr Seconds kFirstRetry = 0.5;
constexpr Seconds kLongestRetry = 30;

}  // namespace

Loads::~Loads() {
  for (const LevelIndex level : reserved_) {
    pool_.release(index_.levels[level].key, index_.levels[level].bytes);
  }
  for (const Running& running : running_) {
    if (running.level == kNone) pool_.release(running.load.key, running.load.bytes);
  }
}

bool Loads::start(LevelIndex level, Purpose purpose, const Moment& moment) {
  LevelRecord& leaf = index_.levels[level];
  if (leaf.reservation == kNone) {
    if (!pool_.reserve(leaf.key, leaf.bytes)) return false;
    leaf.reservation = static_cast<std::uint32_t>(reserved_.size());
    reserved_.push_back(level);
  }
  leaf.loading = true;
  const bool adds = moment.fresh(leaf) && !moment.finished(leaf);
  const Load load{.id = LoadId{++last_id_},
                  .key = leaf.key,
                  .bytes = leaf.bytes,
                  .version = moment.version.value_or(0),
                  .increment = adds ? index_.level_details[level].increments : 0,
                  .prefetch = purpose == Purpose::prefetch};
  running_.push_back({.load = load, .level = level, .purpose = purpose});
  orders.load.push_back(load);
  return true;
}

void Loads::cancel(Running& running) {
  if (running.cancelled) return;
  running.cancelled = true;
  if (running.report.outcome == Outcome::none) orders.cancel.push_back(running.load.id);
}

bool Loads::report(LoadId id, Report report) {
  const auto found =
      std::ranges::lower_bound(running_, id, {}, [](const Running& r) { return r.load.id; });
  if (found == running_.end() || found->load.id != id || found->report.outcome != Outcome::none) {
    return false;
  }
  if (found->level == kNone) {
    give_back(found->load.key, found->load.bytes);
    running_.erase(found);
  } else {
    found->report = std::move(report);
  }
  return true;
}

void Loads::apply_commit(const Running& running, bool with_extents) {
  const Commit& commit = running.report.commit;
  LevelRecord& leaf = index_.levels[running.level];
  leaf.ready = true;
  leaf.prefetch_failed = false;
  leaf.version = running.load.version;
  leaf.complete = commit.complete;
  leaf.increments_left = commit.increments_left;
  leaf.energy = commit.energy.value_or(-1);
  index_.level_details[running.level].increments = running.load.increment + 1;
  clear_failure(running.level);
  if (!leaf.versioned) return;
  leaf.count = commit.count.value_or(kUnknownCount);
  if (commit.extent && with_extents) {
    index_.details[leaf.node].placed->extents[index_.number_of(running.level)] = *commit.extent;
    extended_.push_back(leaf.node);
  }
}

void Loads::apply_failure(Running& running, Seconds now) {
  LevelRecord& leaf = index_.levels[running.level];
  if (running.purpose == Purpose::prefetch) {
    leaf.prefetch_failed = true;
    return;
  }
  leaf.failed = true;
  Setback& setback = setbacks_[running.level];
  const int doublings = static_cast<int>(std::min(setback.tries++, 10U));
  setback.retry_at = now + std::min(std::ldexp(kFirstRetry, doublings), kLongestRetry);
  setback.reason = std::move(running.report.reason);
  if (running.report.fault == Fault::archive && !setback.latched) {
    setback.latched = true;
    ++latches_[index_.owner(leaf.node).dataset];
  }
}

Loads::Arrivals Loads::take_in(Seconds now, bool with_extents) {
  extended_.clear();
  bool progress = false;
  for (Running& running : running_) {
    if (running.report.outcome == Outcome::none) continue;
    LevelRecord& leaf = index_.levels[running.level];
    leaf.loading = false;
    if (running.report.outcome == Outcome::committed && !running.discarded) {
      apply_commit(running, with_extents);
      progress |= running.purpose != Purpose::prefetch;
    } else if (running.report.outcome == Outcome::failed && !running.cancelled) {
      apply_failure(running, now);
    }
    if (!leaf.ready) {
      unreserve(running.level);
      give_back(leaf.key, leaf.bytes);
    }
    touched.push_back(leaf.node);
  }
  std::erase_if(running_, [](const Running& r) { return r.report.outcome != Outcome::none; });
  return {progress, extended_};
}

void Loads::unreserve(LevelIndex level) {
  std::uint32_t& at = index_.levels[level].reservation;
  reserved_[at] = reserved_.back();
  index_.levels[reserved_.back()].reservation = at;
  reserved_.pop_back();
  at = kNone;
}

void Loads::give_back(Key key, Bytes bytes) {
  pool_.release(key, bytes);
  orders.release.push_back(key);
}

Loads::Running& Loads::running_for(LevelIndex level) {
  return *std::ranges::find(running_, level, &Running::level);
}

void Loads::release(LevelIndex level) {
  LevelRecord& leaf = index_.levels[level];
  if (!leaf.ready) return;
  ++releases_;
  leaf.ready = false;
  leaf.last_shown = 0;
  if (leaf.failed && !setbacks_.at(level).latched) clear_failure(level);
  touched.push_back(leaf.node);
  if (leaf.loading) {
    Running& running = running_for(level);
    running.discarded = true;
    cancel(running);
  } else {
    unreserve(level);
    give_back(leaf.key, leaf.bytes);
  }
}

void Loads::forget(LevelIndex level) {
  const LevelRecord& leaf = index_.levels[level];
  clear_failure(level);
  if (leaf.reservation == kNone) return;
  unreserve(level);
  if (leaf.loading) {
    Running& running = running_for(level);
    if (running.report.outcome == Outcome::none) {
      running.level = kNone;
      return cancel(running);
    }
    running_.erase(running_.begin() + (&running - running_.data()));
  }
  give_back(leaf.key, leaf.bytes);
}

void Loads::clear_failure(LevelIndex level) {
  LevelRecord& leaf = index_.levels[level];
  if (!leaf.failed) return;
  leaf.failed = false;
  const std::uint32_t dataset = index_.owner(leaf.node).dataset;
  if (setbacks_.at(level).latched && --latches_[dataset] == 0) latches_.erase(dataset);
  setbacks_.erase(level);
}

Seconds Loads::not_before(LevelIndex level) const {
  const LevelRecord& leaf = index_.levels[level];
  if (!latches_.empty() && latches_.contains(index_.owner(leaf.node).dataset)) return kInfinity;
  return leaf.failed ? setbacks_.at(level).retry_at : -kInfinity;
}

std::optional<Failure> Loads::archive_fault() const {
  if (latches_.empty()) return std::nullopt;
  return describe(std::ranges::find_if(setbacks_, [](const auto& entry) {
                    return entry.second.latched;
                  })->first);
}

Failure Loads::describe(LevelIndex level) const {
  const LevelRecord& leaf = index_.levels[level];
  Failure failure{
      .node = index_.id_of(leaf.node), .level = index_.number_of(level), .key = leaf.key};
  if (leaf.failed) {
    const Setback& setback = setbacks_.at(level);
    if (setback.latched) failure.cause = Failure::Cause::archive;
    failure.tries = setback.tries;
    failure.reason = setback.reason;
  }
  return failure;
}

Bytes Loads::leaving() const {
  Bytes bytes = 0;
  for (const Running& running : running_) {
    if (running.cancelled && (running.level == kNone || !index_.levels[running.level].ready)) {
      bytes += running.load.bytes;
    }
  }
  return bytes;
}

}  // namespace lodestream::lod
