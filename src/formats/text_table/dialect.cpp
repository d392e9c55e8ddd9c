#include "formats/text_table/dialect.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "base/fail.hpp"
#include "formats/table/names.hpp"
#include "formats/table/numbers.hpp"
#include "formats/text.hpp"
#include "formats/text_table/rows.hpp"

namespace lodestream::formats {
namespace {

using Texts = std::vector<std::string>;

bool is_number(std::string_view cell) {
  return parse_number(cell, '.') || parse_number(cell, ',');
}

bool is_word(std::string_view cell) {
  return !is_missing(cell) && !is_number(cell);
}

struct Row {
  std::size_t start;
  Texts cells;
  std::size_t numbers;
  bool comment;
  bool quoted;  ///< its first cell
};

/// The first rows that hold something, as they would be with one delimiter.
struct Reading {
  Reading(std::string_view head, char candidate) : delimiter(candidate) {
    constexpr std::size_t kEnoughRows = 48;
    std::map<std::size_t, std::size_t> numbers_by_width;
    for (std::size_t at = 0, numeric = 0; at < head.size() && numeric < kEnoughRows;) {
      const std::size_t start = at;
      at += find_row_end(head.substr(at), delimiter).offset;
      const std::string_view text = head.substr(start, at - start);
      Texts cells = cells_of(text, delimiter);
      if (std::ranges::all_of(cells, &std::string::empty)) continue;
      const std::size_t numbers = std::ranges::count_if(cells, is_number);
      const bool comment = is_comment(trimmed(text));
      if (cells.size() > 1 && numbers > 0 && (!comment || delimiter != kBlanks)) {
        numbers_by_width[cells.size()] += numbers;
        ++numeric;
      }
      rows.push_back({start, std::move(cells), numbers, comment, text.starts_with('"')});
    }
    for (const auto& [cells, numbers] : numbers_by_width) {
      if (numbers <= score) continue;
      score = numbers;
      width = cells;
    }
  }

