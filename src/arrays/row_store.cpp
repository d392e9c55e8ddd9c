#include "arrays/row_store.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "formats/sampling.hpp"
#include "formats/table/names.hpp"
#include "formats/table/numbers.hpp"
#include "formats/text.hpp"

namespace lodestream::arrays {
namespace {

using formats::Cells;
using formats::Column;
using formats::kRowsInAPart;

constexpr std::size_t kPieceBytes = 4 << 20;

class StoredTable final : public formats::Table {
 public:
  explicit StoredTable(const RowStore& rows)
      : Table({.path = kName,
               .columns = rows.columns(),
               .rows = rows.size(),
               .parts = (rows.size() + kRowsInAPart - 1) / kRowsInAPart}),
        rows_(rows) {}

  void read(std::size_t part, const Consumer& consume) const override {
    const std::uint64_t first = part * kRowsInAPart;
    rows_.read(first, std::min(kRowsInAPart, rows_.size() - first), consume);
  }

  void sample(std::size_t wanted, const Consumer& consume) const override {
    formats::sample_rows(rows_.size(), wanted, [&](std::uint64_t first, std::uint64_t count) {
      rows_.read(first, count, consume);
    });
  }

 private:
  const RowStore& rows_;
};

std::string contents_of(const Column& column) {
  if (column.kind == Column::Kind::text) return "text";
  return column.unit.empty() ? "numbers" : "times in " + column.unit;
}

// Puts `columns` in the order of `known`. False if their names differ.
bool put_in_order(std::vector<ArrayColumn>& columns, std::span<const Column> known) {
  if (columns.size() != known.size()) return false;
  for (auto next = columns.begin(); const Column& column : known) {
    const auto found = std::ranges::find(next, columns.end(), column.name, &ArrayColumn::name);
    if (found == columns.end()) return false;
    std::rotate(next++, found, found + 1);
  }
  return true;
}

std::vector<Column> describe_all(std::span<const ArrayColumn> columns) {
  std::vector<Column> described(columns.size());
  std::ranges::transform(columns, described.begin(), describe);
  return described;
}

}  // namespace

std::vector<RowStore::Run> RowStore::admit(std::vector<ArrayColumn>& columns) {
  if (columns.empty() || columns.size() > formats::kMaxColumns) {
    fail<UsageError>("{}: has {} columns; give it a row for each element, and 1 to {} columns",
                     kName, columns.size(), formats::kMaxColumns);
  }
  if (columns_.empty()) columns_ = describe_all(columns);
  if (!put_in_order(columns, columns_)) {
    fail("{}: the batch at row {} has the columns {}\nThose before it have {}; make them alike",
         kName, size_ + 1, formats::Names(describe_all(columns)).listing(),
         formats::Names(columns_).listing());
  }
  std::vector<Run> runs;
  for (std::size_t index = 0; index < columns.size(); ++index) {
    const Column column = describe(columns[index]);
    Column& known = columns_[index];
    if (columns[index].data == nullptr && !columns[index].number && !columns[index].text)
      fail<UsageError>("{}: column {} has no values", kName, index + 1);
    if (column.kind != known.kind || column.unit != known.unit) {
      fail("{}: column \"{}\" has {} from row {} on, and {} before; give it one type", kName,
           formats::excerpt(column.name), contents_of(column), size_ + 1, contents_of(known));
    }
    known.type = formats::common_type(known.type, column.type);
    runs.push_back({column.type});
  }
  return runs;
}

void RowStore::lend(std::vector<ArrayColumn> columns, std::size_t count,
                    std::shared_ptr<const void> owner) {
  if (count == 0) return;
  std::vector<Run> runs = admit(columns);
  flush();
  pieces_.push_back({size_, count, std::move(runs), std::move(columns), std::move(owner)});
  size_ += count;
}

void RowStore::spill(std::vector<ArrayColumn> columns, std::size_t count,
                     const std::filesystem::path& folder, const Monitor& monitor) {
  if (count == 0) return;
  const std::vector<Run> runs = admit(columns);
  if (!file_) file_ = File::create_nameless(folder, folder.parent_path());
  waiting_.resize(columns.size());
  if (waiting_bytes_ > 0 &&
      !std::ranges::equal(runs, pieces_.back().runs, {}, &Run::type, &Run::type))
    flush();
  CellBuffer buffer;
  const std::size_t step = formats::batch_rows(columns.size());
  for (std::size_t first = 0; first < count; first += step) {
    const std::size_t rows = std::min(step, count - first);
    if (waiting_bytes_ == 0) pieces_.push_back({size_, 0, runs});
    for (std::size_t index = 0; index < columns.size(); ++index)
      hold(buffer.decode(columns[index], first, rows), index, rows);
    pieces_.back().count += rows;
    size_ += rows;
    if (waiting_bytes_ < kPieceBytes) continue;
    flush();
    monitor.throw_if_cancelled();
  }
}

void RowStore::hold(const Cells& cells, std::size_t column, std::size_t count) {
  auto& [values, text] = waiting_[column];
  const std::size_t before = values.size() + text.size();
  if (cells.texts == nullptr) {
    append_numbers(values, cells, pieces_.back().runs[column].type, count);
  } else {
    if (values.empty()) values.resize(sizeof(std::uint32_t));  // where the first text starts
    for (const std::string_view each : std::span(cells.texts, count)) {
      formats::append(text, std::as_bytes(std::span(each)));
      if (text.size() >> 32 != 0) fail("{}: has texts of gigabytes; leave out their column", kName);
      formats::append(values, formats::bytes_of(static_cast<std::uint32_t>(text.size())));
    }
  }
  waiting_bytes_ += values.size() + text.size() - before;
}

void RowStore::flush() {
  if (std::exchange(waiting_bytes_, 0) == 0) return;
  for (std::size_t index = 0; index < waiting_.size(); ++index) {
    pieces_.back().runs[index].offset = file_size_;
    for (formats::Bytes* bytes : {&waiting_[index].values, &waiting_[index].text}) {
      file_->write(file_size_, *bytes);
      file_size_ += bytes->size();
      bytes->clear();
    }
  }
}

Cells RowStore::cells_of(const Piece& piece, std::size_t column, std::size_t first,
                         std::size_t count, CellBuffer& buffer) const {
  if (!piece.lent.empty()) return buffer.decode(piece.lent[column], first, count);
  const Run& run = piece.runs[column];
  if (columns_[column].kind == Column::Kind::number) {
    buffer.bytes.resize(count * size_of(run.type));
    file_->read(run.offset + first * size_of(run.type), buffer.bytes);
    return {buffer.bytes.data(), size_of(run.type)};
  }
  std::vector<std::uint32_t> ends(count + 1);
  file_->read(run.offset + first * sizeof ends[0], std::as_writable_bytes(std::span(ends)));
  buffer.bytes.resize(ends.back() - ends.front());
  file_->read(run.offset + (piece.count + 1) * sizeof ends[0] + ends.front(), buffer.bytes);
  const auto* text = reinterpret_cast<const char*>(buffer.bytes.data());
  buffer.texts.resize(count);
  for (std::size_t row = 0; row < count; ++row)
    buffer.texts[row] = {text + (ends[row] - ends.front()), ends[row + 1] - ends[row]};
  return {.texts = buffer.texts.data()};
}

void RowStore::read(std::uint64_t first, std::uint64_t count,
                    const formats::Table::Consumer& consume) const {
  std::vector<CellBuffer> buffers(columns_.size());
  std::vector<Cells> cells(columns_.size());
  const auto locate = [&](std::size_t row) { return fmt::format("row {}", first + row + 1); };
  for (const std::uint64_t end = first + count; first < end;) {
    const Piece& piece = *(std::ranges::upper_bound(pieces_, first, {}, &Piece::first) - 1);
    const std::size_t rows = std::min<std::uint64_t>(
        formats::batch_rows(columns_.size()), std::min(end, piece.first + piece.count) - first);
    for (std::size_t index = 0; index < cells.size(); ++index) {
      const Cells own = cells_of(piece, index, first - piece.first, rows, buffers[index]);
      cells[index] = buffers[index].widen(own, rows, piece.runs[index].type, columns_[index].type);
    }
    consume({rows, cells, locate});
    first += rows;
  }
}

std::unique_ptr<formats::Table> RowStore::table() const {
  return std::make_unique<StoredTable>(*this);
}

}  // namespace lodestream::arrays
