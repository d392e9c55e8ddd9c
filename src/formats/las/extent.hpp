#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <limits>
#include <span>

#include "formats/bytes.hpp"

namespace lodestream::formats::las {

/// The bounds of stored positions of type `T`.
template <class T>
struct Extent {
  using Limits = std::numeric_limits<T>;
  std::array<T, 3> min{Limits::max(), Limits::max(), Limits::max()};
  std::array<T, 3> max{Limits::min(), Limits::min(), Limits::min()};

  void add(const Extent& other) {
    for (std::size_t axis = 0; axis < 3; ++axis) {
      min[axis] = std::min(min[axis], other.min[axis]);
      max[axis] = std::max(max[axis], other.max[axis]);
    }
  }

  void add(std::span<const std::byte> records, std::size_t record_size) {
    Extent local;
    for (std::size_t at = 0; at < records.size(); at += record_size) {
      const auto position = load<std::array<T, 3>>(&records[at]);
      local.add({position, position});
    }
    add(local);
  }
};

}  // namespace lodestream::formats::las
