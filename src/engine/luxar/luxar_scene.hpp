#pragma once

#include <filesystem>
#include <memory>

#include "lodestream/monitor.hpp"

namespace lodestream::engine {

class AuthoredScene;

/// Opens `source` if it has the name of a Luxar store, and warns of what will not be drawn. Null
/// for any other source. @throws Error
[[nodiscard]] std::shared_ptr<const AuthoredScene> open_luxar(const std::filesystem::path& source,
                                                              Monitor& monitor);

}  // namespace lodestream::engine
