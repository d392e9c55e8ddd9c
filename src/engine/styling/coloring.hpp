#pragma once

// What colours the elements of each layer, and what those colours mean.

#include <span>
#include <vector>

#include "lodestream/monitor.hpp"
#include "lodestream/view_options.hpp"
#include "output/overlay.hpp"
#include "stream/styled_layer.hpp"

namespace lodestream::engine {

[[nodiscard]] bool asks_for_own_colors(const ViewOptions& options);

void set_solid_color(stream::StyledLayer& style, const Color& color);

/// Chooses all but the range. A layer without the attribute keeps its default colours.
void choose_colors(stream::StyledLayer& style, const ViewOptions& options, Monitor& monitor);

/// Layers that are coloured by the same thing get one range, and one colour for each label.
/// `options` are those of each, and `overall` is the range of all their values together.
void share_colors(std::span<stream::StyledLayer> styles, std::span<const ViewOptions> options,
                  const stream::Interval& overall);

/// One for each distinct mapping, and one that lists the layers of a solid colour by `names`.
[[nodiscard]] std::vector<output::ColorKey> color_keys(std::span<const stream::StyledLayer> styles,
                                                       std::span<const ViewOptions> options,
                                                       std::span<const std::string> names);

}  // namespace lodestream::engine
