#pragma once

#include "scene/line_buffer.hpp"
#include "stream/node_loader.hpp"

namespace lodestream::stream {

/// `clock` is for tracks whose time is not displayed.
[[nodiscard]] std::shared_ptr<const NodeLoader> make_line_loader(std::optional<LineClock> clock);

}  // namespace lodestream::stream
