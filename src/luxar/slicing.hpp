#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "luxar/store.hpp"

namespace lodestream::luxar {

/// Where a slice crosses one hidden dimension of a leaf, in the leaf's own coordinates.
struct Cut {
  std::size_t dimension = 0;
  bool discrete = false;
  double at = 0;
  /// Discrete: an element is in the slice if it is this near. Continuous: the same for the
  /// vertices of a mesh, and 0 for the other kinds, which are cut by their own size.
  double reach = 0;
};

/// The cuts of the slice at `position`, which has a value for each dimension. Dimensions that are
/// `displayed`, or along which the leaf is extended, have none. Returns nothing if the leaf's
/// `nd_transform` puts none of its stops in that slice.
[[nodiscard]] std::optional<std::vector<Cut>> cuts_of(const Store& store, const Node& leaf,
                                                      std::span<const double> position,
                                                      std::span<const std::size_t> displayed);

/// A `RowIndex` in memory: 8 bytes for each dimension and run.
class RowFinder {
 public:
  /// Reads the index of an array of `rows` rows, if there is one. @throws Error
  RowFinder(const RowIndex& index, std::uint64_t rows);

  /// Rising, separate ranges that hold every element that can show in the slice, and some more.
  /// `margin` widens the search on continuous dimensions, where the index already allows for
  /// the size of the elements; Luxar's viewer gives points their `max_size`.
  [[nodiscard]] std::vector<Rows> find(std::span<const Cut> cuts, double margin = 0) const;

  [[nodiscard]] std::uint64_t rows() const { return rows_; }
  /// The most rows that cuts find at a stop of the discrete `dimension`, which has this `index`,
  /// and up to `steps` beyond it.
  [[nodiscard]] std::uint64_t most_within(std::size_t index, const Dimension& dimension,
                                          double steps) const;

 private:
  std::uint64_t rows_;
  std::uint64_t run_;
  std::size_t columns_;
  std::vector<float> bounds_;
};

}  // namespace lodestream::luxar
