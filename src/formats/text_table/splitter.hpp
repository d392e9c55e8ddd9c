#pragma once

#include <cstddef>
#include <span>
#include <string_view>

namespace lodestream::formats {

/// Cuts text into rows and cells. Empty lines are passed over, and so are lines of the wrong
/// number of cells that are comments or hold nothing.
class Splitter {
 public:
  struct Result {
    std::size_t rows = 0;
    std::size_t bytes = 0;  ///< taken from the front of the text
    /// The row after those taken has the wrong number of cells. None are then handed over.
    bool malformed = false;
  };

  virtual ~Splitter() = default;

  /// Takes up to `capacity` rows off the front of `text`, which must end where a row ends. The
  /// cell of a column and row goes to `cells[column * capacity + row]`, without quotes or the
  /// spaces around it, and lasts until the next call.
  virtual Result split(std::string_view text, std::span<std::string_view> cells) = 0;
};

}  // namespace lodestream::formats
