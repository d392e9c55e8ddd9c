#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/pages.hpp"
#include "tiler/forest.hpp"
#include "tiler/kernels.hpp"

namespace lodestream::tiler {

/// Turns records that fit in memory into nodes. One for each thread.
class BucketTiler {
 public:
  /// The most records in one call, in full nodes.
  static constexpr std::size_t kMaxBucketNodes = 2 * ForestStack::kMaxForestNodes;

  /// About one in `sample_stride` of the points is copied to `sample()`.
  BucketTiler(const Tree& tree, std::uint64_t sample_stride);

  /// Where the caller puts the records for `tile`.
  [[nodiscard]] std::byte* records() const { return records_.data(); }

  /// Writes the nodes of `count` records, and leaves their forest on top of `forests()`.
  void tile(std::size_t count);

  [[nodiscard]] ForestStack& forests() { return forests_; }

  /// Each is a record followed by its spacing byte.
  [[nodiscard]] const std::vector<std::string>& sample() const { return sample_; }

 private:
  [[nodiscard]] const std::byte* record_of(Key key) const;
  void sort_and_split(std::span<Key> keys);
  void split(std::span<Key> keys, Level cell_level);
  [[nodiscard]] bool hides_a_cluster(std::span<const Key> keys) const;
  void make_leaf(std::span<const Key> keys, Level cell_level);

  const Tree& tree_;
  std::uint64_t sample_stride_;
  Pages records_;
  Pages keys_;
  ForestStack forests_;
  std::vector<std::string> sample_;
};

}  // namespace lodestream::tiler
