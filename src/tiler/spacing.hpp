#pragma once

#include <cstdint>
#include <span>

#include "tiler/lattice.hpp"

namespace lodestream::tiler {

/// The spacing byte for a distance of 2^`log2_distance` lattice units.
[[nodiscard]] std::uint8_t spacing_code(double log2_distance);

/// Estimates, for each of a leaf's `records` in Z order, how far apart the points around it lie,
/// and returns the box of their positions.
[[nodiscard]] Box measure_spacings(const Schema& schema, const Lattice& lattice,
                                   std::span<const std::byte> records, std::uint8_t* spacings);

}  // namespace lodestream::tiler
