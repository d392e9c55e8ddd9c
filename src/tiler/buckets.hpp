#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <deque>
#include <functional>
#include <mutex>
#include <optional>
#include <set>
#include <span>
#include <vector>

#include "base/workers.hpp"
#include "lodestream/monitor.hpp"
#include "tiler/cut.hpp"
#include "tiler/scratch.hpp"
#include "tiler/sorted_records.hpp"

namespace lodestream::tiler {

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

/// Buckets that are too many for the memory take turns with it, in waves of neighbours.
struct Waves {
  std::size_t buckets = Cut::kNone;  ///< in each
  /// Whether records may wait for their wave in the source, rather than in files. Those do that
  /// have their neighbours beside them, so that little of the source is read for each wave.
  bool may_read_again = false;
};

/// Sorts records, and keeps them in a `Scratch`, whose memory it takes and gives back like a stack.
class Buckets final : public SortedRecords {
 public:
  /// The most bytes that a thread sorts at once, and what it needs for that.
  static constexpr std::size_t kMaxBatchSize = 16 << 20;
  static constexpr std::size_t kMemoryPerThread = kMaxBatchSize * 5 / 2;

  /// Reads `share` of `source`, after which the buckets of the first wave can be used. Progress
  /// goes to `monitor` under `stage`, unless that is empty. The arguments must outlive this.
  Buckets(const RecordSource& source, const Cut& cut, Scratch& scratch, Workers& workers,
          Monitor& monitor, std::string_view stage, Share share = {}, Waves waves = {});
  ~Buckets() override { scratch_.rewind(mark_); }

  /// The buckets that can be used are those from `first()` up to `end()`.
  [[nodiscard]] std::size_t first() const { return first_; }
  [[nodiscard]] std::size_t end() const { return end_; }
  /// Moves on to the buckets after them, for good. False if there are none.
  bool next_wave();

  /// The records of all buckets.
  [[nodiscard]] std::uint64_t total() const { return total_; }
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

  void sort(std::span<const std::uint32_t> tasks, const std::function<void(std::size_t)>& sorted);
  [[nodiscard]] std::vector<std::size_t> waves_met(std::span<const std::size_t> starts) const;
  [[nodiscard]] bool may_leave(std::span<const std::size_t> starts) const;
  void leave(std::uint32_t task, std::span<const std::size_t> starts);
  void keep(std::uint32_t task, std::span<const std::size_t> starts, std::size_t first,
            std::size_t end, const std::byte* sorted, bool in_scratch_memory);
  void read(std::size_t bucket, const Fragment& fragment, std::size_t skip,
            std::span<std::byte> into) const;

  const RecordSource& source_;
  const Schema& schema_;
  const Cut& cut_;
  Scratch& scratch_;
  Workers& workers_;
  Monitor& monitor_;
  std::size_t mark_;
  Runs runs_;
  Waves waves_;
  std::size_t first_ = 0;
  std::size_t end_;
  /// For each wave, the tasks that have left records of it in the source.
  std::vector<std::set<std::uint32_t>> left_;
  std::atomic<std::uint64_t> total_ = 0;
  std::vector<Bucket> buckets_;
  std::size_t buckets_per_spill_;
  std::deque<Spill> spills_;
  std::mutex mutex_;
};

}  // namespace lodestream::tiler
