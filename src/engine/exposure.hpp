#pragma once

#include "engine/styling.hpp"
#include "render/renderer.hpp"

namespace lodestream::engine {

/// The exposure for sums of light that are sliced as at `position`, from coarse pictures through
/// `camera`. A dimension that is cut at a value is tried at three places, whatever that value, so
/// the result serves a whole movie, and a still matches its frame.
[[nodiscard]] double automatic_exposure(const Dimensions& dimensions, const Layout& layout,
                                        const Styling& styling, const Position& position,
                                        const Camera& camera, render::Look look,
                                        render::Renderer& renderer);

}  // namespace lodestream::engine
