#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "tiler/lattice.hpp"

namespace lodestream::tiler {

/// A division of all space into buckets that hold like shares of a sample, by a binary tree of
/// lattice planes. Buckets are numbered in the order of the tree, which is Z order.
class Cut {
 public:
  static constexpr std::uint32_t kNone = ~std::uint32_t{0};

  /// A branch of the tree, or a bucket. The root is part 0.
  struct Part {
    std::uint32_t parent = kNone;
    /// A branch's sides are parts `lower` and `lower + 1`. A bucket names itself.
    std::uint32_t lower = 0;
    std::uint32_t bucket = kNone;
    Level level = 0;
    /// The upper side has `coordinate[axis] >= plane`. A branch whose sample lies all in one place
    /// has no plane, and deals records to its sides by their index.
    std::uint8_t axis = 0;
    double plane = std::numeric_limits<double>::infinity();
  };

  /// Cuts until no bucket has more than `share` of `sample`, or more than one of its points.
  Cut(std::vector<glm::dvec3> sample, const Lattice& lattice, double share);

  [[nodiscard]] std::span<const Part> parts() const { return parts_; }
  [[nodiscard]] std::size_t bucket_count() const { return bucket_parts_.size(); }
  [[nodiscard]] std::uint32_t part_of(std::size_t bucket) const { return bucket_parts_[bucket]; }

  /// Finds the bucket of each of `positions`, a run that starts at record `first`.
  /// If they all share one, sets only `buckets[0]` and returns true.
  bool assign(const Positions& positions, std::uint64_t first, std::uint32_t* buckets) const;

 private:
  void divide(std::uint32_t part, std::span<glm::dvec3> sample, std::size_t most, int deals);

  Lattice lattice_;
  std::vector<Part> parts_;
  std::vector<std::uint32_t> bucket_parts_;
};

}  // namespace lodestream::tiler
