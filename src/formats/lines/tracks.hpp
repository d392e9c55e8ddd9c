#pragma once

#include <functional>

#include "formats/formats.hpp"
#include "formats/input.hpp"

namespace lodestream::formats::lines {

/// The field of the column that the user calls so. Throws if there is none.
using FieldFinder = std::function<Field(const std::string& column)>;

/// The rows of `files`, joined in the order of time. `options.tracks` names the column of ids, and
/// after a comma any column that has the id of each track's parent.
[[nodiscard]] std::unique_ptr<Input> open_tracks(std::span<const std::filesystem::path> files,
                                                 const OpenOptions& options, Monitor& monitor);
/// The same for the points of `table`.
[[nodiscard]] std::unique_ptr<Input> join_tracks(const Input& table, const FieldFinder& find,
                                                 const OpenOptions& options, Monitor& monitor);

}  // namespace lodestream::formats::lines
