#pragma once

#include <functional>

#include "luxar/store.hpp"

namespace lodestream::luxar {

/// Checks what opening leaves unchecked or mends: the thresholds of each group of levels, and that
/// all that is drawn decodes, to finite values and to vertices that exist. It calls `progress`
/// often, with the share done; that may throw to stop it.
/// @throws Error for the first failure, with the path of the group or array.
void validate(const Store& store, const std::function<void(double)>& progress = {});

}  // namespace lodestream::luxar
