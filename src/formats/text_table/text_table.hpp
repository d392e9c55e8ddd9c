#pragma once

#include <cstdint>
#include <memory>

#include "base/file.hpp"
#include "formats/table/table.hpp"

namespace lodestream::formats {

/// The stretch of a file that holds the rows.
struct TextBody {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
  char delimiter = ',';
};

/// A table of the rows in `body`. Fills in the parts of `about`.
[[nodiscard]] std::unique_ptr<Table> make_text_table(Table::Description about, TextBody body);

/// The same for exactly `about.rows` lines of numbers from `offset` on, as a header announces them.
/// Fewer are an error, and so are more if these should be the `last`.
[[nodiscard]] std::unique_ptr<Table> make_counted_table(Table::Description about, const File& file,
                                                        std::uint64_t offset, bool last);

}  // namespace lodestream::formats
