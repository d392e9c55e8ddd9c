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

std::optional<double> even_step(std::span<const double> values) {
  if (values.size() < 2) return 1;
  double least = values.back() - values.front();
  for (std::size_t i = 1; i < values.size(); ++i)
    least = std::min(least, values[i] - values[i - 1]);
  // Values may be rounded, as thirds are in text, so stops are counted gap by gap.
  double stops = 0;
  for (std::size_t i = 1; i < values.size(); ++i)
    stops += std::round((values[i] - values[i - 1]) / least);
  if (!(2 * (stops + 1) <= 3 * static_cast<double>(values.size()))) return std::nullopt;
  const double step = (values.back() - values.front()) / stops;
  const bool even = std::ranges::all_of(values, [&](double value) {
    return std::abs(std::remainder(value - values.front(), step)) < 0.05 * step;
  });
  return even ? std::optional(step) : std::nullopt;
}

Box robust_box(std::span<const glm::dvec3> points) {
  if (points.empty()) return {};
  constexpr std::size_t kTooFewToJudge = 8;
  const auto count = static_cast<double>(points.size());
  const double trimmed = points.size() < kTooFewToJudge ? 0 : std::max(0.01, 1 / count);
  Box core;
  Box heart;
  std::vector<double> values(points.size());
  for (int axis = 0; axis < 3; ++axis) {
    std::ranges::transform(points, values.begin(), [&](const auto& p) { return p[axis]; });
    core.min[axis] = quantile(values, trimmed);
    core.max[axis] = quantile(values, 1 - trimmed);
    heart.min[axis] = quantile(values, 0.2);
    heart.max[axis] = quantile(values, 0.8);
  }
  // The fewer the points, the less the core says about where the rest may rightly lie.
  double reach = core.longest_side() * (0.5 + 100 / count);
  constexpr double kTiny = 1.0 / 300;
  if (trimmed > 0 && heart.longest_side() > 0 &&
      heart.longest_side() < kTiny * core.longest_side()) {
    core = heart;
    reach = 30 * heart.longest_side();
  }
  const Box allowed{core.min - reach, core.max + reach};
  Box box;
  for (const glm::dvec3& point : points) {
    if (reach == 0 || allowed.contains(point)) box.add(point);
  }
  return box.empty() ? core : box;
}

}  // namespace lodestream
