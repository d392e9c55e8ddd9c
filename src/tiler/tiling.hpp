#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <vector>

#include "base/workers.hpp"
#include "tiler/bucket_tiler.hpp"
#include "tiler/buckets.hpp"
#include "tiler/meeting.hpp"
#include "tiler/tiler.hpp"

namespace lodestream::tiler {

/// The threads and the memory with which one process turns buckets into nodes.
class Tiling {
 public:
  /// Errors in writing scratch files speak of `shown_as`.
  Tiling(LayerBuild& layer, const Settings& settings, const std::filesystem::path& shown_as,
         Monitor& monitor);

  [[nodiscard]] Scratch& scratch() { return scratch_; }

  /// Reads all of `source`, tells the layer what it has found, and writes all nodes.
  void build(const RecordSource& source, const Cut& cut, bool may_read_again);

  /// Tiles the buckets from `first` up to `end` of the cut of `meeting`. Slices that lie within
  /// them are finished, and the forests of other slices are left at `meeting`.
  void tile(SortedRecords& buckets, std::size_t first, std::size_t end, Meeting& meeting);

  /// Has `meeting` join `count` forests that were grown elsewhere, which `load` gives by index.
  void join(std::size_t count, const std::function<Meeting::Side(std::size_t)>& load,
            Meeting& meeting);

 private:
  [[nodiscard]] std::size_t buckets_in_a_wave(const Cut& cut, std::uint64_t count) const;
  void drop_tilers();
  void cut_again(const RecordSource& source, Cut::Scope scope);
  [[nodiscard]] BucketTiler& tiler(unsigned worker);

  LayerBuild& layer_;
  Monitor& monitor_;
  std::uint64_t worker_memory_;
  Workers workers_;
  Scratch scratch_;
  std::vector<std::unique_ptr<BucketTiler>> tilers_;
  std::atomic<std::uint64_t> tiled_ = 0;
};

/// As many threads as `settings` allow, if each needs `memory`.
[[nodiscard]] unsigned threads_for(const Settings& settings, std::uint64_t memory);

/// What `settings` leave for the records of `layer` once the threads have taken `taken`.
[[nodiscard]] std::size_t scratch_memory(const Settings& settings, std::uint64_t taken,
                                         const store::LayerManifest& layer);

}  // namespace lodestream::tiler
