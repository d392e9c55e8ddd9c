#pragma once

// Rows as a layer of each kind. A layer may go on reading the rows for as long as it lives.

#include "arrays/row_store.hpp"
#include "formats/formats.hpp"
#include "formats/input.hpp"

namespace lodestream::arrays {

struct Gathered {
  /// Where a batch ends among the rows and among the links.
  struct End {
    std::uint64_t row = 0;
    std::uint64_t link = 0;
  };

  RowStore rows;
  RowStore links;
  /// Of lines and meshes: where the first batch starts, and then where each ends.
  std::vector<End> ends{End{}};
};

using Opener = std::unique_ptr<formats::Input>(const Gathered&, const formats::OpenOptions&,
                                               Monitor&);

/// With `OpenOptions::tracks` they are joined into lines.
Opener open_points;
Opener open_splats;
Opener open_lines;
Opener open_mesh;

/// The places of the numbers `NAME_0`, `NAME_1` and so on, as far as they go, or else of `NAME`.
[[nodiscard]] std::vector<std::size_t> items_of(std::span<const formats::Column> columns,
                                                std::string_view name);

/// Throws unless the columns at `places` hold numbers.
void require_numbers(std::span<const formats::Column> columns, std::span<const std::size_t> places);

/// The number that stands for white in the columns of `table` at `places`, judged by a sample.
/// Floats up to `brightest_fraction` are fractions of one.
[[nodiscard]] double white_of(const formats::Table& table, std::span<const std::size_t> places,
                              double brightest_fraction);

}  // namespace lodestream::arrays
