#include "scene/statistics.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

namespace lodestream {

double quantile(std::span<double> values, double share) {
  const auto rank = std::lround(share * static_cast<double>(values.size() - 1));
  std::ranges::nth_element(values, values.begin() + rank);
  return values.begin()[rank];
}

Box robust_box(std::span<const glm::dvec3> points) {
  if (points.empty()) return {};
  constexpr std::size_t kTooFewToJudge = 8;
  const auto count = static_cast<double>(points.size());
  const double trimmed = points.size() < kTooFewToJudge ? 0 : std::max(0.01, 1 / count);
  Box core;
  std::vector<double> values(points.size());
  for (int axis = 0; axis < 3; ++axis) {
    std::ranges::transform(points, values.begin(), [&](const auto& p) { return p[axis]; });
    core.min[axis] = quantile(values, trimmed);
    core.max[axis] = quantile(values, 1 - trimmed);
  }
  // The fewer the points, the less the core says about where the rest may rightly lie.
  const double reach = core.longest_side() * (0.5 + 100 / count);
  const Box allowed{core.min - reach, core.max + reach};
  Box box;
  for (const glm::dvec3& point : points) {
    if (reach == 0 || allowed.contains(point)) box.add(point);
  }
  return box;
}

}  // namespace lodestream
