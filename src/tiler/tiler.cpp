#include "tiler/tiler.hpp"

#include <bit>
#include <memory>
#include <utility>

#include "base/fail.hpp"
#include "base/workers.hpp"
#include "tiler/bucket_tiler.hpp"
#include "tiler/buckets.hpp"
#include "tiler/cut.hpp"
#include "tiler/meeting.hpp"

namespace lodestream::tiler {
namespace {

constexpr std::size_t kNodeBytes = 5 << 19;
// Buckets are aimed well under their limit, since a sample only estimates them.
constexpr std::size_t kBucketNodes = 6;
constexpr double kMaxBucketsInAPass = 1024;

// Elements other than points cost more to draw and to coarsen, so their nodes are smaller.
std::uint32_t capacity_for(const Schema& schema) {
  const std::size_t most = store::kMaxCapacity / (schema.kind == ElementKind::points ? 1 : 2);
  return static_cast<std::uint32_t>(
      std::bit_floor(std::min(kNodeBytes / schema.record_size, most)));
}

// A bucket's records and keys, the forests that wait on its stack, and the planes of one node.
std::uint64_t memory_per_worker(const store::LayerManifest& layer) {
  const Schema& schema = layer.schema;
  const std::size_t per_point = BucketTiler::kMaxBucketNodes * (schema.record_size + sizeof(Key)) +
                                (ForestStack::kMaxForestNodes + 2) *
                                    (schema.record_size + 2 + layer.weight_count() * sizeof(float));
  constexpr std::size_t kToSimplify = 1024;  // for each triangle of the parent
  const std::size_t more = schema.kind == ElementKind::mesh ? kToSimplify : 0;
  return std::max((per_point + more) * layer.capacity, Buckets::kMaxBatchSize * 5 / 2);
}

// The number of buckets to aim at in this pass. More points than one pass can sort into buckets of
// the right size are spread evenly over several.
double buckets_wanted(std::uint64_t count, std::size_t capacity) {
  const double needed = static_cast<double>(count) / static_cast<double>(kBucketNodes * capacity);
  if (needed <= kMaxBucketsInAPass) return std::max(needed, 1.0);
  return std::pow(needed, 1 / std::ceil(std::log(needed) / std::log(kMaxBucketsInAPass)));
}

std::vector<std::byte> sample_of(const RecordSource& source, std::size_t capacity) {
  const auto for_buckets = static_cast<std::size_t>(32 * buckets_wanted(source.count(), capacity));
  // Telling steps from a continuum takes more, and so does a slice's share of the buckets.
  const std::size_t least = source.schema().dimensions.empty() ? 4096 : 49152;
  return source.sample(std::max(least, for_buckets));
}

class Tiler {
 public:
  Tiler(LayerBuild& layer, const zarr::Destination& destination, const Settings& settings,
        Monitor& monitor)
      : layer_(layer),
        monitor_(monitor),
        worker_memory_(memory_per_worker(layer.writer.manifest())),
        workers_(static_cast<unsigned>(std::clamp<std::uint64_t>(
            settings.memory / worker_memory_, 1,
            settings.threads != 0 ? settings.threads : available_threads()))),
        scratch_(scratch_memory(settings.memory), settings.scratch, destination.shown_as),
        tilers_(workers_.count()) {}

