#pragma once

// Quick looks at what styled layers show, from their samples and a few of their nodes.

#include <span>
#include <vector>

#include "stream/styled_layer.hpp"

namespace lodestream::engine {

/// Nodes that between them stand for `slices`, or for an even share of them if they are many, and
/// that are as fine as `most` nodes can be. What is clipped away takes none.
[[nodiscard]] std::vector<store::Node> few_nodes(const stream::StyledLayer& style,
                                                 std::span<const std::uint32_t> slices,
                                                 std::size_t most);

/// Whether the fullest slice fills space, as cells or particles do, rather than lie on surfaces.
[[nodiscard]] bool is_volume(const store::Layer& layer, stream::ValueReader& reader);

[[nodiscard]] std::uint32_t fullest_slice(const store::Layer& layer);

struct Overview {
  /// As `Styling::outline`.
  std::vector<glm::dvec3> outline;
  /// Of the values that colour the points, without the extremes.
  stream::Interval color_range;
};

[[nodiscard]] Overview overview_of(std::span<const stream::StyledLayer> styles);

}  // namespace lodestream::engine
