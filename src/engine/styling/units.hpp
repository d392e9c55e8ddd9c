#pragma once

#include <string>
#include <string_view>

#include "scene/schema.hpp"

namespace lodestream::engine {

/// The unit of a layer's own coordinates on `axis`; empty if unknown.
[[nodiscard]] std::string coordinate_unit(const Schema& schema, int axis);

/// The unit of its stretched coordinates; empty if unknown, as it is with voxel sizes.
[[nodiscard]] std::string world_unit(const Schema& schema);

/// `unit` as it is printed: `um` is µm.
[[nodiscard]] std::string unit_symbol(std::string_view unit);

}  // namespace lodestream::engine
