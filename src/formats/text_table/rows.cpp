#include "formats/text_table/rows.hpp"

#include <algorithm>
#include <utility>

#include "base/fail.hpp"
#include "formats/table/numbers.hpp"
#include "formats/text.hpp"

namespace lodestream::formats {
namespace {

constexpr std::size_t kNowhere = std::string_view::npos;
constexpr std::size_t kScanBytes = 256 << 10;

bool is_break(char c) {
  return c == '\n' || c == '\r';
}

std::size_t find_break(std::string_view text, std::size_t from) {
  return std::find_if(text.begin() + std::min(from, text.size()), text.end(), is_break) -
         text.begin();
}

/// The quote that closes the one at `opening`, if any. Two in a row stand for one in the text.
std::size_t closing_quote(std::string_view text, std::size_t opening) {
  std::size_t at = text.find('"', opening + 1);
  while (at != kNowhere && text.substr(at + 1).starts_with('"')) at = text.find('"', at + 2);
  return at;
}

/// Takes the next word off the front of `line`, which must not start with a blank.
std::string_view take_word(std::string_view& line) {
  std::size_t length = line.front() == '"' ? closing_quote(line, 0) : kNowhere;
  std::string_view word;
  if (length != kNowhere) {
    word = line.substr(1, length++ - 1);
  } else {
    length = std::ranges::find_if(line, is_blank) - line.begin();
    word = line.substr(0, length);
  }
  while (length < line.size() && is_blank(line[length])) ++length;
  line.remove_prefix(length);
  return word;
}

class BlankSplitter final : public Splitter {
 public:
  BlankSplitter(std::size_t columns, std::size_t capacity, bool counts)
      : columns_(columns), capacity_(capacity), counts_(counts) {}

  Result split(std::string_view text, std::span<std::string_view> cells) override {
    Result result;
    std::size_t feed = 0;  // the next LF; two searches for one byte beat one for either
    while (result.bytes < text.size() && result.rows < capacity_) {
      const std::size_t start = result.bytes;
      if (start >= feed) feed = std::min(text.find('\n', start), text.size());
      std::string_view line = text.substr(start, feed - start);
      line = line.substr(0, line.find('\r'));
      result.bytes = std::min(start + line.size() + 1, text.size());
      line = trimmed(line);
      if (line.empty() || is_comment(line) || (counts_ && parse_count(line))) continue;
      std::size_t column = 0;
      for (; column < columns_ && !line.empty(); ++column) {
        cells[(column * capacity_) + result.rows] = take_word(line);
      }
      if (column < columns_ || !line.empty()) return {0, start, true};
      ++result.rows;
    }
    return result;
  }

 private:
  std::size_t columns_;
  std::size_t capacity_;
  bool counts_;
};

}  // namespace

RowEnd find_row_end(std::string_view text, char delimiter, std::size_t from) {
  std::size_t end = find_break(text, from);
  for (std::size_t at = 0; delimiter != kBlanks;) {
    const std::size_t quote = text.substr(0, end).find('"', at);
    if (quote == kNowhere) break;
    at = quote + 1;
    // As in Arrow's parser, a quote counts only at the start of a cell.
    if (quote > 0 && text[quote - 1] != delimiter && !is_break(text[quote - 1])) continue;
    const std::size_t closing = closing_quote(text, quote);
    if (closing == kNowhere) return {text.size(), false, quote};
    at = closing + 1;
    if (at > end) end = find_break(text, at);
  }
  return {std::min(end + 1, text.size()), end < text.size()};
}

std::vector<std::string> cells_of(std::string_view row, char delimiter) {
  while (!row.empty() && is_break(row.back())) row.remove_suffix(1);
  std::vector<std::string> cells;
  if (delimiter == kBlanks) {
    for (row = trimmed(row); !row.empty();) cells.emplace_back(take_word(row));
    return cells;
  }
  for (std::size_t start = 0; start <= row.size() && !row.empty();) {
    const std::size_t closing =
        row.substr(start).starts_with('"') ? closing_quote(row, start) : kNowhere;
    const std::size_t end =
        std::min(row.find(delimiter, closing == kNowhere ? start : closing), row.size());
    std::string& cell = cells.emplace_back();
    if (closing == kNowhere) {
      cell = trimmed(row.substr(start, end - start));
    } else {
      for (std::size_t at = start + 1; at < closing; at += row[at] == '"' ? 2 : 1) cell += row[at];
    }
    start = end + 1;
  }
  return cells;
}

std::unique_ptr<Splitter> make_blank_splitter(std::size_t columns, std::size_t capacity,
                                              bool counts) {
  return std::make_unique<BlankSplitter>(columns, capacity, counts);
}

std::string read_text(const File& file, std::uint64_t offset, std::size_t size) {
  const std::uint64_t file_size = file.size();
  std::string text(std::min<std::uint64_t>(size, file_size - std::min(offset, file_size)), '\0');
  file.read(offset, std::as_writable_bytes(std::span(text)));
  return text;
}

std::uint64_t line_number(const File& file, std::uint64_t offset) {
  std::uint64_t line = 1;
  char before = 0;
  for (std::uint64_t at = 0; at < offset; at += kScanBytes) {
    for (const char c : read_text(file, at, std::min<std::uint64_t>(kScanBytes, offset - at))) {
      line += static_cast<int>(c == '\r' || (c == '\n' && before != '\r'));
      before = c;
    }
  }
  return line;
}

Lines skip_lines(const File& file, std::uint64_t offset, std::uint64_t most) {
  std::uint64_t count = 0;
  bool counted = false;  // the line that the scan is in
  for (std::string text; !(text = read_text(file, offset, kScanBytes)).empty();
       offset += text.size()) {
    const char line_end = text.find('\n') != kNowhere ? '\n' : '\r';
    for (std::size_t at = 0; at < text.size(); ++at) {
      if (!counted) {
        if (is_blank(text[at]) || is_break(text[at])) continue;
        if (count == most) return {count, offset + at};
        ++count;
      }
      at = std::min(text.find(line_end, at), text.size());
      counted = at == text.size();
    }
  }
  return {count, offset};
}

// The first line says how all end, since binary data after a CR may start with an LF.
HeaderLines::HeaderLines(const File& file) : file_(file), text_(read_text(file, 0, 2048)) {
  refuse_utf16(text_, file.path());
  if (text_.starts_with(kByteOrderMark)) offset_ = kByteOrderMark.size();
  const std::size_t after = text_.find_first_not_of('\r', text_.find_first_of("\r\n"));
  if (after != kNowhere && text_[after] != '\n') line_end_ = '\r';
}

std::vector<std::string> HeaderLines::next(std::string_view last_word) {
  for (;;) {
    std::size_t end = text_.find(line_end_, offset_);
    if (end == kNowhere && text_.size() < kLongestRow && text_.size() < file_.size()) {
      text_ += read_text(file_, text_.size(), text_.size());
      continue;
    }
    if (end == kNowhere && (offset_ == text_.size() || text_.size() < file_.size())) {
      fail("{}: its header has no \"{}\" line; the file is truncated, or is not what its name says",
           file_.path().string(), last_word);
    }
    end = std::min(end, text_.size() - 1) + 1;
    auto words = cells_of(std::string_view(text_).substr(offset_, end - offset_), kBlanks);
    start_ = std::exchange(offset_, end);
    if (!words.empty()) return words;
  }
}

}  // namespace lodestream::formats
