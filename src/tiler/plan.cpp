#include "tiler/plan.hpp"

#include <bit>

#include "base/fail.hpp"
#include "scene/line_record.hpp"
#include "tiler/dimensions.hpp"

namespace lodestream::tiler {
namespace {

constexpr std::size_t kNodeBytes = 5 << 19;
// Buckets are aimed well under their limit, since a sample only estimates them.
constexpr std::size_t kBucketNodes = 6;
constexpr double kMaxBucketsInAPass = 1024;

// A skeleton's radii are in the unit of its coordinates. A table's may be in any.
void scale_radii(Schema& schema, double factor) {
  if (schema.kind != ElementKind::lines || schema.find(field_names::kTrack) != nullptr) return;
  const std::string at_end = field_names::at_end(field_names::kRadius);
  for (Field& field : schema.fields) {
    if (field.name == field_names::kRadius || field.name == at_end) field.scale *= factor;
  }
}

// Elements other than points cost more to draw and to coarsen, so their nodes are smaller.
std::uint32_t capacity_for(const Schema& schema) {
  const std::size_t most = store::kMaxCapacity / (schema.kind == ElementKind::points ? 1 : 2);
  return static_cast<std::uint32_t>(
      std::bit_floor(std::min(kNodeBytes / schema.record_size, most)));
}

// The number of buckets to aim at in this pass. More points than one pass can sort into buckets of
// the right size are spread evenly over several.
double buckets_wanted(std::uint64_t count, std::size_t capacity) {
  const double needed = static_cast<double>(count) / static_cast<double>(kBucketNodes * capacity);
  if (needed <= kMaxBucketsInAPass) return std::max(needed, 1.0);
  return std::pow(needed, 1 / std::ceil(std::log(needed) / std::log(kMaxBucketsInAPass)));
}

}  // namespace

double bucket_share(std::uint64_t count, std::size_t capacity) {
  return 1 / buckets_wanted(count, capacity);
}

std::vector<std::byte> sample_of(const RecordSource& source, std::size_t capacity) {
  const auto for_buckets = static_cast<std::size_t>(32 * buckets_wanted(source.count(), capacity));
  // Telling steps from a continuum takes more, and so does a slice's share of the buckets.
  const std::size_t least = source.schema().dimensions.empty() ? 4096 : 49152;
  return source.sample(std::max(least, for_buckets));
}

Plan Plan::of(const RecordSource& source, const Settings& settings) {
  store::LayerManifest layer;
  layer.schema = source.schema();
  layer.schema.stretch *= settings.scale;
  scale_radii(layer.schema, settings.scale.x);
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

  // A segment lies between two times, so time cannot slice tracks as it does points.
  const bool timed = track_time(layer.schema) != nullptr;
  const bool steps = timed && layer.dimensions[0].kind == DimensionKind::discrete;
  if (timed) layer.dimensions[0].kind = DimensionKind::continuous;
  return {std::move(layer), lattice, steps, std::move(sample)};
}

Findings Findings::of(const RecordSource& source, std::uint64_t count) {
  Findings found{count, source.dropped(), source.color_depths(), {}};
  for (const Field& field : source.schema().fields) {
    if (field.categorical) found.labels[field.name] = source.labels(field);
  }
  return found;
}

}  // namespace lodestream::tiler
