#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <span>
#include <vector>

#include "formats/formats.hpp"
#include "formats/input.hpp"
#include "lodestream/monitor.hpp"
#include "lodestream/types.hpp"

namespace lodestream::formats {

/// Calls `open_file` on each file, which says whether it holds anything. Returns the places of
/// those that do. Warns of the others, or fails if there are only those.
[[nodiscard]] std::vector<std::uint32_t> open_each(
    std::span<const std::filesystem::path> files, ElementKind kind, Monitor& monitor,
    const std::function<bool(const std::filesystem::path&)>& open_file);

/// `files` as points, whatever `options.kind` says. With `options.tracks`, times that are dates
/// become seconds.
[[nodiscard]] std::unique_ptr<Input> open_points(std::span<const std::filesystem::path> files,
                                                 const OpenOptions& options, Monitor& monitor);

}  // namespace lodestream::formats
