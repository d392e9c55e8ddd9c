#pragma once

#include "base/workers.hpp"
#include "lodestream/monitor.hpp"
#include "store/layer.hpp"

namespace lodestream::store {

/// Reads all of `layer` and throws `Error` for the first fault in its metadata, the shape of its
/// tree, its errors, its checksums, or a point that lies outside its node.
void validate(const Layer& layer, Workers& workers, Monitor& monitor);

}  // namespace lodestream::store
