#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "lodestream/monitor.hpp"

namespace lodestream::engine {

class AuthoredScene;

/// Opens `source` if it has the name of a Luxar store, and warns of what will not be drawn. Its
/// layers are named after `name`, unless that is empty. Null for any other source. @throws Error
[[nodiscard]] std::shared_ptr<const AuthoredScene> open_luxar(const std::filesystem::path& source,
                                                              const std::string& name,
                                                              Monitor& monitor);

}  // namespace lodestream::engine
