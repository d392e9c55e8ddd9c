#pragma once

#include <cstdint>
#include <string_view>

#include "lodestream/error.hpp"

namespace lodestream {

/// Watches long work. This base class ignores everything; override what you need.
/// Every member may be called from several threads at once.
class Monitor {
 public:
  virtual ~Monitor() = default;

  /// `done` of `total` units of `stage` are finished. Calls may arrive slightly out of order.
  virtual void progress(std::string_view /*stage*/, std::uint64_t /*done*/,
                        std::uint64_t /*total*/) {}

  /// Something the user should know, although the work goes on.
  virtual void warn(std::string_view /*message*/) {}

  /// Polled several times a second. True makes the work throw `Cancelled`.
  [[nodiscard]] virtual bool cancelled() const { return false; }

  void throw_if_cancelled() const {
    if (cancelled()) throw Cancelled();
  }
};

}  // namespace lodestream
