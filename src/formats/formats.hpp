#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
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

/// The other files that reading `file` reads, such as the images of a SOG scene. Some may be
/// missing.
[[nodiscard]] std::vector<std::filesystem::path> files_read_with(const std::filesystem::path& file);

/// The `Field::unit` of a column with too many different texts to be labels. Its `u8` components
/// are the text itself, padded with zeros.
inline constexpr std::string_view kTextUnit = "utf-8";

/// A cell that does not fit the type which a sample of its column suggested.
struct Surprise {
  std::string column;
  std::string cell;
  bool too_varied = false;  ///< it is one label too many

  bool operator==(const Surprise&) const = default;
};

/// Thrown by a source that has met a `Surprise`. `read_with` catches it.
class Surprised : public Error {
 public:
  Surprised(const std::string& message, Surprise met) : Error(message), surprise(std::move(met)) {}

  Surprise surprise;
};

/// A column is given by its name, in any case, or by its number from 1.
struct OpenOptions {
  /// The two or three columns that are the position; none to find them by their names.
  std::vector<std::string> columns{};
  /// Columns that are further dimensions, beside one named t, time or frame.
  std::vector<std::string> dimensions{};
  /// Unless empty, the name of a new dimension: each file's place among the files, from 0.
  std::string sequence{};
  /// Unless empty, the column by which the rows of a table are joined into lines.
  std::string tracks{};
  /// Absent: judged from the first file.
  std::optional<ElementKind> kind{};
  /// A folder for files that last as long as the source; empty for the system's.
  std::filesystem::path scratch{};
  /// The working memory of the whole job, in bytes, of which the source keeps to a small share.
  std::uint64_t memory = std::uint64_t{1} << 30;
  /// The most to open the source with; 0 for one a core.
  unsigned threads = 0;
  /// What earlier attempts to read the same files have met.
  std::vector<Surprise> surprises{};
};

/// What `open` would make of `file`.
[[nodiscard]] ElementKind kind_of(const std::filesystem::path& file, const OpenOptions& options);

/// Whether `file` is a PLY file without any element, and so goes with files of every kind.
[[nodiscard]] bool is_of_any_kind(const std::filesystem::path& file);

/// Opens `files` as one layer. Headers are checked here, so that most bad files are refused at
/// once. The source never has a count of 0: files with no elements between them are an error. Its
/// `sample` and `read` may throw `Surprised`; see `read_with`.
[[nodiscard]] std::unique_ptr<RecordSource> open(std::span<const std::filesystem::path> files,
                                                 const OpenOptions& options, Monitor& monitor);

/// Opens `files` and has `use` read them. The types of a table's columns come from a sample, and
/// if a later row needs another, both steps start again: this is the way to read users' files.
void read_with(std::span<const std::filesystem::path> files, OpenOptions options, Monitor& monitor,
               const std::function<void(const RecordSource&)>& use);
/// The same for a source that `opener` makes.
void read_with(
    const std::function<std::unique_ptr<RecordSource>(const OpenOptions&, Monitor&)>& opener,
    OpenOptions options, Monitor& monitor, const std::function<void(const RecordSource&)>& use);

/// Throws `UsageError` unless `write` knows the extension of `path`.
void require_writable_format(const std::filesystem::path& path);

/// Writes every record of `source` to `output`, a new file, in the format that the extension of
/// `output.path()` names. Memory does not grow with the number of records. The count and labels of
/// `source` must be known beforehand, as those of a store are.
void write(const RecordSource& source, const File& output, Workers& workers, Monitor& monitor);

}  // namespace lodestream::formats
