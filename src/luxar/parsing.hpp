#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "luxar/members.hpp"
#include "luxar/store.hpp"

// The stages of `open_store`.

namespace lodestream::luxar {

/// Empty unless `attributes[key]` has a `min` and a `max` of one length.
[[nodiscard]] Extents read_extents(const Attributes& attributes, std::string_view key);
/// `position_bounds`, or else `center_bounds`.
[[nodiscard]] Extents read_bounds(const Attributes& attributes);

/// Fills `store.nodes`, and names in `left_out` what of them is not drawn.
/// @pre `store.dimensions` are read.
void read_tree(Members& members, Store& store, std::vector<std::string>& left_out);

/// The leaf at `path`, without its window.
[[nodiscard]] Leaf read_leaf(Members& members, const std::string& path, ElementKind kind,
                             const std::vector<Dimension>& dimensions);

/// Sets the selector, default level and fault of `group`, and the thresholds and order of its
/// children. Returns what had to be mended, if anything.
[[nodiscard]] std::string read_levels(const Members& members, Node& group,
                                      std::vector<Node>& nodes);

}  // namespace lodestream::luxar
