#pragma once

#include <cstddef>
#include <filesystem>
#include <string_view>
#include <vector>

#include "formats/table/table.hpp"

namespace lodestream::formats {

/// How a text file is written, as far as its first rows tell.
struct Dialect {
  char delimiter = ',';
  char decimal_mark = '.';      ///< 0 if no number shows it
  std::vector<Column> columns;  ///< none if the text is blank
  std::size_t body = 0;         ///< where the data start, past any title and header
};

/// Works out the dialect from `head`, the whole lines at the start of the file at `path`.
/// With `delimited`, blanks separate cells only if nothing else does.
[[nodiscard]] Dialect find_dialect(std::string_view head, bool delimited,
                                   const std::filesystem::path& path);

}  // namespace lodestream::formats
