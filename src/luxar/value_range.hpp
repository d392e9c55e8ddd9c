#pragma once

#include "luxar/store.hpp"

namespace lodestream::luxar {

/// What the finite values of `array` lie within, over all of `store`, so that parts and levels
/// agree. Encodings tell it where they can, and of the other arrays some chunks are read. It is 0
/// to 1 unless two values differ. @throws Error
[[nodiscard]] Range range_of(const Store& store, Channel Geometry::* array);

}  // namespace lodestream::luxar
