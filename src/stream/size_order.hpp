#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <numeric>
#include <span>
#include <vector>

namespace lodestream::stream {

/// A block is drawn on every tile that its largest element may reach, so the tenth of `shown` that
/// are largest go after the rest, size by size. The order is otherwise kept. `shown` indexes
/// `sizes`.
[[nodiscard]] inline std::vector<std::uint32_t> in_order_of_size(
    std::span<const std::uint32_t> shown, std::span<const std::uint8_t> sizes) {
  std::array<std::size_t, 256> starts{};
  for (const std::uint32_t i : shown) ++starts[sizes[i]];
  std::size_t usual = 0;  // the greatest size of nine in ten
  for (std::size_t below = starts[0]; 10 * below < 9 * shown.size(); below += starts[usual])
    ++usual;
  std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), std::size_t{0});
  starts[usual] = 0;
  std::vector<std::uint32_t> order(shown.size());
  for (const std::uint32_t i : shown) order[starts[std::max<std::size_t>(sizes[i], usual)]++] = i;
  return order;
}

}  // namespace lodestream::stream
