#pragma once

#include <optional>
#include <span>

#include "scene/box.hpp"

namespace lodestream {

/// The value that `share` of `values` lie below. Reorders them. @pre They are not empty.
[[nodiscard]] double quantile(std::span<double> values, double share);

/// The step of the even grid that holds all of `values`, which rise, if they take two thirds of
/// its stops or more. A single value has a step of 1.
[[nodiscard]] std::optional<double> even_step(std::span<const double> values);

/// The box of `points` without strays: those that lie far outside the box of the middle 98%, or of
/// the middle 60% if that is tiny beside the rest, as when some points had no position fix. Among
/// a handful of points, a single one that lies far outside all others is a stray too.
[[nodiscard]] Box robust_box(std::span<const glm::dvec3> points);

}  // namespace lodestream
