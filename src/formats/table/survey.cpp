#include "formats/table/survey.hpp"

#include <algorithm>
#include <cmath>

#include "formats/bytes.hpp"
#include "formats/table/numbers.hpp"

namespace lodestream::formats {

void Survey::add(std::string_view cell, char decimal_mark) {
  longest = std::max(longest, cell.size());
  const auto value = parse_number(cell, decimal_mark);
  if (!value) {
    if (is_missing(cell)) {
      missing = true;
    } else if (texts++ == 0) {
      first_text = cell;
    }
    return;
  }
  add(*value);
  leading_zeros |= cell.size() > 1 && cell.front() == '0' && parse_count(cell);
  if (is_long_integer(cell)) {
    long_integers = true;
    beyond_i64 |= integer_type(cell) != ScalarType::i64;
    beyond_u64 |= !parse_count(cell);
  } else if (std::abs(*value) >= 0x1p53) {
    fractions = true;  // it has an exponent, so it is no exact integer
  }
}

void Survey::add(double value) {
  if (std::isnan(value)) {
    missing = true;
    return;
  }
  ++numbers;
  min = std::min(min, value);
  max = std::max(max, value);
  fractions |= value != std::floor(value);
  while (steps <= kMostSteps && std::rint(value * steps) / steps != value) steps *= 10;
}

void Survey::add(const Survey& other) {
  numbers += other.numbers;
  if (texts == 0) first_text = other.first_text;
  texts += other.texts;
  longest = std::max(longest, other.longest);
  min = std::min(min, other.min);
  max = std::max(max, other.max);
  steps = std::max(steps, other.steps);
  missing |= other.missing;
  fractions |= other.fractions;
  leading_zeros |= other.leading_zeros;
  long_integers |= other.long_integers;
  beyond_i64 |= other.beyond_i64;
  beyond_u64 |= other.beyond_u64;
}

ScalarType Survey::number_type() const {
  if (!long_integers) return ScalarType::f64;
  return beyond_i64 ? ScalarType::u64 : ScalarType::i64;
}

bool Survey::fits_a_number() const {
  if (texts > 0) return false;
  return !long_integers || !(missing || fractions || (beyond_i64 && (beyond_u64 || min < 0)));
}

std::vector<Survey> survey(const Table& table, std::size_t rows) {
  const std::vector<Column>& columns = table.about().columns;
  const auto is_known = [](const Column& column) {
    return column.kind == Column::Kind::number && !column.name.empty();
  };
  std::vector<Survey> surveys(columns.size());
  if (std::ranges::all_of(columns, is_known)) return surveys;
  table.sample(rows, [&](const Batch& batch) {
    for (std::size_t index = 0; index < columns.size(); ++index) {
      if (is_known(columns[index])) continue;
      const Cells& cells = batch.columns[index];
      for (std::size_t row = 0; row < batch.rows; ++row) {
        if (cells.texts != nullptr) {
          surveys[index].add(cells.texts[row], table.about().decimal_mark);
        } else {
          surveys[index].add(visit(columns[index].type, [&]<class T>(T) {
            return static_cast<double>(load<T>(cells.numbers + (row * cells.stride)));
          }));
        }
      }
    }
  });
  return surveys;
}

}  // namespace lodestream::formats
