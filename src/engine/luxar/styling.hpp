#pragma once

#include "engine/styling/authored.hpp"
#include "luxar/store.hpp"

namespace lodestream::luxar {

/// The arrays by which users can colour and filter.
inline constexpr std::array<std::pair<const char*, Channel Geometry::*>, 6> kAttributes = {
    {{"scalars", &Geometry::scalars},
     {"amplitudes", &Geometry::amplitudes},
     {"radii", &Geometry::radii},
     {"widths", &Geometry::widths},
     {"sharpnesses", &Geometry::sharpnesses},
     {"label_ids", &Geometry::label_ids}}};

/// Each of `tops` is a node that is a layer with all below it.
[[nodiscard]] engine::AuthoredStyle style_store(const std::shared_ptr<const Store>& store,
                                                std::span<const std::size_t> tops,
                                                const engine::AuthoredRequest& request);

/// One of Luxar's colormaps or ours; viridis for any other name.
[[nodiscard]] Colormap colormap_named(std::string_view name);

}  // namespace lodestream::luxar