  // Finishes the slices of `source`. If it is only part of one, leaves its forest with worker 0.
  void tile(const RecordSource& source, std::vector<std::byte> sample, Cut::Scope scope) {
    const Cut cut(layer_, std::exchange(sample, {}),
                  1 / buckets_wanted(source.count(), layer_.capacity()), scope);
    for (auto& tiler : tilers_) tiler.reset();  // sorting and tiling take turns with the memory
    const bool is_input = count_ == 0;
    Buckets buckets(source, cut, scratch_, workers_, monitor_, is_input ? "Reading" : "");
    if (is_input) {
      for (std::size_t i = 0; i < cut.bucket_count(); ++i) count_ += buckets.count(i);
      layer_.learn(source, count_);
    }

    Meeting meeting(cut, scratch_);
    const auto holds_slices = [&](std::size_t bucket) {
      return cut.parts()[cut.part_of(bucket)].scope == Cut::Scope::slices;
    };
    std::vector<std::size_t> small;
    for (std::size_t bucket = 0; bucket < cut.bucket_count(); ++bucket) {
      if (buckets.count(bucket) <= BucketTiler::kMaxBucketNodes * layer_.capacity()) {
        small.push_back(bucket);
        continue;
      }
      const auto part = buckets.as_source(bucket);
      tile(*part, sample_of(*part, layer_.capacity()),
           holds_slices(bucket) ? Cut::Scope::slices : Cut::Scope::part_of_slice);
      buckets.release(bucket);
      if (!holds_slices(bucket)) meeting.arrive(bucket, false, tiler(0).forests());
    }
    workers_.for_each(small.size(), [&](std::size_t index, unsigned worker) {
      monitor_.throw_if_cancelled();
      const std::size_t bucket = small[index];
      const std::uint64_t points = buckets.count(bucket);
      BucketTiler& own = tiler(worker);
      buckets.read(bucket, own.records());
      buckets.release(bucket);
      layer_.renumber_labels(own.records(), points);
      if (holds_slices(bucket)) {
        own.tile_slices(points);
      } else {
        if (points > 0) own.tile(points);
        meeting.arrive(bucket, points == 0, own.forests());
      }
      if (points > 0) monitor_.progress("Building", tiled_ += points, count_);
    });
    if (scope == Cut::Scope::part_of_slice) meeting.collect(tiler(0).forests());
  }

 private:
  [[nodiscard]] std::size_t scratch_memory(std::uint64_t memory) const {
    const std::uint64_t left = memory - std::min(memory, workers_.count() * worker_memory_);
    return std::min(left, layer_.writer.manifest().count * layer_.schema().record_size);
  }

  BucketTiler& tiler(unsigned worker) {
    if (!tilers_[worker]) tilers_[worker] = std::make_unique<BucketTiler>(layer_);
    return *tilers_[worker];
  }

  LayerBuild& layer_;
  Monitor& monitor_;
  std::uint64_t worker_memory_;
  Workers workers_;
  Scratch scratch_;
  std::vector<std::unique_ptr<BucketTiler>> tilers_;
  std::uint64_t count_ = 0;
  std::atomic<std::uint64_t> tiled_ = 0;
};

}  // namespace

store::LayerManifest build_layer(const RecordSource& source, const zarr::Destination& destination,
                                 const Settings& settings, Monitor& monitor) {
  store::LayerManifest layer;
  layer.schema = source.schema();
  layer.schema.stretch *= settings.scale;
  layer.count = source.count();
  layer.capacity =
      settings.node_capacity != 0 ? settings.node_capacity : capacity_for(layer.schema);
  std::vector<std::byte> sample = sample_of(source, layer.capacity);
  if (sample.empty() && layer.schema.kind == ElementKind::points) {
    fail("{}: no row has finite coordinates; check --columns", settings.name);
  }
  if (sample.empty()) fail("{}: none of its elements is usable; is it damaged?", settings.name);
  layer.dimensions = judge_dimensions(layer.schema, sample, settings.kinds);
  layer.slice_count = static_cast<std::uint32_t>(count_slices(layer, sample));
  if (settings.node_capacity == 0) {  // a slot takes time to fill up however few its points
    const std::uint64_t ample = std::max<std::uint64_t>(4 * layer.count / layer.slice_count, 4096);
    layer.capacity =
        static_cast<std::uint32_t>(std::min<std::uint64_t>(layer.capacity, std::bit_ceil(ample)));
  }
  const Lattice lattice = Lattice::around(positions_of(layer.schema, sample), layer.schema);
  layer.spacing_unit = lattice.unit;

  LayerBuild build(destination, std::move(layer), lattice, settings.name);
  Tiler(build, destination, settings, monitor)
      .tile(source, std::move(sample),
            build.slicing.empty() ? Cut::Scope::whole_slice : Cut::Scope::slices);
  return build.finish(source);
}

}  // namespace lodestream::tiler
