#include "tiler/sorted_records.hpp"

#include <utility>

namespace lodestream::tiler {
namespace {

class BucketSource final : public RecordSource {
 public:
  BucketSource(const Schema& schema, std::uint64_t count, SortedRecords::Reader reader)
      : schema_(schema), count_(count), reader_(std::move(reader)) {}

  [[nodiscard]] const Schema& schema() const override { return schema_; }
  [[nodiscard]] std::uint64_t count() const override { return count_; }
  [[nodiscard]] std::size_t part_count() const override { return (count_ + kPart - 1) / kPart; }
  [[nodiscard]] std::vector<std::uint8_t> color_depths() const override { return {}; }
  [[nodiscard]] FormatHeader header() const override { return {}; }

  void read(std::size_t part, std::span<std::byte> scratch,
            const Consumer& consume) const override {
    const std::size_t size = schema_.record_size;
    const std::uint64_t end = std::min(count_, (part + 1) * kPart);
    for (std::uint64_t at = part * kPart; at < end; at += scratch.size() / size) {
      const auto piece = scratch.first(std::min(scratch.size() / size, end - at) * size);
      reader_(at, piece);
      consume(piece);
    }
  }

  [[nodiscard]] std::vector<std::byte> sample(std::size_t wanted) const override {
    const std::size_t size = schema_.record_size;
    const std::uint64_t stride = std::max<std::uint64_t>(1, count_ / wanted);
    std::vector<std::byte> records;
    for (std::uint64_t at = 0; at < count_; at += stride) {
      records.resize(records.size() + size);
      reader_(at, std::span(records).last(size));
    }
    return records;
  }

 private:
  static constexpr std::uint64_t kPart = 32768;

  const Schema& schema_;
  std::uint64_t count_;
  SortedRecords::Reader reader_;
};

}  // namespace

std::unique_ptr<RecordSource> SortedRecords::as_source(std::size_t bucket,
                                                       const Schema& schema) const {
  return std::make_unique<BucketSource>(schema, count(bucket), reader(bucket));
}

}  // namespace lodestream::tiler
