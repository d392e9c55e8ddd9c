#pragma once

// The tiler's vector loops.

#include <cstdint>
#include <optional>
#include <span>

#include "tiler/lattice.hpp"

namespace lodestream::tiler {

/// A sort key is a point's cell along a Z-order curve, above the point's index.
using Key = std::uint64_t;
inline constexpr int kIndexBits = 22;
inline constexpr int kCellBitsPerAxis = 14;
inline constexpr Key kIndexMask = (Key{1} << kIndexBits) - 1;

[[nodiscard]] Box bounds_of(const Positions& positions);

/// Replaces the cell of one key for each of `positions` by that of position * scale + shift.
void set_cells(const Positions& positions, const glm::dvec3& scale, const glm::dvec3& shift,
               Key* keys);

/// For each key but the first, the highest level at which it and the one before lie in different
/// cubes, where the keys' own cells have `cell_level`. Keys of one cell get the level below that.
void find_gaps(std::span<const Key> keys, Level cell_level, Level* gaps);

[[nodiscard]] std::size_t count_at_least(std::span<const Level> levels, Level least);

/// The mean of log2 of the distance, scaled by `scale`, from each point to the one `lag` places on.
/// Distances of 0 are left out; if there is no other, there is no mean.
[[nodiscard]] std::optional<double> mean_log_distance(const Positions& positions,
                                                      const glm::dvec3& scale, std::size_t lag);

}  // namespace lodestream::tiler
