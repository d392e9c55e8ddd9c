#pragma once

#include <memory>

#include "scene/record_source.hpp"
#include "store/layer.hpp"

namespace lodestream::store {

/// The finest level of `layer`, a leaf a part: the records that it was built from, slice by
/// slice but otherwise in another order. `layer` must outlive the result.
[[nodiscard]] std::unique_ptr<RecordSource> finest_records(const Layer& layer);

}  // namespace lodestream::store
