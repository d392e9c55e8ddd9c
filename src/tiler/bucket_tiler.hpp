#pragma once

#include <span>

#include "base/pages.hpp"
#include "tiler/forest.hpp"
#include "tiler/kernels.hpp"

namespace lodestream::tiler {

/// Turns records that fit in memory into nodes. One for each thread.
class BucketTiler {
 public:
  /// The most records in one call, in full nodes.
  static constexpr std::size_t kMaxBucketNodes = 2 * ForestStack::kMaxForestNodes;

  explicit BucketTiler(LayerBuild& layer);

  /// Where the caller puts the records for `tile`.
  [[nodiscard]] std::byte* records() const { return records_.data(); }

  /// Writes the nodes of `count` records of one slice, and leaves their forest on `forests()`.
  void tile(std::size_t count);
  /// Writes the trees of `count` records, which are all there is of the slices that they are in.
  void tile_slices(std::size_t count);

  [[nodiscard]] ForestStack& forests() { return forests_; }

 private:
  [[nodiscard]] const std::byte* record_of(Key key) const;
  void sort_and_split(std::span<Key> keys);
  void split(std::span<Key> keys, Level cell_level);
  [[nodiscard]] bool hides_a_cluster(std::span<const Key> keys) const;
  void make_leaf(std::span<const Key> keys, Level cell_level);

  LayerBuild& layer_;
  Pages records_;
  Pages keys_;
  ForestStack forests_;
};

}  // namespace lodestream::tiler
