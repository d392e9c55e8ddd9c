#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/file.hpp"
#include "formats/text_table/splitter.hpp"

/// Finding rows in text. A line ends in LF, CRLF or CR.
namespace lodestream::formats {

/// The delimiter that stands for any run of spaces and tabs.
inline constexpr char kBlanks = ' ';
/// Longer rows, and longer headers, are refused.
inline constexpr std::size_t kLongestRow = 1 << 20;

struct RowEnd {
  std::size_t offset;  ///< past the line break, or the size of the text if there is none
  bool found;
  std::size_t open_quote = std::string_view::npos;  ///< one that the text does not close
};

/// The end of the row in which byte `from` lies. `text` must start where a row does. Line breaks
/// between quotes end no row, unless the delimiter is `kBlanks`.
[[nodiscard]] RowEnd find_row_end(std::string_view text, char delimiter, std::size_t from = 0);

/// The cells of one row, for headers and messages; a `Splitter` is for data. None for an empty row.
[[nodiscard]] std::vector<std::string> cells_of(std::string_view row, char delimiter);

/// A splitter for `kBlanks`. With `counts`, lines of one integer are passed over too.
[[nodiscard]] std::unique_ptr<Splitter> make_blank_splitter(std::size_t columns,
                                                            std::size_t capacity, bool counts);

/// Up to `size` bytes from `offset` on.
[[nodiscard]] std::string read_text(const File& file, std::uint64_t offset, std::size_t size);

/// The number, from 1, of the line in which byte `offset` lies. Reads all that comes before.
[[nodiscard]] std::uint64_t line_number(const File& file, std::uint64_t offset);

struct Lines {
  std::uint64_t count;
  std::uint64_t end;  ///< the offset at which the next line that is not empty starts
};

/// Passes over up to `most` lines that are not empty, from `offset` on.
[[nodiscard]] Lines skip_lines(const File& file, std::uint64_t offset, std::uint64_t most);

/// The lines at the start of a file, one by one, as words.
class HeaderLines {
 public:
  explicit HeaderLines(const File& file);

  /// The next line that is not empty. A file that ends first, or runs on too long, is an error
  /// that says `last_word` was expected.
  [[nodiscard]] std::vector<std::string> next(std::string_view last_word);
  /// Where the last line starts.
  [[nodiscard]] std::uint64_t start() const { return start_; }
  /// Where the line after the last one starts.
  [[nodiscard]] std::uint64_t offset() const { return offset_; }

 private:
  const File& file_;
  std::string text_;
  char line_end_ = '\n';
  std::size_t start_ = 0;
  std::size_t offset_ = 0;
};

}  // namespace lodestream::formats
