#pragma once

#include "scene/line_buffer.hpp"
#include "stream/node_loader.hpp"

namespace lodestream::stream {

/// `format` has the width, whether there are radii, and any clock. The rest follows from the node.
[[nodiscard]] std::shared_ptr<const NodeLoader> make_line_loader(LineFormat format);

}  // namespace lodestream::stream
