#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "formats/table/table.hpp"

namespace lodestream::formats {

/// Whether `cell` is one of the ways in which tables say "no value", such as nothing or `NA`.
[[nodiscard]] bool is_missing(std::string_view cell);

/// Whether the point or comma in `cell` might as well set off thousands, as in `1,234`.
[[nodiscard]] bool may_be_grouped(std::string_view cell);

/// Whether `cell` is digits with points or commas among them, as in `1,234.5`.
[[nodiscard]] bool has_number_marks(std::string_view cell);

/// The number that all of `cell` is. A `decimal_mark` of 0 allows either, where there is no doubt.
[[nodiscard]] std::optional<double> parse_number(std::string_view cell, char decimal_mark = '.');

/// The same for a count: digits only.
[[nodiscard]] std::optional<std::uint64_t> parse_count(std::string_view cell);

/// The first of `i64` and `u64` that holds `cell`, if that is an integer.
[[nodiscard]] std::optional<ScalarType> integer_type(std::string_view cell);

/// Whether `cell` is an integer with more digits than a double can keep.
[[nodiscard]] bool is_long_integer(std::string_view cell);

/// Where a column of numbers is to go.
struct NumberSink {
  std::byte* first;
  std::size_t stride;
  ScalarType type;
};

/// Writes the first `rows` of `cells`, which are texts or numbers of `type`, to `sink`. A missing
/// value becomes NaN. Stops at a value that the sink's type cannot hold, and returns the rows done.
[[nodiscard]] std::size_t convert(const Cells& cells, ScalarType type, char decimal_mark,
                                  std::size_t rows, const NumberSink& sink);

/// One cell, of either kind, as text.
[[nodiscard]] std::string cell_text(const Cells& cells, ScalarType type, std::size_t row);

[[nodiscard]] inline bool is_float(ScalarType type) {
  return type == ScalarType::f32 || type == ScalarType::f64;
}

/// The smallest type that holds the values of both, or else `f64`.
[[nodiscard]] ScalarType common_type(ScalarType a, ScalarType b);

}  // namespace lodestream::formats
