#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "stream/styled_layer.hpp"

namespace lodestream::engine {

/// A point, a splat or a vertex of the finest level.
struct Element {
  glm::dvec3 place{0};  ///< in the world
  /// Its coordinates and attributes by name, with all the digits that are stored.
  std::vector<std::pair<std::string, std::string>> values;
};

/// The one in or below `node` that is nearest to `place`, of those that `style` shows. Reads a few
/// nodes from storage. @throws Error
[[nodiscard]] std::optional<Element> element_near(const stream::StyledLayer& style,
                                                  std::uint32_t node, const glm::dvec3& place);

/// Whether users would know `field` as an attribute of theirs, and not as a part of the geometry.
[[nodiscard]] bool is_attribute(const Schema& schema, const Field& field);

}  // namespace lodestream::engine
