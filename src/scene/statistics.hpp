#pragma once

#include <span>

#include "scene/box.hpp"

namespace lodestream {

/// The value that `share` of `values` lie below. Reorders them. @pre They are not empty.
[[nodiscard]] double quantile(std::span<double> values, double share);

/// The box of `points` without strays: those that lie far outside the box of the middle 98%.
/// Among a handful of points, a single one that lies far outside all others is a stray too.
[[nodiscard]] Box robust_box(std::span<const glm::dvec3> points);

}  // namespace lodestream
