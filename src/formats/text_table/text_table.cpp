#include "formats/text_table/text_table.hpp"

#include <algorithm>
#include <limits>
#include <mutex>
#include <optional>
#include <utility>

#include "base/fail.hpp"
#include "formats/arrow/module.hpp"
#include "formats/sampling.hpp"
#include "formats/text.hpp"
#include "formats/text_table/rows.hpp"

namespace lodestream::formats {
namespace {

constexpr std::uint64_t kPartBytes = 1 << 20;

/// One thread's means of turning text into batches.
class Batcher {
 public:
  Batcher(const Table::Description& about, char delimiter, const File& file, std::size_t most_rows)
      : file_(file),
        delimiter_(delimiter),
        columns_(about.columns.size()),
        capacity_(std::min(batch_rows(columns_.size()), most_rows)),
        texts_(capacity_ * columns_.size()),
        splitter_(
            delimiter == kBlanks
                ? make_blank_splitter(columns_.size(), capacity_, about.order == Table::Order::pts)
                : arrow_module().make_splitter(delimiter, columns_.size(), capacity_)) {
    for (std::size_t index = 0; index < columns_.size(); ++index) {
      columns_[index].texts = &texts_[index * capacity_];
    }
  }

  /// Hands over the rows of `text`, which lies at `offset` in the file. Stops at a row with the
  /// wrong number of cells, and returns where in `text` that is.
  std::optional<std::size_t> run(std::string_view text, std::uint64_t offset,
                                 const Table::Consumer& consume) {
    for (std::size_t at = 0; at < text.size();) {
      const std::string_view rest = text.substr(at);
      const Splitter::Result split = splitter_->split(rest, texts_);
      if (split.malformed) {
        // A bad cell in the rows before it is the first thing to tell.
        return at + run(rest.substr(0, split.bytes), offset + at, consume).value_or(split.bytes);
      }
      const auto locate = [&](std::size_t row) {
        return fmt::format("line {}", line_number(file_, offset + at + start_of(rest, row)));
      };
      if (split.rows > 0) consume({split.rows, columns_, locate});
      at += split.bytes;
    }
    return std::nullopt;
  }

 private:
  /// Where the splitter found its `row` of `text`.
  [[nodiscard]] std::size_t start_of(std::string_view text, std::size_t row) const {
    std::size_t at = 0;
    while (at < text.size()) {
      const auto line = text.substr(at, find_row_end(text.substr(at), delimiter_).offset);
      const auto cells = cells_of(line, delimiter_);
      const bool taken =
          cells.size() == columns_.size() && !(delimiter_ == kBlanks && is_comment(cells.front()));
      if (taken && row-- == 0) break;
      at += line.size();
    }
    return at;
  }

  const File& file_;
  char delimiter_;
  std::vector<Cells> columns_;
  std::size_t capacity_;
  std::vector<std::string_view> texts_;
  std::unique_ptr<Splitter> splitter_;
};

/// A part is the rows that start in one stretch of `kPartBytes`. Quotes make the start of a part
/// depend on all that comes before, so each reader notes the start of the next part as soon as it
/// has the text, and then parses beside the others.
class TextTable final : public Table {
 public:
  TextTable(Description about, TextBody body)
      : Table(std::move(about)), body_(body), starts_{body.begin} {}

  void read(std::size_t part, const Consumer& consume) const override {
    const File file = File::open(about().path);
    std::uint64_t start = 0;
    std::string text;
    {
      std::unique_lock lock(mutex_);
      while (starts_.size() <= part) {
        starts_.push_back(starts_.back() + load(file, starts_.size() - 1, starts_.back()).size());
      }
      start = starts_[part];
      const bool frontier = starts_.size() == part + 1;
      if (!frontier) lock.unlock();
      text = load(file, part, start);
      if (frontier) starts_.push_back(start + text.size());
    }
    Batcher batcher(about(), body_.delimiter, file, (text.size() / 4) + 1);
    if (const auto bad = batcher.run(text, start, consume)) {
      const std::string_view rest = std::string_view(text).substr(*bad);
      const auto row = rest.substr(0, find_row_end(rest, body_.delimiter).offset);
      const std::size_t cells = cells_of(row, body_.delimiter).size();
      fail("{}: line {} has {} value{}, not {}; correct it or take it out", about().path.string(),
           line_number(file, start + *bad), cells, cells == 1 ? "" : "s", about().columns.size());
    }
  }

