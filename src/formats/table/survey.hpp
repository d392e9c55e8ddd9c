#pragma once

#include <cstddef>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

#include "formats/table/table.hpp"

namespace lodestream::formats {

/// What has been seen of the cells of a column.
struct Survey {
  void add(std::string_view cell, char decimal_mark);
  void add(double value);
  void add(const Survey& other);

  /// The type that holds all the numbers exactly, if `fits_a_number`.
  [[nodiscard]] ScalarType number_type() const;
  [[nodiscard]] bool fits_a_number() const;

  static constexpr double kMostSteps = 1e9;

  std::size_t numbers = 0;
  std::size_t texts = 0;  ///< cells that are neither numbers nor missing
  std::string first_text;
  std::size_t longest = 0;
  double min = std::numeric_limits<double>::infinity();
  double max = -std::numeric_limits<double>::infinity();
  /// The least power of ten that makes all the numbers whole, or one above `kMostSteps`.
  double steps = 1;
  bool missing = false;
  bool fractions = false;
  bool leading_zeros = false;  ///< as in `007`, which a number would lose
  bool long_integers = false;  ///< too long for a double
  bool beyond_i64 = false;
  bool beyond_u64 = false;
};

/// A survey of each column over about `rows` rows. Where the file itself says that a column is
/// numbers, and names it, nothing is looked at.
[[nodiscard]] std::vector<Survey> survey(const Table& table, std::size_t rows);

}  // namespace lodestream::formats
