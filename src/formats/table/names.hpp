#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "formats/table/survey.hpp"
#include "formats/table/table.hpp"

/// What the names of columns mean.
namespace lodestream::formats {

/// The header of a column, taken apart: `Time (s)`, `x [um]` or `x_um`.
struct Heading {
  explicit Heading(std::string_view header);

  std::string name;
  std::string unit;
};

/// Metres in a `unit`, if it is a known unit of length.
[[nodiscard]] std::optional<double> metres_in(std::string_view unit);
[[nodiscard]] bool is_unit(std::string_view text);

/// Columns by their places in a table, from 0.
using Places = std::vector<std::size_t>;

/// The columns of a table, to be looked up by what they are called.
class Names {
 public:
  explicit Names(std::span<const Column> columns);

  /// The column that a user means: a name, with or without its unit, or a number from 1.
  [[nodiscard]] std::optional<std::size_t> find(std::string_view wanted) const;
  /// The items of the list of this name, in any case.
  [[nodiscard]] Places find_list(std::string_view wanted) const;

  struct Position {
    Places places;  ///< two or three; none if the names do not say, or say more than one thing
    bool degrees = false;
  };
  [[nodiscard]] Position position() const;
  /// Red, green and blue, or nothing.
  [[nodiscard]] Places color() const;
  /// The best of the columns that count time, apart from those `taken`.
  [[nodiscard]] std::optional<std::size_t> time(const Places& taken) const;
  [[nodiscard]] bool is_time(std::size_t place) const;

  /// The columns as a list for a message, cut short if there are many.
  [[nodiscard]] std::string listing() const;

 private:
  [[nodiscard]] Places with_key(std::string_view key) const;

  std::span<const Column> columns_;
  std::vector<std::string> keys_;  ///< the names without unit, case or punctuation
};

/// Whether a list of this name, of two or three numbers, is a position.
[[nodiscard]] bool is_position_list(std::string_view name);

/// Names the columns of a table that has no header, as far as their order and values allow.
void guess_names(std::span<Column> columns, std::span<const Survey> surveys, Table::Order order);

}  // namespace lodestream::formats