  void sample(std::size_t wanted, const Consumer& consume) const override {
    constexpr std::uint64_t kRowsPerWindow = 16;
    if (wanted >= about().rows / 2) {
      for (std::size_t part = 0; part < about().parts; ++part) read(part, consume);
      return;
    }
    const std::uint64_t size = body_.end - body_.begin;
    const std::uint64_t windows = (wanted + kRowsPerWindow - 1) / kRowsPerWindow;
    // The count of rows errs high, and the rows at the ends of a window are cut.
    const std::uint64_t length =
        std::min(size / windows, share(size, kRowsPerWindow * 3 / 2, about().rows) + 1);
    const File file = File::open(about().path);
    Batcher batcher(about(), body_.delimiter, file, 4 * kRowsPerWindow);
    for (std::uint64_t window = 0; window < windows; ++window) {
      const std::uint64_t start =
          body_.begin + share(size - length, window, std::max<std::uint64_t>(windows - 1, 1));
      const std::string text = read_text(file, start, length);
      const std::size_t from = window == 0 ? 0 : find_row_end(text, kBlanks).offset;
      std::string_view rows = std::string_view(text).substr(from);
      if (start + length < body_.end) rows = rows.substr(0, rows.find_last_of("\r\n") + 1);
      if (const RowEnd end = find_row_end(rows, body_.delimiter, rows.size());
          end.open_quote != std::string_view::npos) {
        rows = rows.substr(0, rows.find_last_of("\r\n", end.open_quote) + 1);
      }
      // A window that starts between quotes has a malformed first row, and gives nothing.
      batcher.run(rows, start + from, consume);
    }
  }

 private:
  /// The whole rows of `part`, of which the first is at `start`.
  [[nodiscard]] std::string load(const File& file, std::size_t part, std::uint64_t start) const {
    const std::uint64_t limit = std::min(body_.begin + ((part + 1) * kPartBytes), body_.end);
    if (start >= limit) return {};
    for (const std::uint64_t overhang : {std::size_t{4096}, kLongestRow}) {
      const std::uint64_t stop = std::min(limit + overhang, body_.end);
      std::string text(stop - start, '\0');
      file.read(start, std::as_writable_bytes(std::span(text)));
      const RowEnd end = find_row_end(text, body_.delimiter, limit - start - 1);
      const bool open = end.open_quote != std::string_view::npos;
      if (end.found || (stop == body_.end && !open)) {
        text.resize(end.offset);
        return text;
      }
      if (open && overhang == kLongestRow) {
        fail("{}: line {} opens a quote that is not closed; correct it", about().path.string(),
             line_number(file, start + end.open_quote));
      }
    }
    fail("{}: line {} is longer than {} MiB; is this a table?", about().path.string(),
         line_number(file, limit - 1), kLongestRow >> 20);
  }

  TextBody body_;
  mutable std::mutex mutex_;
  mutable std::vector<std::uint64_t> starts_;  ///< of the parts, as far as they are known
};

}  // namespace

std::unique_ptr<Table> make_text_table(Table::Description about, TextBody body) {
  about.parts = (body.end - body.begin + kPartBytes - 1) / kPartBytes;
  about.part_memory = 3 * kPartBytes;
  return std::make_unique<TextTable>(std::move(about), body);
}

std::unique_ptr<Table> make_counted_table(Table::Description about, const File& file,
                                          std::uint64_t offset, bool last) {
  const std::uint64_t most_rows = (file.size() - offset + 1) / (2 * about.columns.size());
  const Lines lines = about.rows > most_rows ? Lines{} : skip_lines(file, offset, about.rows);
  if (lines.count < about.rows) {
    fail(
        "{}: the file is truncated: it holds fewer than the {} points in its header; get a whole "
        "copy",
        about.path.string(), about.rows);
  }
  if (last && lines.end < file.size()) {
    fail("{}: line {} is beyond the {} points in the header; correct the count",
         about.path.string(), line_number(file, lines.end), about.rows);
  }
  return make_text_table(std::move(about), {offset, lines.end, kBlanks});
}

}  // namespace lodestream::formats
