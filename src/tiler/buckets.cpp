#include "tiler/buckets.hpp"

#include <numeric>
#include <utility>

namespace lodestream::tiler {
namespace {

constexpr std::size_t kMaxSpillFiles = 64;
// Input in no spatial order gives each bucket this many records of a batch, if a batch can hold so
// many. Fewer would make reading a bucket back slow.
constexpr std::size_t kRecordsPerFragment = 512;
constexpr std::size_t kFewBuckets = 32;
// Reading records so many times costs about as much as writing them and reading them back.
constexpr std::size_t kMostReadings = 3;
constexpr std::size_t kPieceSize = 2 << 20;
constexpr std::size_t kRun = Positions::kCapacity;

std::size_t divide_up(std::size_t a, std::size_t b) {
  return (a + b - 1) / b;
}

}  // namespace

// One thread's share of the sorting.
class Buckets::Sorter {
 public:
  explicit Sorter(Buckets& buckets)
      : buckets_(buckets),
        size_(buckets.schema_.record_size),
        piece_(kPieceSize),
        batch_(kMaxBatchSize),
        sorted_(kMaxBatchSize),
        assigned_(kMaxBatchSize / size_ * sizeof(std::uint32_t)) {}

  // Sorts the records of a run of parts, in batches, and reports the size of each.
  void sort(std::uint32_t task, const std::function<void(std::size_t)>& sorted) {
    const Runs& runs = buckets_.runs_;
    const std::size_t batch_size = runs.batch_records * size_;
    std::uint64_t ordinal = std::uint64_t{task} << 32;
    bool leaving = true;
    const auto flush = [&](std::span<const std::byte> records) {
      assign(ordinal, records);
      // All of a task's records wait in the same place, which keeps them in order.
      if (buckets_.first_ == 0 && ordinal == std::uint64_t{task} << 32)
        leaving = buckets_.may_leave(starts_);
      hand_over(task, records, leaving);
      ordinal += records.size() / size_;
      sorted(records.size() / size_);
    };
    std::size_t filled = 0;
    for (std::size_t part = runs.first_part_of(task); part < runs.first_part_of(task + 1); ++part) {
      buckets_.source_.read(part, piece_.bytes(), [&](std::span<const std::byte> piece) {
        if (filled == 0 && piece.size() >= batch_size) return flush(piece);
        std::memcpy(batch_.data() + filled, piece.data(), piece.size());
        filled += piece.size();
        if (filled >= batch_size) flush(batch_.bytes().first(std::exchange(filled, 0)));
      });
    }
    if (filled > 0) flush(batch_.bytes().first(filled));
  }

 private:
  // Finds the bucket of each record, and where each bucket starts once they are sorted.
  void assign(std::uint64_t ordinal, std::span<const std::byte> records) {
    auto* assigned = assigned_.as<std::uint32_t>();
    starts_.assign(buckets_.buckets_.size() + 1, 0);
    whole_runs_.clear();
    for_each_run(buckets_.schema_, records, [&](const Positions& positions, std::size_t first) {
      const bool whole = buckets_.cut_.assign(positions, &records[first * size_], ordinal + first,
                                              assigned + first);
      whole_runs_.push_back(whole);
      if (whole) {
        starts_[assigned[first] + 1] += positions.count;
      } else {
        for (std::size_t i = 0; i < positions.count; ++i) ++starts_[assigned[first + i] + 1];
      }
    });
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  }

  // The wave's records go to memory if there is room. The others go to files, unless `leaving`.
  void hand_over(std::uint32_t task, std::span<const std::byte> records, bool leaving) {
    const std::size_t first = buckets_.first_;
    const std::size_t end = buckets_.end_;
    const auto place_of = [&](std::size_t bucket) {
      return sorted_.data() + starts_[bucket] * size_;
    };
    std::byte* memory = buckets_.scratch_.take_memory((starts_[end] - starts_[first]) * size_);
    std::byte* wave = memory != nullptr ? memory : place_of(first);
    next_.resize(starts_.size() - 1);
    for (std::size_t bucket = 0; bucket < next_.size(); ++bucket) {
      const bool in_wave = bucket >= first && bucket < end;
      next_[bucket] =
          in_wave ? wave + (starts_[bucket] - starts_[first]) * size_ : place_of(bucket);
    }
    if (!leaving || starts_[end] > starts_[first]) move_to_buckets(records);
    buckets_.keep(task, starts_, first, end, wave, memory != nullptr);
    if (!leaving) {
      buckets_.keep(task, starts_, end, next_.size(), place_of(end), false);
    } else if (first == 0) {
      buckets_.leave(task, starts_);
    }
  }

