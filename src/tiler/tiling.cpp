#include "tiler/tiling.hpp"

#include <utility>

namespace lodestream::tiler {
namespace {

// A bucket's records and keys, the forests that wait on its stack, and the planes of one node.
std::uint64_t memory_per_worker(const store::LayerManifest& layer) {
  const Schema& schema = layer.schema;
  const std::size_t per_point = BucketTiler::kMaxBucketNodes * (schema.record_size + sizeof(Key)) +
                                (ForestStack::kMaxForestNodes + 2) *
                                    (schema.record_size + 2 + layer.weight_count() * sizeof(float));
  constexpr std::size_t kToSimplify = 1024;  // for each triangle of the parent
  const std::size_t more = schema.kind == ElementKind::mesh ? kToSimplify : 0;
  return std::max((per_point + more) * layer.capacity, Buckets::kMemoryPerThread);
}

}  // namespace

unsigned threads_for(const Settings& settings, std::uint64_t memory) {
  return static_cast<unsigned>(std::clamp<std::uint64_t>(
      settings.memory / memory, 1, settings.threads != 0 ? settings.threads : available_threads()));
}

std::size_t scratch_memory(const Settings& settings, std::uint64_t taken,
                           const store::LayerManifest& layer) {
  const std::uint64_t left = settings.memory - std::min(settings.memory, taken);
  return std::min(left, layer.count * layer.schema.record_size);
}

Tiling::Tiling(LayerBuild& layer, const Settings& settings, const std::filesystem::path& shown_as,
               Monitor& monitor)
    : layer_(layer),
      monitor_(monitor),
      worker_memory_(memory_per_worker(layer.writer.manifest())),
      workers_(threads_for(settings, worker_memory_)),
      scratch_(scratch_memory(settings, workers_.count() * worker_memory_, layer.writer.manifest()),
               settings.scratch, shown_as),
      tilers_(workers_.count()) {}

BucketTiler& Tiling::tiler(unsigned worker) {
  if (!tilers_[worker]) tilers_[worker] = std::make_unique<BucketTiler>(layer_);
  return *tilers_[worker];
}

// As many as fit in memory, but enough to keep the threads busy. Room is left for one that is cut
// again, and as much for what the sample has misjudged.
std::size_t Tiling::buckets_in_a_wave(const Cut& cut, std::uint64_t count) const {
  constexpr std::uint64_t kMostWaves = 32;
  constexpr std::uint64_t kNodesPerThread = 48;
  const std::uint64_t room = scratch_.memory().size() / layer_.schema().record_size;
  if (count <= room) return cut.bucket_count();
  const auto spare = static_cast<std::uint64_t>(2 * bucket_share(count, layer_.capacity()) *
                                                static_cast<double>(count));
  const std::uint64_t records = std::max({room - std::min(room, spare), count / kMostWaves,
                                          workers_.count() * kNodesPerThread * layer_.capacity()});
  return std::max<std::size_t>(1, records * cut.bucket_count() / count);
}

void Tiling::build(const RecordSource& source, const Cut& cut, bool may_read_again) {
  Buckets buckets(source, cut, scratch_, workers_, monitor_, "Reading", {},
                  {buckets_in_a_wave(cut, source.count()), may_read_again});
  layer_.learn(Findings::of(source, buckets.total()));
  Meeting meeting(cut, scratch_);
  do {
    tile(buckets, buckets.first(), buckets.end(), meeting);
    drop_tilers();
  } while (buckets.next_wave());
}

// Sorting and tiling take turns with the memory.
void Tiling::drop_tilers() {
  for (auto& tiler : tilers_) tiler.reset();
}

// Finishes the slices of `source`. If it is only part of one, leaves its forest with worker 0.
void Tiling::cut_again(const RecordSource& source, Cut::Scope scope) {
  const Cut cut(layer_.writer.manifest(), layer_.lattice, sample_of(source, layer_.capacity()),
                source.count(), scope);
  drop_tilers();
  Buckets buckets(source, cut, scratch_, workers_, monitor_, "");
  Meeting meeting(cut, scratch_);
  tile(buckets, 0, cut.bucket_count(), meeting);
  if (scope == Cut::Scope::part_of_slice) meeting.collect(tiler(0).forests());
}

void Tiling::tile(SortedRecords& buckets, std::size_t first, std::size_t end, Meeting& meeting) {
  const Cut& cut = meeting.cut();
  const auto holds_slices = [&](std::size_t bucket) {
    return cut.parts()[cut.part_of(bucket)].scope == Cut::Scope::slices;
  };
  std::vector<std::size_t> small;
  for (std::size_t bucket = first; bucket < end; ++bucket) {
    if (buckets.count(bucket) <= BucketTiler::kMaxBucketNodes * layer_.capacity()) {
      small.push_back(bucket);
      continue;
    }
    cut_again(*buckets.as_source(bucket, layer_.schema()),
              holds_slices(bucket) ? Cut::Scope::slices : Cut::Scope::part_of_slice);
    buckets.release(bucket);
    if (!holds_slices(bucket)) meeting.arrive(cut.part_of(bucket), false, tiler(0).forests());
  }
  workers_.for_each(small.size(), [&](std::size_t index, unsigned worker) {
    monitor_.throw_if_cancelled();
    const std::size_t bucket = small[index];
    const std::uint64_t points = buckets.count(bucket);
    BucketTiler& own = tiler(worker);
    buckets.reader(bucket)(0, {own.records(), points * layer_.schema().record_size});
    buckets.release(bucket);
    layer_.renumber_labels(own.records(), points);
    if (holds_slices(bucket)) {
      own.tile_slices(points);
    } else {
      if (points > 0) own.tile(points);
      meeting.arrive(cut.part_of(bucket), points == 0, own.forests());
    }
    if (points > 0) monitor_.progress("Building", tiled_ += points, layer_.count());
  });
}

void Tiling::join(std::size_t count, const std::function<Meeting::Side(std::size_t)>& load,
                  Meeting& meeting) {
  workers_.for_each(count, [&](std::size_t index, unsigned worker) {
    monitor_.throw_if_cancelled();
    Meeting::Side side = load(index);
    ForestStack& stack = tiler(worker).forests();
    const bool empty = side.forest.roots.empty();
    if (!empty) {
      const std::vector<std::byte> points = std::move(side.points);
      stack.push(std::move(side.forest), [&](std::size_t offset, std::span<std::byte> into) {
        std::ranges::copy(std::span(points).subspan(offset, into.size()), into.begin());
      });
    }
    meeting.arrive(side.part, empty, stack);
  });
}

}  // namespace lodestream::tiler
