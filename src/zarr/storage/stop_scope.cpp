#include "zarr/storage/stop_scope.hpp"

#include <utility>

namespace lodestream::zarr {
namespace {

thread_local const StopScope* innermost = nullptr;

}  // namespace

StopScope::StopScope(Stop stop) : stop_(std::move(stop)), outer_(std::exchange(innermost, this)) {}

StopScope::~StopScope() {
  innermost = outer_;
}

StopScope::Stop StopScope::current() {
  return innermost != nullptr ? innermost->stop_ : Stop();
}

bool StopScope::stopped() {
  for (const StopScope* scope = innermost; scope != nullptr; scope = scope->outer_) {
    if (scope->stop_ && scope->stop_()) return true;
  }
  return false;
}

}  // namespace lodestream::zarr
