#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <span>
#include <vector>

#include "lodestream/monitor.hpp"
#include "lodestream/types.hpp"

namespace lodestream::formats {

/// Calls `open_file` on each file, which says whether it holds anything. Returns the places of
/// those that do. Warns of the others, or fails if there are only those.
[[nodiscard]] std::vector<std::uint32_t> open_each(
    std::span<const std::filesystem::path> files, ElementKind kind, Monitor& monitor,
    const std::function<bool(const std::filesystem::path&)>& open_file);

}  // namespace lodestream::formats
