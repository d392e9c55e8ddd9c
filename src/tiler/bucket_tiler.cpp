#include "tiler/bucket_tiler.hpp"

#include <hwy/contrib/sort/vqsort.h>

#include <bit>
#include <map>
#include <numeric>

namespace lodestream::tiler {
namespace {

static_assert(BucketTiler::kMaxBucketNodes * store::kMaxCapacity <= kIndexMask + 1);

// Keys whose cells differ in fewer bits than this order their points too coarsely.
constexpr int kLeastCellBits = 3 * 9;

Key cell_of(Key key) {
  return key >> kIndexBits;
}

}  // namespace

BucketTiler::BucketTiler(LayerBuild& layer)
    : layer_(layer),
      records_(kMaxBucketNodes * layer.capacity() * layer.schema().record_size + kRecordSlack),
      keys_(kMaxBucketNodes * layer.capacity() * sizeof(Key)),
      forests_(layer, kMaxBucketNodes * layer.capacity()) {}

const std::byte* BucketTiler::record_of(Key key) const {
  return records_.data() + (key & kIndexMask) * layer_.schema().record_size;
}

void BucketTiler::tile(std::size_t count) {
  const std::span<Key> keys(keys_.as<Key>(), count);
  std::iota(keys.begin(), keys.end(), Key{0});
  sort_and_split(keys);
}

void BucketTiler::tile_slices(std::size_t count) {
  // A key is first the slice's number above the point's index. Files tend to keep slices together.
  const std::span<Key> keys(keys_.as<Key>(), count);
  std::map<std::vector<double>, Key> numbers;
  std::vector<double> coordinates(layer_.slicing.size(), std::nan(""));
  Key number = 0;
  for (std::size_t i = 0; i < count; ++i) {
    if (read_slice(layer_.slicing, record_of(i), coordinates)) {
      number = numbers.try_emplace(coordinates, numbers.size()).first->second;
      layer_.require_room_for(numbers.size());
    }
    keys[i] = number << kIndexBits | i;
  }
  if (!std::ranges::is_sorted(keys)) hwy::VQSort(keys.data(), keys.size(), hwy::SortAscending());

  for (std::span<Key> rest = keys; !rest.empty();) {
    const auto end = std::ranges::upper_bound(rest, rest.front() | kIndexMask);
    const std::span<Key> slice(rest.begin(), end);
    rest = rest.subspan(slice.size());
    sort_and_split(slice);
    forests_.finish_slice();
  }
}

// Keys have few bits, so they describe a window on the lattice that just holds these points.
void BucketTiler::sort_and_split(std::span<Key> keys) {
  const Schema& schema = layer_.schema();
  const Lattice& lattice = layer_.lattice;
  const auto record = [keys, data = records_.data(), size = schema.record_size](std::size_t i) {
    return data + (keys[i] & kIndexMask) * size;
  };
  Box stored;
  for_each_run(schema, keys.size(), record,
               [&](const Positions& positions, std::size_t) { stored.add(bounds_of(positions)); });
  const Box box = stored.mapped(lattice.scale, lattice.shift);

  constexpr int kLevelsInHalfWindow = kCellBitsPerAxis - 1;
  const int half_window = box.longest_side() > 0 ? level_above(box.longest_side()) : 0;
  if (half_window <= kLevelsInHalfWindow + 1) return split(keys, 0);  // all in one place

  const Level cell_level =
      std::min<Level>(clamp_level(half_window), kTopLevel - 2) - kLevelsInHalfWindow;
  const double half = side_of(cell_level + kLevelsInHalfWindow);
  const glm::dvec3 corner = glm::floor(box.min / half) * half;
  const glm::dvec3 scale = lattice.scale / side_of(cell_level);
  const glm::dvec3 shift = (lattice.shift - corner) / side_of(cell_level);
  for_each_run(schema, keys.size(), record, [&](const Positions& positions, std::size_t first) {
    set_cells(positions, scale, shift, &keys[first]);
  });
  hwy::VQSort(keys.data(), keys.size(), hwy::SortAscending());
  // Points as close as a double can tell may fail to spread over the window.
  const bool spread = std::bit_width(cell_of(keys.front() ^ keys.back())) >= kLeastCellBits;
  split(keys, spread ? cell_level : 0);
}

// A `cell_level` of 0 means that the points are all in one place.
void BucketTiler::split(std::span<Key> keys, Level cell_level) {
  const auto bits = static_cast<int>(std::bit_width(cell_of(keys.front() ^ keys.back())));
  if (cell_level > 0 && bits < kLeastCellBits) return sort_and_split(keys);
  if (keys.size() <= layer_.capacity() && (cell_level == 0 || !hides_a_cluster(keys))) {
    return make_leaf(keys, cell_level);
  }

  std::size_t lower = keys.size() / 2;
  Level plane = 0;
  if (cell_level > 0) {
    const Key side = Key{1} << (kIndexBits + bits - 1);
    lower = static_cast<std::size_t>(
        std::ranges::partition_point(keys, [&](Key key) { return (key & side) == 0; }) -
        keys.begin());
    plane = clamp_level(cell_level + (bits - 1) / 3);
  }
  split(keys.first(lower), cell_level);
  split(keys.subspan(lower), cell_level);
  forests_.join(plane);
}

// Whether a good share of the points, though distinct, lie in one cell: the rest are then so far
// away that one node could not draw both precisely.
bool BucketTiler::hides_a_cluster(std::span<const Key> keys) const {
  const std::size_t size = 3 * size_of(layer_.schema().position().type);
  const std::size_t step = std::max<std::size_t>(1, keys.size() / 32);
  for (std::size_t i = step; i < keys.size(); i += step) {
    if (cell_of(keys[i]) == cell_of(keys[i - step]) &&
        std::memcmp(record_of(keys[i]), record_of(keys[i - step]), size) != 0) {
      return true;
    }
  }
  return false;
}

void BucketTiler::make_leaf(std::span<const Key> keys, Level cell_level) {
  const std::size_t size = layer_.schema().record_size;
  const std::size_t count = keys.size();
  const OrderedPoints leaf = forests_.above_top(count);
  const std::byte* records = records_.data();
  constexpr std::size_t kAhead = 24;
  for (std::size_t i = 0; i < count; ++i) {
    const std::byte* later = records + (keys[std::min(i + kAhead, count - 1)] & kIndexMask) * size;
    __builtin_prefetch(later);
    __builtin_prefetch(later + size);
    copy_record(leaf.records + i * size, records + (keys[i] & kIndexMask) * size, size);
  }
  if (cell_level > 0) {
    find_gaps(keys, cell_level, leaf.gaps);
  } else {
    std::fill_n(leaf.gaps, count, Level{0});
  }
  forests_.push_leaf(count);
  // A heap of points in one place should not swamp the sample.
  layer_.add_to_sample({leaf.records, {leaf.spacings, cell_level > 0 ? count : 1}});
}

}  // namespace lodestream::tiler
