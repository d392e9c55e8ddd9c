#include "lodestream/lod/pool.hpp"

#include <algorithm>

namespace lodestream::lod {

bool CountingPool::reserve(Key /*key*/, Bytes bytes) {
  const auto same_size = std::ranges::lower_bound(idle_, bytes);
  if (same_size != idle_.end() && *same_size == bytes && resident_ <= budget_) {
    idle_.erase(same_size);
    return true;
  }
  if (bytes > budget_) return false;
  trim(bytes);
  if (resident_ > budget_ - bytes) return false;
  resident_ += bytes;
  return true;
}

void CountingPool::release(Key /*key*/, Bytes bytes) {
  if (keep_idle_ && bytes > 0) {
    idle_.insert(std::ranges::upper_bound(idle_, bytes), bytes);
    trim(0);
  } else {
    resident_ -= bytes;
  }
}

void CountingPool::trim(Bytes waiting) {
  while (!idle_.empty() && resident_ + waiting > budget_) {
    resident_ -= idle_.back();
    idle_.pop_back();
  }
}

Bytes default_budget(Bytes available) {
  return std::min(available / 4, Bytes{2} << 30);
}

}  // namespace lodestream::lod
