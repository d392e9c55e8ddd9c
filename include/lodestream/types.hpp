#pragma once

#include <array>
#include <cstdint>

namespace lodestream {

/// x, y and z in the source's own coordinates.
using Vector = std::array<double, 3>;

/// An axis-aligned box in the source's own coordinates, its faces included.
struct Bounds {
  Vector min{};
  Vector max{};
};

/// A direction along one of the axes.
enum class Axis : std::uint8_t { x, y, z, minus_x, minus_y, minus_z };

/// How the command line and the store spell each `Axis`.
inline constexpr std::array<const char*, 6> kAxisNames = {"x", "y", "z", "-x", "-y", "-z"};

enum class DimensionKind : std::uint8_t {
  discrete,     ///< Numbered steps, such as time points. Nothing is merged across them.
  categorical,  ///< The same, with names in place of numbers.
  continuous,   ///< Any value, like a coordinate.
};
inline constexpr std::array<const char*, 3> kDimensionKindNames = {"discrete", "categorical",
                                                                   "continuous"};

}  // namespace lodestream
