#include "formats/table/source.hpp"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <mutex>
#include <utility>

#include "formats/dimensions.hpp"
#include "formats/sampling.hpp"
#include "formats/table/layout.hpp"
#include "formats/table/numbers.hpp"
#include "formats/table/packer.hpp"

namespace lodestream::formats {
namespace {

std::vector<std::size_t> first_parts_of(std::span<const std::unique_ptr<Table>> tables) {
  std::vector<std::size_t> firsts{0};
  for (const auto& table : tables) firsts.push_back(firsts.back() + table->about().parts);
  return firsts;
}

/// How many parts may be read at once, so that together they keep to an eighth of `memory`.
std::ptrdiff_t most_readers(std::span<const std::unique_ptr<Table>> tables, std::uint64_t memory) {
  constexpr std::uint64_t kLeastShare = 16 << 20;
  std::uint64_t dearest = 0;
  for (const auto& table : tables) dearest = std::max(dearest, table->about().part_memory);
  return static_cast<std::ptrdiff_t>(
      std::clamp<std::uint64_t>(std::max(memory / 8, kLeastShare) / dearest, 1, 1 << 16));
}

/// Lets so many threads in at a time.
class Gate {
 public:
  explicit Gate(std::ptrdiff_t places) : free_(places) {}

  void lock() {
    std::unique_lock lock(mutex_);
    freed_.wait(lock, [&] { return free_ > 0; });
    --free_;
  }
  void unlock() {
    const std::scoped_lock lock(mutex_);
    ++free_;
    freed_.notify_one();
  }

 private:
  std::mutex mutex_;
  std::condition_variable freed_;
  std::ptrdiff_t free_;
};

class TableSource final : public Input {
 public:
  TableSource(std::vector<std::unique_ptr<Table>>&& tables, std::vector<std::uint32_t> numbers,
              Layout layout, const Context& context)
      : Input(tables.front()->about().path, std::move(layout.schema), std::move(layout.crs)),
        tables_(std::move(tables)),
        numbers_(std::move(numbers)),
        routes_(std::move(layout.routes)),
        first_parts_(first_parts_of(tables_)),
        sequence_(context.options.sequence),
        dropped_(first_parts_.back()),
        depths_(context.file_count),
        gate_(most_readers(tables_, context.options.memory)) {
    constexpr std::size_t kRoomForLabels = 16 << 20;
    const std::size_t text_fields = std::ranges::count(schema().fields, true, &Field::categorical);
    for (const Field& field : schema().fields) {
      labels_.push_back(field.categorical ? std::make_unique<Labels>(kRoomForLabels / text_fields)
                                          : nullptr);
    }
    for (const auto& table : tables_) count_ += table->about().rows;
  }

  [[nodiscard]] std::uint64_t count() const override { return count_; }
  [[nodiscard]] std::size_t part_count() const override { return first_parts_.back(); }
  [[nodiscard]] FormatHeader header() const override { return {}; }
  [[nodiscard]] std::uint64_t dropped() const override { return dropped_.total(); }
  [[nodiscard]] std::vector<std::uint8_t> color_depths() const override {
    return {depths_.begin(), depths_.end()};
  }

  [[nodiscard]] std::vector<std::string> labels(const Field& field) const override {
    if (!field.categorical) return {};
    return labels_.at(schema().find(field.name) - schema().fields.data())->texts();
  }

  void read(std::size_t part, std::span<std::byte> scratch,
            const Consumer& consume) const override {
    const std::size_t index =
        std::ranges::upper_bound(first_parts_, part) - first_parts_.begin() - 1;
    const std::size_t record_size = schema().record_size;
    const std::size_t room = scratch.size() / record_size;
    const std::scoped_lock place(gate_);
    Packer packer = packer_for(index);
    std::size_t held = 0;
    tables_[index]->read(part - first_parts_[index], [&](const Batch& batch) {
      for (std::size_t row = 0; row < batch.rows;) {
        const std::size_t count = std::min(batch.rows - row, room - held);
        held += packer.pack(batch, row, count, &scratch[held * record_size]);
        row += count;
        if (held == room) consume(scratch.first(std::exchange(held, 0) * record_size));
      }
    });
    if (held > 0) consume(scratch.first(held * record_size));
    dropped_.set(part, packer.dropped());
    note_depth(depths_[numbers_[index]], packer.brightest());
  }

  [[nodiscard]] Bytes sample(std::size_t wanted) const override {
    const std::uint64_t total = std::clamp<std::uint64_t>(wanted, 1, count_);
    Bytes records;
    std::uint64_t before = 0;
    for (std::size_t index = 0; index < tables_.size(); ++index) {
      const std::uint64_t first = share(total, before, count_);
      before += tables_[index]->about().rows;
      const std::uint64_t length = share(total, before, count_) - first;
      if (length > 0) add_sample(index, length, records);
    }
    return records.empty() ? first_records(*this, wanted) : records;
  }

 private:
  [[nodiscard]] Packer packer_for(std::size_t index) const {
    return {schema(), *tables_[index], routes_[index], labels_, sequence_, numbers_[index]};
  }

  void add_sample(std::size_t index, std::size_t wanted, Bytes& into) const {
    const std::size_t record_size = schema().record_size;
    Packer packer = packer_for(index);
    Bytes records;
    tables_[index]->sample(wanted, [&](const Batch& batch) {
      const std::size_t start = records.size();
      records.resize(start + (batch.rows * record_size));
      std::size_t count = 0;
      try {
        count = packer.pack(batch, 0, batch.rows, &records[start]);
      } catch (const Surprised&) {
        throw;
      } catch (const Error&) {
        count = 0;  // reading will come upon the first bad row, which is the one to report
      }
      records.resize(start + (count * record_size));
    });
    const std::size_t found = records.size() / record_size;
    const std::size_t kept = std::min(found, wanted);
    for (std::size_t pick = 0; pick < kept; ++pick) {
      append(into, std::span(records).subspan(share(found, pick, kept) * record_size, record_size));
    }
  }

  void note_depth(std::atomic<std::uint8_t>& depth, double brightest) const {
    if (brightest <= 0) return;
    std::uint8_t found = brightest > 0xFF ? 16 : 8;
    if (brightest <= 1 && is_float(schema().find(field_names::kColor)->type)) found = 1;
    std::uint8_t known = depth;
    while (known < found && !depth.compare_exchange_weak(known, found)) {
    }
  }

  std::vector<std::unique_ptr<Table>> tables_;
  std::vector<std::uint32_t> numbers_;
  std::vector<std::vector<Route>> routes_;
  std::vector<std::size_t> first_parts_;  ///< of each table, and then the number of parts
  std::string sequence_;
  std::vector<std::unique_ptr<Labels>> labels_;
  std::uint64_t count_ = 0;
  mutable PartCounts dropped_;
  mutable std::vector<std::atomic<std::uint8_t>> depths_;
  mutable Gate gate_;
};

}  // namespace

std::unique_ptr<Input> join_tables(std::vector<std::unique_ptr<Table>> tables,
                                   std::vector<std::uint32_t> numbers, const Context& context) {
  Layout layout = lay_out(tables, context);
  return std::make_unique<TableSource>(std::move(tables), std::move(numbers), std::move(layout),
                                       context);
}

}  // namespace lodestream::formats
