#pragma once

#include <algorithm>
#include <cstring>
#include <utility>
#include <vector>

#include "scene/record_source.hpp"

namespace lodestream::testing {

/// Records that are already in memory.
class MemorySource : public RecordSource {
 public:
  template <class Record>
  MemorySource(Schema schema, const std::vector<Record>& records)
      : schema_(std::move(schema)), bytes_(records.size() * sizeof(Record)) {
    schema_.record_size = sizeof(Record);
    std::memcpy(bytes_.data(), records.data(), bytes_.size());
  }

  [[nodiscard]] const Schema& schema() const override { return schema_; }
  [[nodiscard]] std::uint64_t count() const override { return bytes_.size() / size(); }
  [[nodiscard]] std::size_t part_count() const override { return count() / kPart + 1; }
  [[nodiscard]] std::vector<std::uint8_t> color_depths() const override { return {8}; }
  [[nodiscard]] FormatHeader header() const override { return {}; }
  [[nodiscard]] const std::vector<std::byte>& bytes() const { return bytes_; }

  void read(std::size_t part, std::span<std::byte> scratch,
            const Consumer& consume) const override {
    const std::size_t end = std::min<std::size_t>(count(), (part + 1) * kPart);
    for (std::size_t first = part * kPart; first < end;) {
      const std::size_t number = std::min({end - first, scratch.size() / size(), kPiece});
      std::memcpy(scratch.data(), &bytes_[first * size()], number * size());
      consume(scratch.first(number * size()));
      first += number;
    }
  }

  [[nodiscard]] std::vector<std::byte> sample(std::size_t wanted) const override {
    std::vector<std::byte> records;
    const std::size_t number = std::min<std::size_t>(wanted, count());
    for (std::size_t i = 0; i < number; ++i) {
      const std::byte* record = &bytes_[i * count() / number * size()];
      records.insert(records.end(), record, record + size());
    }
    return records;
  }

 private:
  static constexpr std::size_t kPart = 3000;
  static constexpr std::size_t kPiece = 1100;

  [[nodiscard]] std::size_t size() const { return schema_.record_size; }

  Schema schema_;
  std::vector<std::byte> bytes_;
};

}  // namespace lodestream::testing
