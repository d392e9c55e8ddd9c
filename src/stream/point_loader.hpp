#pragma once

#include "stream/styled_layer.hpp"

namespace lodestream::stream {

/// Reads the points of `node` that are shown into the form that is drawn.
[[nodiscard]] PointBuffer load_points(const StyledLayer& style, const store::Node& node,
                                      ValueReader& reader);

}  // namespace lodestream::stream
