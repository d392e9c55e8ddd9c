#pragma once

#include <cstdint>

#include "tiler/lattice.hpp"

namespace lodestream::tiler {

/// Points in Z order. `gaps[i]` is the highest level at which a lattice plane parts point `i` from
/// the one before it, so the points of any one cube are a run between two gaps of its level or
/// more.
struct OrderedPoints {
  std::byte* records;
  std::uint8_t* spacings;
  Level* gaps;
  std::size_t count;
};

struct Coarsening {
  const Schema& schema;
  const Lattice& lattice;
  Level level;
  Box bounds;  ///< of the points' positions, as their records hold them
  bool blend_colors;
};

/// Replaces, in place, the points of each cube of `how.level` by one. It has the mean position and
/// colour of four of them, the other attributes of one, and the area of all, as far as the cube has
/// room. Returns the number left.
[[nodiscard]] std::size_t coarsen(OrderedPoints points, const Coarsening& how);

}  // namespace lodestream::tiler
