#pragma once

#include "engine/styling/styling.hpp"
#include "render/renderer.hpp"

namespace lodestream::engine {

/// What is shown of each dimension unless a slice says otherwise.
[[nodiscard]] Position default_position(const Dimensions& dimensions, const Layout& layout,
                                        const Styling& styling, const ViewOptions& options);

/// Tells `look` what `position` shows of the dimensions that are cut as elements are drawn.
void set_cuts(const Styling& styling, const Position& position, render::Look& look);

}  // namespace lodestream::engine
