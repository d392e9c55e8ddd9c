#pragma once

#include <filesystem>
#include <memory>
#include <span>

#include "base/file.hpp"
#include "base/workers.hpp"
#include "formats/input.hpp"
#include "lodestream/monitor.hpp"

/// LAS 1.0 to 1.4, LAZ and COPC. The `FormatHeader` is a LAS file with no points.
namespace lodestream::formats::las {

inline constexpr std::string_view kFormatName = "las";

/// The file's raw records. It may have none. The file is open only while it is being read.
[[nodiscard]] std::unique_ptr<Input> open(const std::filesystem::path& path, Monitor& monitor);

/// The header from which a merger of `inputs`, all from `open`, is written.
[[nodiscard]] FormatHeader merge_headers(std::span<const std::unique_ptr<Input>> inputs,
                                         Monitor& monitor);

void write_las(const RecordSource& source, const File& output, Workers& workers, Monitor& monitor);
void write_laz(const RecordSource& source, const File& output, Workers& workers, Monitor& monitor);

}  // namespace lodestream::formats::las
