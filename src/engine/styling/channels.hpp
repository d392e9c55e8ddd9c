#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "stream/point_values.hpp"

namespace lodestream::engine {

/// Attributes come first, so that one named `height` is not hidden by the coordinate.
[[nodiscard]] std::vector<std::pair<std::string, stream::Channel>> named_channels(
    const store::LayerManifest& layer);

/// The number that users call `name`: an attribute (in any case, if none matches exactly), a part
/// of one such as `normal[1]`, or `x`, `y`, `z`, `height`, `red`, `green` or `blue`.
[[nodiscard]] std::optional<stream::Channel> find_channel(const store::LayerManifest& layer,
                                                          std::string_view name);

/// The coordinate along the layer's up direction.
[[nodiscard]] stream::Channel height_channel(const store::LayerManifest& layer);

/// The names that `find_channel` knows for `layer`, with commas between.
[[nodiscard]] std::string channel_names(const store::LayerManifest& layer);

}  // namespace lodestream::engine
