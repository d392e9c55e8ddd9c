#include <fmt/compile.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <memory>
#include <utility>

#include "base/fail.hpp"
#include "formats/exporting.hpp"
#include "formats/formats.hpp"
#include "formats/tables.hpp"
#include "formats/text.hpp"

namespace lodestream::formats {
namespace {

/// Appends `text` so that CSV readers get it back whole, and no spreadsheet runs it as a formula.
void append_text(std::string_view text, std::string& into) {
  // Spreadsheets in some countries split at semicolons.
  const bool quoted = text.find_first_of("\",;\t\r\n") != std::string_view::npos ||
                      trimmed(text) != text || is_comment(text);
  if (quoted) into += '"';
  if (is_formula(text)) into += '\'';
  for (const char c : text) into.append(c == '"' ? 2 : 1, c);
  if (quoted) into += '"';
}

/// No number takes more letters.
constexpr std::size_t kLongestNumber = 32;

/// The shortest digits that read back as `value`, or nothing for a NaN. Returns their end.
template <class T>
char* put_number(T value, char* to) {
  if constexpr (std::is_floating_point_v<T>) {
    fmt::basic_memory_buffer<char, kLongestNumber> digits;
    if (!std::isnan(value)) fmt::format_to(fmt::appender(digits), FMT_COMPILE("{}"), value);
    return std::copy(digits.begin(), digits.end(), to);
  } else {
    return std::to_chars(to, to + kLongestNumber, value).ptr;
  }
}

/// The same for `steps` tenths, hundredths and so on, without a search for the digits.
/// @pre `steps` has more digits than `decimals`.
char* put_decimal(std::int64_t steps, int decimals, char* to) {
  char* end = put_number(steps, to);
  char* const point = end - decimals;
  while (end != point && end[-1] == '0') --end;
  if (end == point) return end;
  char moved = '.';
  for (char* at = point; at <= end; ++at) moved = std::exchange(*at, moved);
  return end + 1;
}

struct CsvColumn {
  ExportColumn source;
  /// Writes a cell, and returns its end.
  char* (*put)(const CsvColumn&, const std::byte* record, char* to) = nullptr;
  std::size_t longest = kLongestNumber;
  int decimals = 0;                   ///< of a decimal grid
  std::vector<std::string> labels{};  ///< as they are written
};

char* put_label(const CsvColumn& column, const std::byte* record, char* to) {
  const auto label = column.source.stored<std::uint32_t>(record);
  if (label >= column.labels.size())
    fail("the scene's {} has a damaged label; build it again", column.source.name);
  return std::ranges::copy(column.labels[label], to).out;
}

char* put_text(const CsvColumn& column, const std::byte* record, char* to) {
  const Field& field = column.source.field;
  const std::string_view text(reinterpret_cast<const char*>(record + field.offset),
                              field.components);
  std::string cell;
  append_text(text.substr(0, text.find('\0')), cell);
  return std::ranges::copy(cell, to).out;
}

template <class T>
char* put_stored(const CsvColumn& column, const std::byte* record, char* to) {
  return put_number(+column.source.stored<T>(record), to);
}

template <class T>
char* put_value(const CsvColumn& column, const std::byte* record, char* to) {
  const ExportColumn& source = column.source;
  const auto stored = static_cast<double>(source.stored<T>(record));
  // Doubles tell all decimals of 15 digits apart.
  if (const double steps = source.steps(stored); std::is_integral_v<T> && column.decimals > 0 &&
                                                 std::abs(steps) >= source.steps_in_a_unit() &&
                                                 std::abs(steps) < 1e15) {
    return put_decimal(static_cast<std::int64_t>(steps), column.decimals, to);
  }
  return put_number(source.value(stored), to);
}

CsvColumn csv_column(ExportColumn from, const RecordSource& source) {
  CsvColumn column{std::move(from)};
  const Field& field = column.source.field;
  if (field.categorical) {
    column.put = put_label;
    for (const std::string& label : source.labels(field)) {
      append_text(label, column.labels.emplace_back());
      column.longest = std::max(column.longest, column.labels.back().size());
    }
  } else if (column.source.is_text()) {
    column.put = put_text;
    column.longest = (std::size_t{2} * field.components) + 3;
  } else {
    visit(field.type, [&]<class T>(T) {
      column.put = column.source.is_plain() ? put_stored<T> : put_value<T>;
    });
    double power = 10;
    for (int decimals = 1; decimals < 15; ++decimals, power *= 10) {
      if (power == column.source.steps_in_a_unit()) column.decimals = decimals;
    }
  }
  return column;
}

}  // namespace

void write_csv(const RecordSource& source, const File& output, Workers& workers, Monitor& monitor) {
  const Schema& schema = source.schema();
  std::vector<CsvColumn> columns;
  std::string header;
  std::size_t longest_row = 1;
  for (ExportColumn& from : export_columns(schema)) {
    const bool has_unit = !from.field.unit.empty() && from.field.unit != kTextUnit;
    append_text(has_unit ? fmt::format("{} [{}]", from.name, from.field.unit) : from.name, header);
    header += ',';
    columns.push_back(csv_column(std::move(from), source));
    longest_row += columns.back().longest + 1;
  }
  header.back() = '\n';
  output.write_text(header);
  const auto encode = [&](std::span<const std::byte> records, std::string& into) {
    const auto row = std::make_unique_for_overwrite<char[]>(longest_row);
    for (std::size_t at = 0; at < records.size(); at += schema.record_size) {
      char* end = row.get();
      for (const CsvColumn& column : columns) {
        end = column.put(column, &records[at], end);
        *end++ = ',';
      }
      into.append(row.get(), end - row.get()).back() = '\n';
    }
  };
  write_records(source, output, header.size(), workers, monitor, encode);
}

}  // namespace lodestream::formats