  char delimiter;
  std::vector<Row> rows;
  std::size_t width = 0;  ///< the number of cells in the rows that hold the most numbers
  std::size_t score = 0;  ///< how many numbers that is
};

Reading best_reading(std::string_view head, bool delimited) {
  std::optional<Reading> best;
  for (const char delimiter : {'\t', ';', ',', '|'}) {
    if (head.find(delimiter) == std::string_view::npos) continue;
    Reading reading(head, delimiter);
    if (!best || reading.score > best->score) best = std::move(reading);
  }
  if (best && delimited && best->score >= best->rows.size()) return std::move(*best);
  Reading blanks(head, kBlanks);
  return std::move(!best || blanks.score > best->score ? blanks : *best);
}

/// The cells of `row` as a header, which may be behind the mark of a comment.
Texts titles_of(const Row& row) {
  Texts titles = row.cells;
  std::string& first = titles.front();
  const std::size_t start = std::min(first.find_first_not_of("#/% "), first.size());
  if (start > 0 && start == first.size() && titles.size() > 1) {
    titles.erase(titles.begin());
  } else if (row.comment) {
    first.erase(0, start);
  }
  return titles;
}

std::vector<Column> columns_named(const Texts& titles) {
  std::vector<Column> columns;
  for (const std::string& title : titles) {
    const bool guarded = title.starts_with('\'') && is_formula(title);
    columns.push_back({to_utf8(title).substr(guarded ? 1 : 0), Column::Kind::unknown});
  }
  return columns;
}

/// The header that `row` would be over rows like `data`, if the number of its cells allows.
std::optional<Texts> fitted_titles(const Row& row, const Row& data, char delimiter) {
  Texts titles = titles_of(row);
  const std::size_t width = data.cells.size();
  if (delimiter == kBlanks && titles.size() > width) {
    // `x [um] y [um]`
    for (std::size_t at = titles.size() - 1; at > 0; --at) {
      if (titles[at].find_first_of("([") != 0) continue;
      titles[at - 1] += ' ' + titles[at];
      titles.erase(titles.begin() + static_cast<std::ptrdiff_t>(at));
    }
  }
  if (titles.size() != width && row.cells.size() == width) titles = row.cells;  // a column "#"
  while (titles.size() > width && titles.back().empty()) titles.pop_back();
  if (titles.size() + 1 == width && data.cells.back().empty()) titles.emplace_back();
  // R gives its row names no title.
  if (titles.size() + 1 == width && row.quoted && data.quoted) {
    titles.insert(titles.begin(), "");
  }
  return titles.size() == width ? std::optional(titles) : std::nullopt;
}

bool names_a_position(const Texts& titles) {
  return !Names(columns_named(titles)).position().places.empty();
}

/// Takes `row` for the units of `columns` if that is all it has.
bool take_units(const Row& row, std::vector<Column>& columns) {
  Texts units;
  for (const std::string& cell : row.cells) {
    const bool bracketed = cell.size() >= 2 && cell.find_first_of("([") == 0 &&
                           cell.find_last_of(")]") == cell.size() - 1;
    const bool none = cell.empty() || cell == "-";
    if (!bracketed && !none && !is_unit(cell)) return false;
    units.push_back(none ? "" : to_utf8(bracketed ? cell.substr(1, cell.size() - 2) : cell));
  }
  for (std::size_t index = 0; index < columns.size(); ++index) columns[index].unit = units[index];
  return true;
}

/// The first row of data: it has the usual width, and words only where most such rows do.
std::size_t first_data_row(const Reading& reading) {
  std::vector<int> lead(reading.width);  // of numbers over words, in each column
  for (const Row& row : reading.rows) {
    if (row.cells.size() != reading.width || row.numbers == 0) continue;
    for (std::size_t index = 0; index < lead.size(); ++index) {
      lead[index] += is_word(row.cells[index]) ? -1 : static_cast<int>(is_number(row.cells[index]));
    }
  }
  const auto is_data = [&](const Row& row) {
    if (row.comment && reading.delimiter == kBlanks) return false;
    // A row of numbers only is never a title, whatever is wrong with it.
    if (row.numbers > 1 && std::ranges::none_of(row.cells, is_word)) return true;
    if (row.cells.size() != reading.width || row.numbers == 0) return false;
    std::size_t odd = 0;
    for (std::size_t index = 0; index < lead.size(); ++index) {
      odd += static_cast<int>(lead[index] > 0 && is_word(row.cells[index]));
    }
    return odd == 0 || (odd < row.numbers && !row.comment);
  };
  return std::ranges::find_if(reading.rows, is_data) - reading.rows.begin();
}

/// Whether `row` is the 0, 1, 2 that pandas writes over columns with no names, rather than a
/// point: the numbers of the `next` row are all written in another way.
bool is_numbering(const Row& row, const Row& next) {
  const std::size_t first = row.cells.front().empty() ? 1 : 0;
  for (std::size_t index = first; index < row.cells.size(); ++index) {
    if (row.cells[index] != std::to_string(index - first) || index >= next.cells.size() ||
        !has_number_marks(next.cells[index])) {
      return false;
    }
  }
  return true;
}

/// A header may be in two rows, with `Position` over `X`, `Y` and `Z`, and `Frame` over nothing.
/// One gap is too few to tell that from a note above a header whose index has no name.
void fill_from_above(const Row& above, Texts& titles) {
  if (above.comment || above.cells.size() != titles.size()) return;
  std::vector<std::size_t> gaps;
  for (std::size_t index = 0; index < titles.size(); ++index) {
    if (titles[index].empty() && is_word(above.cells[index])) gaps.push_back(index);
  }
  if (gaps.size() < 2) return;
  for (const std::size_t index : gaps) titles[index] = above.cells[index];
}

/// Sets the columns, and returns the index of the first row after the header.
std::size_t find_header(const Reading& reading, std::vector<Column>& columns) {
  const std::vector<Row>& rows = reading.rows;
  const std::size_t data = first_data_row(reading);
  const auto typical = std::ranges::find_if(rows.rbegin(), rows.rend(), [&](const Row& row) {
    return row.cells.size() == reading.width && row.numbers > 0;
  });
  const Row& model = data < rows.size() && rows[data].cells.size() == reading.width ? rows[data]
                     : typical != rows.rend()                                       ? *typical
                                                                                    : rows.back();
  std::optional<std::size_t> header;
  Texts titles(model.cells.size());
  bool sure = false;
  for (std::size_t index = 0; index < std::min(data + 1, rows.size()) && !sure; ++index) {
    const Row& row = rows[index];
    const auto fitted = fitted_titles(row, model, reading.delimiter);
    sure = fitted && names_a_position(*fitted);
    const std::size_t words = std::ranges::count_if(row.cells, is_word);
    std::vector<Column> unused(row.cells.size());
    const bool likely = fitted && index < data && 2 * words > fitted->size() &&
                        !(row.comment && reading.delimiter == kBlanks) &&
                        !(header && take_units(row, unused));
    if (sure || likely) {
      header = index;
      titles = *fitted;
    }
  }
  // If the rows do not fit a plain header, it is they that are wrong.
  if (!header && data > 0 && !rows[data - 1].comment && reading.delimiter != kBlanks &&
      names_a_position(rows[data - 1].cells)) {
    header = data - 1;
    titles = rows[data - 1].cells;
  }
  if (header && *header > 0) fill_from_above(rows[*header - 1], titles);
  columns = columns_named(titles);
  if (!header) {
    const bool numbered = reading.delimiter != kBlanks && data == 0 && rows.size() > 1 &&
                          is_numbering(rows[0], rows[1]);
    return numbered ? 1 : data;
  }

  // TrackMate repeats its header in other words, and CloudCompare puts a count under it.
  const bool repeats = std::ranges::count(titles, "POSITION_X") > 0;
  std::size_t next = *header + 1;
  for (; next < data; ++next) {
    const Row& row = rows[next];
    const bool units = row.cells.size() == columns.size() && take_units(row, columns);
    const bool count = row.cells.size() == 1 && rows[*header].comment && parse_count(row.cells[0]);
    if (!units && !count && !row.comment && !(repeats && row.numbers == 0)) break;
  }
  return next;
}

char find_decimal_mark(std::span<const Row> rows, char delimiter,
                       const std::filesystem::path& path) {
  std::size_t points = 0;
  std::size_t commas = 0;
  const std::string* doubtful = nullptr;
  for (const Row& row : rows) {
    for (const std::string& cell : row.cells) {
      if (cell.find('.') != std::string::npos && parse_number(cell, '.')) {
        ++points;
      } else if (cell.find(',') != std::string::npos && parse_number(cell, ',')) {
        // Semicolons are used where the comma is the decimal mark.
        if (delimiter == ';' || !may_be_grouped(cell)) {
          ++commas;
        } else {
          doubtful = &cell;
        }
      }
    }
  }
  if (commas > points) return ',';
  if (points > 0 || delimiter == ',') return '.';
  if (doubtful != nullptr) {
    fail(
        "{}: the comma in {} may mark decimals or thousands; save the numbers with a decimal "
        "point and no other marks",
        path.string(), *doubtful);
  }
  return 0;
}

}  // namespace

Dialect find_dialect(std::string_view head, bool delimited, const std::filesystem::path& path) {
  const Reading reading = best_reading(head, delimited);
  Dialect dialect;
  dialect.delimiter = reading.delimiter;
  dialect.body = head.size();
  if (reading.rows.empty()) return dialect;
  const auto data = std::span(reading.rows).subspan(find_header(reading, dialect.columns));
  if (!data.empty()) dialect.body = data.front().start;
  dialect.decimal_mark = find_decimal_mark(data, reading.delimiter, path);
  return dialect;
}

}  // namespace lodestream::formats
