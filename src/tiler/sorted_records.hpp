#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>

#include "scene/record_source.hpp"

namespace lodestream::tiler {

/// Records that have been sorted into the buckets of a `Cut`. Within a bucket they keep the order
/// of their source, however many threads or processes did the sorting. Calls may run together.
class SortedRecords {
 public:
  /// Fills `into` with the records of one bucket from number `first` on.
  using Reader = std::function<void(std::uint64_t first, std::span<std::byte> into)>;

  virtual ~SortedRecords() = default;

  [[nodiscard]] virtual std::uint64_t count(std::size_t bucket) const = 0;
  /// The result must not outlive this object, nor that of `as_source`.
  [[nodiscard]] virtual Reader reader(std::size_t bucket) const = 0;
  /// Says that `bucket` will not be read again, so that its disk space can go.
  virtual void release(std::size_t /*bucket*/) {}

  [[nodiscard]] std::unique_ptr<RecordSource> as_source(std::size_t bucket,
                                                        const Schema& schema) const;
};

/// For records that lie in stretches, where `ends[i]` is the number of records up to the end of
/// stretch `i`: fills `into` from record `first` on, by calls of `read(stretch, skip, bytes)`.
template <class Read>
void read_stretches(std::span<const std::uint64_t> ends, std::size_t record_size,
                    std::uint64_t first, std::span<std::byte> into, const Read& read) {
  while (!into.empty()) {
    const auto end = std::ranges::upper_bound(ends, first);
    const std::uint64_t count = std::min(*end - first, into.size() / record_size);
    read(static_cast<std::size_t>(end - ends.begin()), first - (end == ends.begin() ? 0 : end[-1]),
         into.first(count * record_size));
    into = into.subspan(count * record_size);
    first += count;
  }
}

}  // namespace lodestream::tiler