  // A run moves whole if all of it goes to one bucket.
  void move_to_buckets(std::span<const std::byte> records) {
    const std::size_t count = records.size() / size_;
    const auto move = [assigned = assigned_.as<std::uint32_t>(), next = next_.data(),
                       from = records.data(), size = size_](std::size_t first, std::size_t number) {
      std::byte*& to = next[assigned[first]];
      std::memcpy(std::exchange(to, to + number * size), from + first * size, number * size);
    };
    for (std::size_t first = 0; first < count; first += kRun) {
      const std::size_t number = std::min(kRun, count - first);
      if (whole_runs_[first / kRun]) {
        move(first, number);
      } else {
        for (std::size_t i = 0; i < number; ++i) move(first + i, 1);
      }
    }
  }

  Buckets& buckets_;
  std::size_t size_;
  Pages piece_;
  Pages batch_;
  Pages sorted_;
  Pages assigned_;
  std::vector<bool> whole_runs_;
  std::vector<std::size_t> starts_;
  std::vector<std::byte*> next_;
};

Runs::Runs(const Cut& cut, std::size_t record_size, std::uint64_t records, std::size_t parts,
           Share share)
    : part_count(parts),
      batch_records(std::min(std::max(cut.filled_buckets(), kFewBuckets) * kRecordsPerFragment,
                             (Buckets::kMaxBatchSize - kPieceSize) / record_size)),
      parts_per_run(divide_up(batch_records, divide_up(records, parts))),
      first(divide_up(parts, parts_per_run) * share.index / share.count),
      end(divide_up(parts, parts_per_run) * (share.index + 1) / share.count) {}

Buckets::Buckets(const RecordSource& source, const Cut& cut, Scratch& scratch, Workers& workers,
                 Monitor& monitor, std::string_view stage, Share share, Waves waves)
    : source_(source),
      schema_(source.schema()),
      cut_(cut),
      scratch_(scratch),
      workers_(workers),
      monitor_(monitor),
      mark_(scratch.mark()),
      runs_(cut, schema_.record_size, source.count(), source.part_count(), share),
      waves_(waves),
      end_(std::min(waves.buckets, cut.bucket_count())),
      left_(divide_up(cut.bucket_count(), waves.buckets)),
      buckets_(cut.bucket_count()),
      buckets_per_spill_(divide_up(buckets_.size(), kMaxSpillFiles)),
      spills_(divide_up(buckets_.size(), buckets_per_spill_)) {
  std::vector<std::uint32_t> tasks(runs_.end - runs_.first);
  std::iota(tasks.begin(), tasks.end(), runs_.first);
  sort(tasks, [&](std::size_t count) {
    const std::uint64_t done = total_ += count;
    if (!stage.empty()) monitor.progress(stage, std::min(done, source.count() - 1), source.count());
  });
  if (!stage.empty()) monitor.progress(stage, source.count(), source.count());
}

bool Buckets::next_wave() {
  if (end_ == buckets_.size()) return false;
  scratch_.rewind(mark_);
  first_ = end_;
  const std::set<std::uint32_t>& tasks = left_[first_ / waves_.buckets];
  do {  // waves that lie all in files need no turn of their own
    end_ = std::min(end_ + waves_.buckets, buckets_.size());
  } while (end_ < buckets_.size() && left_[end_ / waves_.buckets].empty());
  sort(std::vector(tasks.begin(), tasks.end()), [](std::size_t) {});
  return true;
}

void Buckets::sort(std::span<const std::uint32_t> tasks,
                   const std::function<void(std::size_t)>& sorted) {
  std::vector<std::optional<Sorter>> sorters(workers_.count());
  workers_.for_each(tasks.size(), [&](std::size_t index, unsigned worker) {
    std::optional<Sorter>& sorter = sorters[worker];
    if (!sorter) sorter.emplace(*this);
    sorter->sort(tasks[index], [&](std::size_t count) {
      monitor_.throw_if_cancelled();
      sorted(count);
    });
  });
  for (Bucket& bucket : std::span(buckets_).subspan(first_, end_ - first_)) {
    std::ranges::stable_sort(bucket.fragments, {}, &Fragment::task);
  }
}

// Here and below, a sorted batch has the records of bucket `b` from `starts[b]` on.
std::vector<std::size_t> Buckets::waves_met(std::span<const std::size_t> starts) const {
  std::vector<std::size_t> met;
  for (std::size_t wave = 0; wave < left_.size(); ++wave) {
    const std::size_t first = wave * waves_.buckets;
    if (starts[first] < starts[std::min(first + waves_.buckets, buckets_.size())])
      met.push_back(wave);
  }
  return met;
}

bool Buckets::may_leave(std::span<const std::size_t> starts) const {
  return waves_.may_read_again &&
         waves_met(starts).size() <= std::min(kMostReadings, left_.size() - 1);
}

void Buckets::leave(std::uint32_t task, std::span<const std::size_t> starts) {
  const std::scoped_lock lock(mutex_);
  for (const std::size_t wave : waves_met(starts)) left_[wave].insert(task);
}

// `sorted` holds the records of the buckets from `first` up to `end`.
void Buckets::keep(std::uint32_t task, std::span<const std::size_t> starts, std::size_t first,
                   std::size_t end, const std::byte* sorted, bool in_scratch_memory) {
  const std::size_t size = schema_.record_size;
  for (std::size_t from = first, to = 0; from < end; from = to) {
    to = std::min(end, (from / buckets_per_spill_ + 1) * buckets_per_spill_);
    const std::span records(sorted + (starts[from] - starts[first]) * size,
                            (starts[to] - starts[from]) * size);
    if (records.empty()) continue;

    Spill& spill = spills_[from / buckets_per_spill_];
    std::unique_lock lock(mutex_);
    const std::uint64_t place =
        in_scratch_memory ? static_cast<std::uint64_t>(records.data() - scratch_.memory().data())
                          : std::exchange(spill.size, spill.size + records.size());
    for (std::size_t bucket = from; bucket < to; ++bucket) {
      const std::size_t count = starts[bucket + 1] - starts[bucket];
      if (count == 0) continue;
      buckets_[bucket].count += count;
      buckets_[bucket].fragments.push_back({place + (starts[bucket] - starts[from]) * size, task,
                                            static_cast<std::uint32_t>(count),
                                            in_scratch_memory ? 0U : 1U});
    }
    if (in_scratch_memory) continue;
    const File& file = spill.file ? *spill.file : spill.file.emplace(scratch_.new_file());
    lock.unlock();
    file.write(place, records);
  }
}

void Buckets::read(std::size_t bucket, const Fragment& fragment, std::size_t skip,
                   std::span<std::byte> into) const {
  const std::uint64_t place = fragment.place + skip * schema_.record_size;
  const std::optional<File>& file = spills_[bucket / buckets_per_spill_].file;
  if (fragment.on_disk != 0 && file) {
    file->read(place, into);
  } else {
    std::memcpy(into.data(), &scratch_.memory()[place], into.size());
  }
}

SortedRecords::Reader Buckets::reader(std::size_t bucket) const {
  std::vector<std::uint64_t> ends;
  for (std::uint64_t end = 0; const Fragment& fragment : buckets_[bucket].fragments) {
    ends.push_back(end += fragment.count);
  }
  return [this, bucket, ends = std::move(ends)](std::uint64_t first, std::span<std::byte> into) {
    read_stretches(ends, schema_.record_size, first, into,
                   [&](std::size_t fragment, std::uint64_t skip, std::span<std::byte> bytes) {
                     read(bucket, buckets_[bucket].fragments[fragment], skip, bytes);
                   });
  };
}

void Buckets::release(std::size_t bucket) {
  Spill& spill = spills_[bucket / buckets_per_spill_];
  if (++spill.released == buckets_per_spill_) spill.file.reset();
}

}  // namespace lodestream::tiler
