// The memory that geometry lives in.
#pragma once

#include <cstdint>
#include <vector>

namespace lodestream::lod {

/// The host's own name for a piece of geometry. The registry only hands it back.
using Key = std::uint64_t;
using Bytes = std::uint64_t;

/// The host's buffer pool, which alone counts resident bytes. It serves one registry.
///
/// Only the registry reserves and releases, on the thread that calls it, and in pairs:
///  - it reserves a level's bytes just before a plan lists its first load. Further increments and
///    reloads for another slice use the same reservation;
///  - it releases them when it evicts the level, when that first load is reported failed or
///    abandoned, when the node is removed, and in its destructor;
///  - it never releases bytes that a load is still writing to. A cancelled load keeps them until
///    the host has reported its end, and loads that need the room wait.
class Pool {
 public:
  virtual ~Pool() = default;

  /// The ceiling. It may change between evaluations.
  [[nodiscard]] virtual Bytes budget() const = 0;
  /// Buffers in use, reserved for loads, or idle and kept for reuse.
  [[nodiscard]] virtual Bytes resident() const = 0;
  /// Must succeed if `resident() + bytes <= budget()`, and must never pass the budget.
  [[nodiscard]] virtual bool reserve(Key key, Bytes bytes) = 0;
  /// The buffer of `key` is idle from now on. The pool may destroy it or keep it.
  virtual void release(Key key, Bytes bytes) = 0;
  /// Destroys idle buffers, largest first, until `resident() + waiting <= budget()` or none is
  /// left. A pool that keeps none has nothing to do.
  virtual void trim(Bytes waiting) = 0;
  /// The room that is better left free, in memory that fragments. Unused levels are evicted for it,
  /// and prefetching stays out of it. Wanted levels may take it, so it changes no picture.
  [[nodiscard]] virtual Bytes slack() const { return 0; }
};

/// A pool that holds no memory, for hosts that follow `Plan::load` and `Plan::release` instead.
class CountingPool final : public Pool {
 public:
  /// With `keep_idle`, a released buffer counts until it is trimmed or reused at the same size.
  explicit CountingPool(Bytes budget, bool keep_idle = false)
      : budget_(budget), keep_idle_(keep_idle) {}

  void set_budget(Bytes budget) { budget_ = budget; }
  void set_slack(Bytes slack) { slack_ = slack; }

  [[nodiscard]] Bytes budget() const override { return budget_; }
  [[nodiscard]] Bytes resident() const override { return resident_; }
  [[nodiscard]] bool reserve(Key key, Bytes bytes) override;
  void release(Key key, Bytes bytes) override;
  void trim(Bytes waiting) override;
  [[nodiscard]] Bytes slack() const override { return slack_; }

 private:
  Bytes budget_;
  bool keep_idle_;
  Bytes slack_ = 0;
  Bytes resident_ = 0;
  std::vector<Bytes> idle_;  // Ascending.
};

/// A quarter of the memory `available` to the process, and 2 GiB at most.
[[nodiscard]] Bytes default_budget(Bytes available);

}  // namespace lodestream::lod
