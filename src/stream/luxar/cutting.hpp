// From a slice of the scene to what it takes of a leaf.
#pragma once

#include "luxar/slicing.hpp"
#include "stream/luxar/leaf_style.hpp"

namespace lodestream::luxar {

struct Section {
  /// A range is a discrete cut that reaches to its ends, whatever the dimension.
  std::vector<Cut> cuts;
  /// Those of the style, and one for each range of categories.
  std::vector<Filter> filters;
};

/// Nothing if the leaf has nothing in the slice.
[[nodiscard]] std::optional<Section> section_of(const StoreStyle& scene, const LeafStyle& leaf,
                                                std::span<const Range> slice);

/// Whether what the leaf shows on this dimension of the store depends on the slice.
[[nodiscard]] bool is_cut_along(const StoreStyle& scene, const Node& leaf, std::size_t dimension);

/// Whether the bounds of the leaf leave out some steps of a dimension that it is cut along.
[[nodiscard]] bool is_passing(const StoreStyle& scene, const Node& leaf);

/// The most rows that `finder` finds for any slice with windows no longer than `lengths`.
[[nodiscard]] std::uint64_t most_rows(const StoreStyle& scene, const Node& leaf,
                                      const RowFinder& finder, std::span<const double> lengths);

}  // namespace lodestream::luxar
