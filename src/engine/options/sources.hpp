#pragma once

#include <filesystem>

#include "lodestream/scene.hpp"

namespace lodestream::engine {

/// Of a scene file.
inline constexpr std::size_t kMostLayers = 256;

/// Whether `path` is to be opened as a store, however damaged, rather than read as input.
[[nodiscard]] bool is_meant_as_store(const std::filesystem::path& path);

/// Whether `source` says anything of how its input is to be read.
[[nodiscard]] bool reads_otherwise(const Source& source);

}  // namespace lodestream::engine
