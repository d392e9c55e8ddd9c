#pragma once

// Where the transforms of layers put them.

#include <span>

#include "lodestream/monitor.hpp"
#include "lodestream/view_options.hpp"
#include "stream/styled_layer.hpp"

namespace lodestream::engine {

/// What is wrong with `transform`, if anything is.
[[nodiscard]] const char* fault_of(const Transform& transform);

/// Where the units of all axes are alike.
[[nodiscard]] glm::dmat4 matrix_of(const Transform& transform);

/// Sets the transform of `style`, which has its axes.
/// @throws Error if it turns a coordinate that is not displayed into one that is.
void set_transform(stream::StyledLayer& style, const Transform& transform);

/// What the transform of `style` multiplies the sizes of round things by.
[[nodiscard]] double size_factor(const stream::StyledLayer& style);

/// The world box of all that `style` can show, with its third axis cut to `third`.
[[nodiscard]] Box world_box(const stream::StyledLayer& style, const stream::Interval& third);

/// Warns of layers that do not seem to share their coordinates.
void warn_of_misfits(std::span<const stream::StyledLayer> styles, Monitor& monitor);

}  // namespace lodestream::engine
