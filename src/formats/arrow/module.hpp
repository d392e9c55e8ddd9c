#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "formats/table/table.hpp"
#include "formats/text_table/splitter.hpp"

/// All that uses Arrow is in a shared library, which is loaded when first needed: Arrow would add
/// tens of milliseconds and megabytes to every start. Failures in it throw `std::exception`.
namespace lodestream::formats {

class ParquetFile {
 public:
  /// A column of the file's own, which may be a list.
  struct Leaf {
    Column column;
    std::size_t length = 1;  ///< of each list, or 0 if nothing can be read from it
    bool uniform = true;     ///< false if some lists are null, empty or of another length
    bool binary = false;     ///< its texts are any bytes
    bool geometry = false;
    int index = 0;
    std::uint64_t memory = 0;  ///< about what its reader holds
  };

  /// Moves forward through the rows of one row group.
  class Cursor {
   public:
    virtual ~Cursor() = default;
    /// The cells of `count` rows from `first` on, for each item of each leaf, until the next call.
    /// Pages that hold none of them are not unpacked.
    virtual std::span<const Cells> read(std::uint64_t first, std::size_t count) = 0;
  };

  virtual ~ParquetFile() = default;

  [[nodiscard]] virtual std::vector<Leaf> leaves() const = 0;
  [[nodiscard]] virtual std::vector<std::uint64_t> group_rows() const = 0;
  /// The value of a key in the file's metadata; empty if it has none.
  [[nodiscard]] virtual std::string metadata(const std::string& key) const = 0;
  /// Frees the metadata, which each cursor then reads for itself. Only `open` may follow.
  virtual void forget_metadata() = 0;
  [[nodiscard]] virtual std::unique_ptr<Cursor> open(int group,
                                                     std::span<const Leaf> leaves) const = 0;
};

struct ArrowModule {
  std::unique_ptr<Splitter> (*make_splitter)(char delimiter, std::size_t columns,
                                             std::size_t capacity);
  std::unique_ptr<ParquetFile> (*open_parquet)(const std::string& path);
};

/// Loads the library from beside the program, or else from its run path. @throws Error
[[nodiscard]] const ArrowModule& arrow_module();

/// The library's own side of `ArrowModule`.
std::unique_ptr<Splitter> make_arrow_splitter(char delimiter, std::size_t columns,
                                              std::size_t capacity);
std::unique_ptr<ParquetFile> open_arrow_parquet(const std::string& path);

}  // namespace lodestream::formats
