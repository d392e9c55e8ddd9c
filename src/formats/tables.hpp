#pragma once

#include <filesystem>
#include <memory>

#include "base/file.hpp"
#include "base/workers.hpp"
#include "formats/table/context.hpp"
#include "formats/table/table.hpp"
#include "scene/record_source.hpp"

/// The formats that are read as a `Table`, which may have no rows, and those written like one.
namespace lodestream::formats {

/// CSV, TSV, XYZ, PTS and other text, with a header or without.
[[nodiscard]] std::unique_ptr<Table> open_text(const std::filesystem::path& path, Context& context);
[[nodiscard]] std::unique_ptr<Table> open_npy(const std::filesystem::path& path, Context& context);
[[nodiscard]] std::unique_ptr<Table> open_parquet(const std::filesystem::path& path,
                                                  Context& context);
[[nodiscard]] std::unique_ptr<Table> open_pcd(const std::filesystem::path& path, Context& context);
/// The vertices of a PLY file.
[[nodiscard]] std::unique_ptr<Table> open_ply(const std::filesystem::path& path, Context& context);

void write_csv(const RecordSource& source, const File& output, Workers& workers, Monitor& monitor);
void write_ply(const RecordSource& source, const File& output, Workers& workers, Monitor& monitor);

}  // namespace lodestream::formats
