// Cutting a layer's trees into tiles, and choosing the levels of each.
#pragma once

#include <cstdint>
#include <vector>

#include "stream/styled_layer.hpp"

namespace lodestream::engine::luxar_export {

/// Nodes of a layer that together show some region once, in the order of their slices.
struct Cut {
  std::vector<std::uint32_t> nodes;
  std::uint64_t count = 0;
  std::size_t slices = 0;
  /// Its elements over those of the region's finest level.
  double share = 1;
};

/// A region of a layer. Its finest level is its parts if it has any, and otherwise its last cut.
struct Region {
  /// Indices into `Plan::cuts`, from coarse to fine.
  std::vector<std::size_t> cuts;
  std::vector<Region> parts;
};

struct Plan {
  Region whole;
  std::vector<Cut> cuts;
};

/// The share of the screen from which the finest level shows: half for a whole object, and all of
/// it in or above a partition. Each coarser level has half the threshold of the next.
[[nodiscard]] constexpr double finest_threshold(bool partitioned) {
  return partitioned ? 1 : 0.5;
}

[[nodiscard]] Plan plan_layer(const stream::StyledLayer& style);

}  // namespace lodestream::engine::luxar_export
