// How a stream names geometry to the policy: by its layer, and its node or leaf in that.
#pragma once

#include "lodestream/lod/pool.hpp"

namespace lodestream::stream {

[[nodiscard]] constexpr lod::Key key_of(std::uint32_t layer, std::uint32_t node) {
  return lod::Key{layer} << 32 | node;
}
[[nodiscard]] constexpr std::uint32_t layer_of(lod::Key key) {
  return static_cast<std::uint32_t>(key >> 32);
}
[[nodiscard]] constexpr std::uint32_t node_of(lod::Key key) {
  return static_cast<std::uint32_t>(key);
}

}  // namespace lodestream::stream
