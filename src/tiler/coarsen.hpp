#pragma once

#include <cstdint>

#include "tiler/lattice.hpp"

namespace lodestream::tiler {

/// Points in Z order. `gaps[i]` is the highest level at which a lattice plane parts point `i` from
/// the one before it, so the points of any one cube are a run between two gaps of its level or more.
struct OrderedPoints {
  std::byte* records;
  std::uint8_t* spacings;
  Level* gaps;
  std::size_t count;
};

/// Replaces, in place, the points of each cube of `level` by one: at their mean position, of their
/// mean colour if `blend_colors`, and with the other attributes of one among them.
/// Returns the number left.
[[nodiscard]] std::size_t coarsen(const Schema& schema, OrderedPoints points, Level level,
                                  bool blend_colors);

}  // namespace lodestream::tiler
