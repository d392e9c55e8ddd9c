// Answers for people: why a group shows what it shows, and what a layers panel says.
#pragma once

#include <string>

#include "lod/viewpoint.hpp"

namespace lodestream::lod {

[[nodiscard]] Explanation explanation_of(const Index& index, const Moment& moment,
                                         const Viewpoint& view, NodeIndex node);
[[nodiscard]] std::string readout_of(const Index& index, const Viewpoint& view, NodeIndex node);
[[nodiscard]] std::uint32_t longest_ladder(const Index& index, NodeIndex node);
/// The most that the coarsest picture of `node` can take in so many views, pinned leaves aside.
[[nodiscard]] Bytes coarsest_bytes(const Index& index, NodeIndex node, std::size_t views);

}  // namespace lodestream::lod
