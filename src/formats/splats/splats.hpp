#pragma once

#include "formats/formats.hpp"
#include "formats/input.hpp"
#include "formats/ply/header.hpp"

namespace lodestream::formats::splats {

/// Whether the vertices of a PLY file are splats, plain or compressed.
[[nodiscard]] bool holds_splats(const ply::Header& header);

/// Whether `path` is the `meta.json` of a SOG scene that is not zipped.
[[nodiscard]] bool is_sog_index(const std::filesystem::path& path);

/// The images that are read with `path`, if it is such an index.
[[nodiscard]] std::vector<std::filesystem::path> companions(const std::filesystem::path& path);

/// As `formats::open`, with `files` in the order of any sequence.
[[nodiscard]] std::unique_ptr<Input> open(std::span<const std::filesystem::path> files,
                                          const OpenOptions& options, Monitor& monitor);

/// Writes INRIA PLY, in which -y is up: splats whose up is +y are turned half a turn about x.
void write_ply(const RecordSource& source, const File& output, Workers& workers, Monitor& monitor);

}  // namespace lodestream::formats::splats
