#pragma once

#include "formats/formats.hpp"
#include "formats/input.hpp"

namespace lodestream::formats::lines {

/// As `formats::open`, with `files` in the order of any sequence.
[[nodiscard]] std::unique_ptr<Input> open(std::span<const std::filesystem::path> files,
                                          const OpenOptions& options, Monitor& monitor);

void write_ply(const RecordSource& source, const File& output, Workers& workers, Monitor& monitor);

}  // namespace lodestream::formats::lines
