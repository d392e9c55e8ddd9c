// Where an export goes: a folder, or a zip file.
#pragma once

#include <filesystem>

#include "base/staging.hpp"
#include "lodestream/monitor.hpp"

namespace lodestream::engine::luxar_export {

/// Whether `output` ends in `.luxar.zarr` or `.luxar.zarr.zip`, in any case.
[[nodiscard]] bool is_wanted(const std::filesystem::path& output);

/// Throws unless a store may be written at `output`. A folder is replaced only if it is a Luxar
/// store, and holds nothing else.
void require_free(const std::filesystem::path& output, bool overwrite);

/// `output` without a last slash.
[[nodiscard]] std::filesystem::path place_of(const std::filesystem::path& output);

/// Puts the finished `store`, a folder in `staging`, at `place`, as a zip file if that is its name.
void publish(const Staging& staging, const std::filesystem::path& store,
             const std::filesystem::path& place, bool overwrite, Monitor& monitor);

}  // namespace lodestream::engine::luxar_export
