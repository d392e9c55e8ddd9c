#include "tiler/tiler.hpp"

#include <bit>
#include <memory>
#include <set>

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
constexpr std::size_t kLayerSampleSize = 16384;

std::uint32_t capacity_for(const Schema& schema) {
  return static_cast<std::uint32_t>(
      std::bit_floor(std::min<std::size_t>(kNodeBytes / schema.record_size, store::kMaxCapacity)));
}

// A bucket's records and keys, the forests that wait on its stack, and the planes of one node.
std::uint64_t memory_per_worker(const Schema& schema, std::size_t capacity) {
  const std::size_t per_point = BucketTiler::kMaxBucketNodes * (schema.record_size + sizeof(Key)) +
                                (ForestStack::kMaxForestNodes + 2) * (schema.record_size + 2);
  return std::max(per_point * capacity, Buckets::kMaxBatchSize * 5 / 2);
}

// The number of buckets to aim at in this pass. More points than one pass can sort into buckets of
// the right size are spread evenly over several.
double buckets_wanted(std::uint64_t count, std::size_t capacity) {
  const double needed = static_cast<double>(count) / static_cast<double>(kBucketNodes * capacity);
  if (needed <= kMaxBucketsInAPass) return std::max(needed, 1.0);
  return std::pow(needed, 1 / std::ceil(std::log(needed) / std::log(kMaxBucketsInAPass)));
}

std::vector<glm::dvec3> sample_positions(const RecordSource& source, double buckets) {
  const auto wanted = std::max<std::size_t>(4096, static_cast<std::size_t>(32 * buckets));
  return positions_of(source.schema(), source.sample(wanted));
}

class LayerBuilder {
 public:
  LayerBuilder(Tree& tree, const zarr::Destination& destination, const Settings& settings,
               Monitor& monitor)
      : tree_(tree),
        monitor_(monitor),
        worker_memory_(memory_per_worker(tree.schema(), tree.capacity())),
        workers_(static_cast<unsigned>(std::clamp<std::uint64_t>(
            settings.memory / worker_memory_, 1,
            settings.threads != 0 ? settings.threads : available_threads()))),
        scratch_(scratch_memory(settings.memory), settings.scratch, destination.shown_as),
        tilers_(workers_.count()) {}

  store::LayerManifest build(const RecordSource& source, std::vector<glm::dvec3> sample) {
    build_forest(source, std::move(sample), true);
    const std::uint32_t root = tiler(0).forests().root();
    retire_tilers();

    std::ranges::sort(sample_);
    sample_.resize(std::min(sample_.size(), tree_.capacity()));
    std::string records;
    std::vector<std::uint8_t> spacings;
    for (const std::string& point : sample_) {
      records.append(point, 0, point.size() - 1);
      spacings.push_back(static_cast<std::uint8_t>(point.back()));
    }
    return tree_.writer.finish(root, {reinterpret_cast<const std::byte*>(records.data()), spacings},
                               source.header());
  }

 private:
  [[nodiscard]] std::uint64_t count() const { return tree_.writer.manifest().count; }

  [[nodiscard]] std::size_t scratch_memory(std::uint64_t memory) const {
    const std::uint64_t left = memory - std::min(memory, workers_.count() * worker_memory_);
    return std::min(left, count() * tree_.schema().record_size);
  }

  BucketTiler& tiler(unsigned worker) {
    if (!tilers_[worker]) {
      const std::uint64_t wanted = std::min(kLayerSampleSize, tree_.capacity() / 2);
      tilers_[worker] = std::make_unique<BucketTiler>(tree_, (count() + wanted - 1) / wanted);
    }
    return *tilers_[worker];
  }

  // Sorting and tiling take turns with the workers' memory.
  void retire_tilers() {
    for (auto& tiler : tilers_) {
      if (tiler) sample_.insert(sample_.end(), tiler->sample().begin(), tiler->sample().end());
      tiler.reset();
    }
  }

  // Leaves the forest of all of `source` on the stack of worker 0.
  void build_forest(const RecordSource& source, std::vector<glm::dvec3> sample, bool is_input) {
    const Cut cut(std::move(sample), tree_.lattice,
                  1 / buckets_wanted(source.count(), tree_.capacity()));
    retire_tilers();
    Buckets buckets(source, cut, scratch_, workers_, monitor_, is_input ? "Reading" : "");
    if (is_input) note_color_depths(source.color_depths());

    Meeting meeting(cut, scratch_);
    std::vector<std::size_t> small;
    for (std::size_t bucket = 0; bucket < cut.bucket_count(); ++bucket) {
      if (buckets.count(bucket) <= BucketTiler::kMaxBucketNodes * tree_.capacity()) {
        small.push_back(bucket);
        continue;
      }
      const auto part = buckets.as_source(bucket);
      const double wanted = buckets_wanted(part->count(), tree_.capacity());
      build_forest(*part, sample_positions(*part, wanted), false);
      buckets.release(bucket);
      meeting.arrive(bucket, false, tiler(0).forests());
    }
    workers_.for_each(small.size(), [&](std::size_t index, unsigned worker) {
      monitor_.throw_if_cancelled();
      const std::size_t bucket = small[index];
      const std::uint64_t points = buckets.count(bucket);
      BucketTiler& own = tiler(worker);
      buckets.read(bucket, own.records());
      buckets.release(bucket);
      if (points > 0) own.tile(points);
      meeting.arrive(bucket, points == 0, own.forests());
      monitor_.progress("Building", tiled_ += points, count());
    });
    meeting.collect(tiler(0).forests());
  }

  // Numbers on different scales have no mean.
  void note_color_depths(std::vector<std::uint8_t> depths) {
    tree_.blend_colors = std::set(depths.begin(), depths.end()).size() == 1;
    tree_.writer.set_color_depths(std::move(depths));
  }

  Tree& tree_;
  Monitor& monitor_;
  std::uint64_t worker_memory_;
  Workers workers_;
  Scratch scratch_;
  std::vector<std::unique_ptr<BucketTiler>> tilers_;
  std::vector<std::string> sample_;
  std::atomic<std::uint64_t> tiled_ = 0;
};

}  // namespace

store::LayerManifest build_layer(const RecordSource& source, const zarr::Destination& destination,
                                 const Settings& settings, Monitor& monitor) {
  store::LayerManifest layer;
  layer.schema = source.schema();
  layer.count = source.count();
  layer.capacity =
      settings.node_capacity != 0 ? settings.node_capacity : capacity_for(layer.schema);
  auto sample = sample_positions(source, buckets_wanted(layer.count, layer.capacity));
  const Lattice lattice = Lattice::around(sample, layer.schema);
  layer.spacing_unit = lattice.unit;

  store::LayerWriter writer(destination, std::move(layer));
  Tree tree{writer, lattice};
  return LayerBuilder(tree, destination, settings, monitor).build(source, std::move(sample));
}

}  // namespace lodestream::tiler
