#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <filesystem>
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

/// The records of a source, sorted into the buckets of a `Cut`. Within a bucket they keep their
/// order, however many threads did the sorting.
class Buckets {
 public:
  /// The most bytes that a thread sorts at once. It needs up to two and a half times as many.
  static constexpr std::size_t kMaxBatchSize = 16 << 20;

  /// Reads all of `source`. Progress goes to `monitor` under `stage`, unless that is empty.
  Buckets(const RecordSource& source, const Cut& cut, Scratch& scratch, Workers& workers,
          Monitor& monitor, std::string_view stage);

  [[nodiscard]] std::uint64_t count(std::size_t bucket) const { return buckets_[bucket].count; }

  /// Copies all records of `bucket` to `into`. Thread-safe.
  void read(std::size_t bucket, std::byte* into) const;
  /// A bucket too large for `read`, as a source of its own. It must not outlive this object.
  [[nodiscard]] std::unique_ptr<RecordSource> as_source(std::size_t bucket) const;
  /// Says that `bucket` will not be read again, so that its disk space can go. Thread-safe.
  void release(std::size_t bucket);

 private:
  class Sorter;
  class BucketSource;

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

}  // namespace lodestream::tiler
