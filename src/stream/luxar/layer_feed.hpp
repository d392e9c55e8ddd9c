#pragma once

#include "stream/feed.hpp"
#include "stream/luxar/leaf_style.hpp"

namespace lodestream::luxar {

struct LayerStyle {
  /// A leaf, a group of levels or a partition, and all below it, as `Store::nodes` has them.
  std::vector<LeafStyle> nodes;
  /// Its coarse levels cannot stand for what is asked of it.
  bool only_finest = false;
};

/// One for each of `layers`, which together decode on no more than `threads` cores; 0 stands for
/// all. It reads the `chunk_bounds` of leaves that slices cut. @throws Error
[[nodiscard]] std::vector<std::shared_ptr<const stream::Feed>> make_feeds(
    StoreStyle scene, std::vector<LayerStyle> layers, unsigned threads);

}  // namespace lodestream::luxar
