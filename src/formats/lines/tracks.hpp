#pragma once

#include "formats/formats.hpp"
#include "formats/input.hpp"

namespace lodestream::formats::lines {

/// The rows of `files`, joined by the column `options.tracks` in the order of time.
[[nodiscard]] std::unique_ptr<Input> open_tracks(std::span<const std::filesystem::path> files,
                                                 const OpenOptions& options, Monitor& monitor);
/// The same for the points of `table`, of which `id` is a field.
[[nodiscard]] std::unique_ptr<Input> join_tracks(const Input& table, const Field& id,
                                                 const OpenOptions& options, Monitor& monitor);

}  // namespace lodestream::formats::lines
