#include <algorithm>
#include <utility>

#include "base/fail.hpp"
#include "formats/sampling.hpp"
#include "formats/table/numbers.hpp"
#include "formats/tables.hpp"
#include "formats/text.hpp"
#include "formats/text_table/dialect.hpp"
#include "formats/text_table/rows.hpp"
#include "formats/text_table/text_table.hpp"

namespace lodestream::formats {
namespace {

std::size_t count_lines(std::string_view text) {
  return std::max(std::ranges::count(text, '\n'), std::ranges::count(text, '\r'));
}

/// Whole lines from the start of the file: a few hundred, if it has them.
std::string read_head(const File& file) {
  constexpr std::size_t kEnoughLines = 256;
  std::string head;
  for (std::size_t size = 16 << 10; size <= kLongestRow; size *= 8) {
    head = read_text(file, 0, size);
    if (head.size() == file.size() || count_lines(head) >= kEnoughLines) break;
  }
  if (head.find('\0') != std::string::npos) {
    fail("{}: has NUL bytes, so it is UTF-16 or not text; save it as UTF-8", file.path().string());
  }
  if (head.size() < file.size()) {
    head.resize(head.find_last_of("\r\n") + 1);
    if (head.empty()) {
      fail("{}: line 1 is longer than {} MiB; is this a table?", file.path().string(),
           kLongestRow >> 20);
    }
  }
  return head;
}

/// Goes by the shortest rows found in a few places, and adds a margin.
std::uint64_t estimate_rows(const File& file, std::uint64_t begin) {
  constexpr std::uint64_t kWindow = 8 << 10;
  constexpr std::uint64_t kWindows = 8;
  const std::uint64_t size = file.size() - begin;
  if (size <= kWindow * kWindows) return count_lines(read_text(file, begin, size)) + 1;
  std::uint64_t most = 0;
  for (std::uint64_t window = 0; window < kWindows; ++window) {
    const std::uint64_t start = begin + share(size - kWindow, window, kWindows - 1);
    most = std::max(most, count_lines(read_text(file, start, kWindow)));
  }
  return share(size, most + (most / 16) + 1, kWindow);
}

Table::Order order_of(std::string_view extension) {
  if (extension == ".pts") return Table::Order::pts;
  return extension.starts_with(".xyz") ? Table::Order::xyz_first : Table::Order::any;
}

/// A PTS file starts with the number of points in its first scan.
void require_counted_points(std::string_view head, const File& file, std::size_t columns) {
  const auto count = parse_count(trimmed(head.substr(0, head.find_first_of("\r\n"))));
  if (count && *count > 0 &&
      (*count > file.size() / (2 * columns) || skip_lines(file, 0, *count + 1).count <= *count) &&
      head.find('\n') != std::string_view::npos) {
    fail(
        "{}: the file is truncated: it holds fewer than the {} points on its first line; get a "
        "whole copy",
        file.path().string(), *count);
  }
}

/// Spreadsheets often end in a row of sums, which would make a point far from all the others. As
/// a point might also be so named, the row is not dropped.
void refuse_row_of_sums(const File& file, std::uint64_t begin, char delimiter) {
  constexpr std::uint64_t kTail = 16 << 10;
  const std::uint64_t start = file.size() - std::min(kTail, file.size() - begin);
  std::string tail = read_text(file, start, kTail);
  tail.resize(tail.find_last_not_of(std::string(" \t\r\n") + delimiter) + 1);
  const std::size_t line_break = tail.find_last_of("\r\n");
  if (line_break == std::string::npos) return;
  const auto cells = cells_of(std::string_view(tail).substr(line_break + 1), delimiter);
  if (cells.empty()) return;
  const std::string label = lower_case(trimmed(cells.front()));
  if (label == "total" || label == "totals" || label == "grand total" || label == "sum") {
    fail("{}: line {} starts with '{}', so it seems to hold sums; remove it, or rename the point",
         file.path().string(), line_number(file, start + line_break + 1), cells.front());
  }
}

}  // namespace

std::unique_ptr<Table> open_text(const std::filesystem::path& path, Context& /*context*/) {
  const File file = File::open(path);
  const std::string extension = lower_case(path.extension().string());
  const std::string whole_head = read_head(file);
  const std::size_t mark = whole_head.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0;
  const std::string_view head = std::string_view(whole_head).substr(mark);
  Dialect dialect = find_dialect(head, extension == ".csv" || extension == ".tsv", path);

  const std::uint64_t begin = mark + dialect.body;
  if (dialect.body == head.size() && (begin < file.size() || dialect.columns.size() < 2) &&
      count_lines(head) > 1 && !dialect.columns.empty()) {
    fail("{}: its first lines have no rows of numbers; is this a table of points?", path.string());
  }
  Table::Description about{.path = path,
                           .columns = std::move(dialect.columns),
                           .order = order_of(extension),
                           .decimal_mark = dialect.decimal_mark};
  if (begin < file.size() && !about.columns.empty()) about.rows = estimate_rows(file, begin);
  if (about.order == Table::Order::pts && about.rows > 0) {
    require_counted_points(head, file, about.columns.size());
  }
  if (about.rows > 0) refuse_row_of_sums(file, begin, dialect.delimiter);
  return make_text_table(std::move(about), {begin, file.size(), dialect.delimiter});
}

}  // namespace lodestream::formats
