#pragma once

#include <cmath>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace lodestream::formats {

/// The coordinates `origin + n * step` along one axis, for integers n.
struct Grid {
  double step = 1;
  double origin = 0;

  bool operator==(const Grid&) const = default;
};

/// Takes the integers of one grid to those of a finer one. No two end up the same.
struct GridMap {
  std::int64_t factor = 1;
  double fraction = 0;  ///< of the factor; 0 unless the steps have no common divisor
  std::int64_t shift = 0;

  [[nodiscard]] std::int64_t operator()(std::int32_t value) const {
    return (value * factor) + shift + (fraction == 0 ? 0 : std::llround(value * fraction));
  }
};

struct CommonGrid {
  Grid grid;
  std::vector<GridMap> maps;  ///< one for each of the grids given
};

/// A grid that holds every 32-bit point of all `grids` in 63 bits, or nothing if there is none.
/// It is the coarsest that they all lie on, to the precision of their doubles. Where no simple
/// fraction of the finest step will do, points move by up to 2^-24 of that step.
[[nodiscard]] std::optional<CommonGrid> find_common_grid(std::span<const Grid> grids);

}  // namespace lodestream::formats
