#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "tiler/plan.hpp"

namespace lodestream::tiler {

/// A division of all records into buckets that hold like shares of a sample, by a binary tree that
/// first parts slices and then, within one that is too large, follows lattice planes. Buckets are
/// numbered in the order of the tree.
class Cut {
 public:
  static constexpr std::uint32_t kNone = ~std::uint32_t{0};

  enum class Scope : std::uint8_t { slices, whole_slice, part_of_slice };

  /// A branch of the tree, or a bucket. The root is part 0.
  struct Part {
    std::uint32_t parent = kNone;
    /// A branch's sides are parts `lower` and `lower + 1`. A bucket names itself.
    std::uint32_t lower = 0;
    std::uint32_t bucket = kNone;
    Scope scope = Scope::slices;
    Level level = 0;
    /// The upper side has `coordinate[axis] >= plane`, of the slice or else of the position. A
    /// branch whose sample lies all in one place has no plane, and deals out records by their
    /// index.
    std::uint16_t axis = 0;
    double plane = std::numeric_limits<double>::infinity();
  };

  /// Cuts `count` records until each bucket has its `bucket_share` of `sample`, or one of its
  /// points. `scope` is that of all the records. `layer` must outlive the cut.
  Cut(const store::LayerManifest& layer, const Lattice& lattice, std::span<const std::byte> sample,
      std::uint64_t count, Scope scope);
  /// Of all the input.
  explicit Cut(const Plan& plan);

  [[nodiscard]] std::span<const Part> parts() const { return parts_; }
  [[nodiscard]] std::size_t bucket_count() const { return bucket_parts_.size(); }
  /// Those that hold any of the sample.
  [[nodiscard]] std::size_t filled_buckets() const { return filled_buckets_; }
  [[nodiscard]] std::uint32_t part_of(std::size_t bucket) const { return bucket_parts_[bucket]; }

  /// Finds the bucket of each of `positions`, a run of `records` whose first has the number
  /// `first`. If they all share one, sets only `buckets[0]` and returns true.
  bool assign(const Positions& positions, const std::byte* records, std::uint64_t first,
              std::uint32_t* buckets) const;

 private:
  struct Point {
    glm::dvec3 place;  // in lattice units
    std::vector<double> slice;
  };

  [[nodiscard]] std::uint32_t branch(std::uint32_t part, Scope sides);
  [[nodiscard]] bool end_if_small(std::uint32_t part, std::span<const Point> sample);
  void divide_slices(std::uint32_t part, std::span<Point> sample);
  void divide_space(std::uint32_t part, std::span<Point> sample, int deals);
  [[nodiscard]] bool find_slices(const std::byte* records, std::size_t count,
                                 std::uint32_t* parts) const;

  std::size_t record_size_;
  std::vector<const Field*> slicing_;
  Lattice lattice_;
  std::size_t most_;
  std::size_t filled_buckets_ = 0;
  std::vector<Part> parts_;
  std::vector<std::uint32_t> bucket_parts_;
};

}  // namespace lodestream::tiler
