#pragma once

#include <functional>

#include "engine/styling/styling.hpp"
#include "render/renderer.hpp"

namespace lodestream::engine {

/// The memory that may be filled for a moment.
struct Room {
  std::uint64_t bytes = 0;
  /// If present, it is told how much is about to be.
  std::function<void(std::uint64_t)> clear{};
};

/// The exposure for sums of light that are sliced as at `position`, from coarse pictures through
/// `camera`. A dimension that is cut at a value is tried at three places, whatever that value, so
/// the result serves a whole movie, and a still matches its frame. Little `room` makes the pictures
/// coarser.
[[nodiscard]] double automatic_exposure(const Dimensions& dimensions, const Layout& layout,
                                        const Styling& styling, const Position& position,
                                        const Camera& camera, render::Look look,
                                        render::Renderer& renderer, const Room& room);

}  // namespace lodestream::engine
