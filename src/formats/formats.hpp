#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <vector>

#include "base/file.hpp"
#include "base/workers.hpp"
#include "lodestream/monitor.hpp"
#include "scene/record_source.hpp"

namespace lodestream::formats {

/// The files that `inputs` name, each once. A folder stands for the files of known formats in it
/// and below it, in natural order. A missing path, or a folder with no such file, is an error.
[[nodiscard]] std::vector<std::filesystem::path> list_inputs(
    std::span<const std::filesystem::path> inputs);

/// Opens `files` as one layer. Headers are checked here, so that most bad files are refused at
/// once. The source never has a count of 0: files with no elements between them are an error.
[[nodiscard]] std::unique_ptr<RecordSource> open(std::span<const std::filesystem::path> files,
                                                 Monitor& monitor);

/// Throws `UsageError` unless `write` knows the extension of `path`.
void require_writable_format(const std::filesystem::path& path);

/// Writes every record of `source` to `output`, a new file, in the format that the extension of
/// `output.path()` names. Memory does not grow with the number of records.
void write(const RecordSource& source, const File& output, Workers& workers, Monitor& monitor);

}  // namespace lodestream::formats
