#include "formats/common_grid.hpp"

#include <algorithm>
#include <limits>
#include <utility>

namespace lodestream::formats {
namespace {

constexpr double kTolerance = 2 * std::numeric_limits<double>::epsilon();

/// Whether `length`, which is as exact as a double of size `magnitude`, is a whole number of steps.
bool is_multiple(double length, double magnitude, double step) {
  return std::abs(std::remainder(length, step)) <= kTolerance * magnitude;
}

bool lies_on(const Grid& grid, const Grid& common) {
  return is_multiple(grid.step, grid.step, common.step) &&
         is_multiple(grid.origin - common.origin, std::abs(grid.origin) + std::abs(common.origin),
                     common.step);
}

std::optional<CommonGrid> map_onto(std::span<const Grid> grids, const Grid& common) {
  CommonGrid result{common, {}};
  for (const Grid& grid : grids) {
    const long double factor = static_cast<long double>(grid.step) / common.step;
    const long double shift = (static_cast<long double>(grid.origin) - common.origin) / common.step;
    if ((factor * 0x1p31) + std::abs(shift) >= 0x1p62) return std::nullopt;
    GridMap map{.factor = std::llround(factor), .shift = std::llround(shift)};
    if (!is_multiple(grid.step, grid.step, common.step)) {
      map.fraction = static_cast<double>(factor - static_cast<long double>(map.factor));
    }
    result.maps.push_back(map);
  }
  return result;
}

/// Small numbers, and those that divide a power of ten, in rising order.
std::vector<int> simple_divisors() {
  std::vector<int> divisors;
  constexpr int kLargest = 100'000;
  for (int divisor = 1; divisor <= kLargest; ++divisor) {
    if (divisor <= 100 || kLargest % divisor == 0) divisors.push_back(divisor);
  }
  return divisors;
}

}  // namespace

std::optional<CommonGrid> find_common_grid(std::span<const Grid> grids) {
  const double finest = std::ranges::min(grids, {}, &Grid::step).step;
  const double origin = grids.front().origin;
  for (const int divisor : simple_divisors()) {
    const Grid common{finest / divisor, origin};
    if (std::ranges::all_of(grids, [&](const Grid& grid) { return lies_on(grid, common); })) {
      return map_onto(grids, common);
    }
  }
  // A power of two leaves the low bits alike throughout a file, so that they compress to nothing.
  return map_onto(grids, {std::ldexp(finest, -24), origin});
}

}  // namespace lodestream::formats
