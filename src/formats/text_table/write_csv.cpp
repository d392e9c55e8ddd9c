#include <fmt/compile.h>

#include <array>
#include <cmath>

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

/// The shortest digits that read back as `value`, or nothing for a NaN.
template <class T>
void append_number(T value, std::string& into) {
  if constexpr (std::is_floating_point_v<T>) {
    if (std::isnan(value)) return;
  }
  std::array<char, 32> digits;
  into.append(digits.data(), fmt::format_to(digits.data(), FMT_COMPILE("{}"), +value));
}

struct CsvColumn {
  ExportColumn source;
  std::vector<std::string> labels{};  ///< as they are written
};

void append_cell(const CsvColumn& column, const std::byte* record, std::string& into) {
  const ExportColumn& source = column.source;
  if (source.field.categorical) {
    const auto label = source.stored<std::uint32_t>(record);
    if (label >= column.labels.size())
      fail("the scene's {} has a damaged label; build it again", source.name);
    into += column.labels[label];
  } else if (source.is_text()) {
    const std::string_view text(reinterpret_cast<const char*>(record + source.field.offset),
                                source.field.components);
    append_text(text.substr(0, text.find('\0')), into);
  } else {
    visit(source.field.type, [&]<class T>(T) {
      const T stored = source.stored<T>(record);
      if (source.is_plain()) {
        append_number(stored, into);
      } else {
        append_number(source.value(static_cast<double>(stored)), into);
      }
    });
  }
}

}  // namespace

void write_csv(const RecordSource& source, const File& output, Workers& workers, Monitor& monitor) {
  const Schema& schema = source.schema();
  std::vector<CsvColumn> columns;
  std::string header;
  for (ExportColumn& from : export_columns(schema)) {
    const bool has_unit = !from.field.unit.empty() && from.field.unit != kTextUnit;
    append_text(has_unit ? fmt::format("{} [{}]", from.name, from.field.unit) : from.name, header);
    header += ',';
    CsvColumn& column = columns.emplace_back(std::move(from));
    if (!column.source.field.categorical) continue;
    for (const std::string& label : source.labels(column.source.field)) {
      append_text(label, column.labels.emplace_back());
    }
  }
  header.back() = '\n';
  output.write_text(header);
  write_records(source, output, header.size(), workers, monitor,
                [&](std::span<const std::byte> records, std::string& into) {
                  for (std::size_t at = 0; at < records.size(); at += schema.record_size) {
                    for (const CsvColumn& column : columns) {
                      append_cell(column, &records[at], into);
                      into += ',';
                    }
                    into.back() = '\n';
                  }
                });
}

}  // namespace lodestream::formats
