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
  float* weights;  ///< see `store::PointsView`
  std::size_t count;
};

struct Coarsening {
  const Schema& schema;
  const Lattice& lattice;
  Level level;
  Box bounds;  ///< of the points' positions, as their records hold them
  /// The bits in use of the colours, as `RecordSource::color_depths` has it; 0 not to blend them.
  std::uint8_t color_depth;
};

/// Replaces, in place, the points of each cube of `how.level` by one. It has their whole weight,
/// their weighted mean position and colour, their area as far as the cube has room, and the other
/// attributes of one of them, drawn by weight. So the sum of weight times colour is kept, under any
/// colormap. Returns the number left.
[[nodiscard]] std::size_t coarsen(OrderedPoints points, const Coarsening& how);

}  // namespace lodestream::tiler
