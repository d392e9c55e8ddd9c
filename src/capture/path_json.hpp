#pragma once

#include <nlohmann/json_fwd.hpp>

#include "lodestream/capture.hpp"

namespace lodestream::capture {

/// The keyframes of an object that has them as a path file does. Errors start with `name`.
[[nodiscard]] std::vector<Keyframe> path_in(const nlohmann::ordered_json& json,
                                            const std::string& name);

}  // namespace lodestream::capture
