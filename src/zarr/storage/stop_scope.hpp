#pragma once

#include <chrono>
#include <functional>

#include "lodestream/monitor.hpp"

namespace lodestream::zarr {

/// While this lives, reads that keep its thread waiting throw `Cancelled` once `stop` is true.
/// It spares every reader of arrays from handing that down to the storage. Scopes nest.
class StopScope {
 public:
  using Stop = std::function<bool()>;
  /// How often a waiting read asks.
  static constexpr std::chrono::milliseconds kInterval{20};

  explicit StopScope(Stop stop);
  explicit StopScope(const Monitor& monitor)
      : StopScope([&monitor] { return monitor.cancelled(); }) {}
  StopScope(const StopScope&) = delete;
  StopScope& operator=(const StopScope&) = delete;
  ~StopScope();

  /// What stops this thread's reads, for the scopes of threads that work for it.
  [[nodiscard]] static Stop current();
  [[nodiscard]] static bool stopped();

 private:
  Stop stop_;
  const StopScope* outer_;
};

}  // namespace lodestream::zarr
