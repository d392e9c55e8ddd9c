#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <deque>
#include <filesystem>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "base/file.hpp"
#include "base/pages.hpp"
#include "base/workers.hpp"
#include "lodestream/monitor.hpp"
#include "scene/record_source.hpp"
#include "tiler/cut.hpp"

namespace lodestream::tiler {

/// Where records wait between two stages: in memory while it lasts, then in nameless files.
class Scratch {
 public:
  /// Errors in writing to `folder` speak of `shown_as`.
  Scratch(std::size_t memory, std::filesystem::path folder, std::filesystem::path shown_as);

  /// Memory that is never given back, or null if not enough is left. Thread-safe.
  [[nodiscard]] std::byte* take_memory(std::size_t size);
  [[nodiscard]] const std::byte* memory() const { return memory_.data(); }
  /// A file that vanishes when it is closed. Thread-safe.
  [[nodiscard]] File new_file();

 private:
  Pages memory_;
  std::atomic<std::size_t> taken_ = 0;
  std::filesystem::path folder_;
  std::filesystem::path shown_as_;
};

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

/// One of `count` like stretches of a source.
struct Share {
  std::size_t index = 0;
  std::size_t count = 1;
};

/// How the sorting of a source is dealt to threads. It depends on nothing but the source and the
/// cut, since a cut may go by the place of a record in its run of parts.
struct Runs {
  /// For `share` of `records` records of `record_size` bytes in `parts` parts.
  Runs(const Cut& cut, std::size_t record_size, std::uint64_t records, std::size_t parts,
       Share share);

  [[nodiscard]] std::size_t first_part_of(std::size_t run) const {
    return std::min(run * parts_per_run, part_count);
  }

  std::size_t part_count;
  std::size_t batch_records;  ///< the least to sort at once
  std::size_t parts_per_run;
  std::size_t first;
  std::size_t end;
};

/// Sorts records, and keeps them in a `Scratch`.
class Buckets final : public SortedRecords {
 public:
  /// The most bytes that a thread sorts at once, and what it needs for that.
  static constexpr std::size_t kMaxBatchSize = 16 << 20;
  static constexpr std::size_t kMemoryPerThread = kMaxBatchSize * 5 / 2;

  /// Reads `share` of `source`. Progress goes to `monitor` under `stage`, unless that is empty.
  Buckets(const RecordSource& source, const Cut& cut, Scratch& scratch, Workers& workers,
          Monitor& monitor, std::string_view stage, Share share = {});

  /// The records of all buckets.
  [[nodiscard]] std::uint64_t total() const;
  [[nodiscard]] std::uint64_t count(std::size_t bucket) const override {
    return buckets_[bucket].count;
  }
  [[nodiscard]] Reader reader(std::size_t bucket) const override;
  void release(std::size_t bucket) override;

 private:
  class Sorter;

  /// Records of one bucket that lie together.
  struct Fragment {
    std::uint64_t place;  ///< an offset in the scratch memory or in the bucket's file
    std::uint32_t task;
    std::uint32_t count : 31;
    std::uint32_t on_disk : 1;
  };
  struct Bucket {
    std::vector<Fragment> fragments;
    std::uint64_t count = 0;
  };
  /// The file that a run of buckets shares.
  struct Spill {
    std::optional<File> file;
    std::uint64_t size = 0;
    std::atomic<std::size_t> released = 0;
  };

  void keep(std::uint32_t task, std::span<const std::size_t> starts, const std::byte* sorted,
            bool in_scratch_memory);
  void read(std::size_t bucket, const Fragment& fragment, std::size_t skip,
            std::span<std::byte> into) const;

  const Schema& schema_;
  Scratch& scratch_;
  std::vector<Bucket> buckets_;
  std::size_t buckets_per_spill_;
  std::deque<Spill> spills_;
  std::mutex mutex_;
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
