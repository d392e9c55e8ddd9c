// Reading a stretch of very many files without opening them all.
//
// Files are opened together, since their schema depends on all of them. A few files, though,
// usually give the same schema as all. A task opens those and its own, and checks that they do.
#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <tuple>
#include <vector>

#include "formats/formats.hpp"

namespace lodestream::engine {

/// Which file has which parts. Empty if every task has to open every file.
struct FileMap {
  std::vector<std::size_t> first_parts;  ///< of each file, and then the number of parts
  std::vector<std::uint32_t> witnesses;  ///< the files that settle the schema

  [[nodiscard]] std::uint32_t file_of(std::size_t part) const;
};
inline auto members(FileMap& v) {
  return std::tie(v.first_parts, v.witnesses);
}

/// What a task must find when it opens the input.
struct InputShape {
  Schema schema;
  std::uint64_t count = 0;
  std::size_t parts = 0;
  std::size_t color_depths = 0;

  [[nodiscard]] static InputShape of(const RecordSource& source);
  bool operator==(const InputShape&) const = default;
};
inline auto members(InputShape& v) {
  return std::tie(v.schema, v.count, v.parts, v.color_depths);
}

/// Fewer files than this are always opened together.
inline constexpr std::size_t kManyFiles = 16;

/// Opens each of `files` alone, `threads` at a time. It passes over errors.
[[nodiscard]] FileMap map_files(std::span<const std::filesystem::path> files,
                                const formats::OpenOptions& options, unsigned threads,
                                Monitor& monitor);

/// A source with the parts of all `files`, whose shape is `whole`, but of which only those from
/// `first` up to `end` may be read. Null if `map` does not allow it. The arguments must outlive it.
[[nodiscard]] std::unique_ptr<RecordSource> open_stretch(
    std::span<const std::filesystem::path> files, const FileMap& map, const InputShape& whole,
    std::size_t first, std::size_t end, const formats::OpenOptions& options, Monitor& monitor);

}  // namespace lodestream::engine
