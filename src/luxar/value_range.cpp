#include "luxar/value_range.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace lodestream::luxar {
namespace {

using Sample = Channel::Part;

// The starts of chunks from all over `arrays`, or of all their chunks if those are few.
std::vector<Sample> samples_of(std::span<const Channel* const> arrays) {
  constexpr std::uint64_t kMostChunks = 64;
  constexpr std::uint64_t kMostRows = 1 << 18;
  const auto chunks_of = [](const Channel* array) {
    return (array->rows() + array->chunk_rows() - 1) / array->chunk_rows();
  };
  std::uint64_t total = 0;
  for (const Channel* array : arrays) total += chunks_of(array);
  std::vector<Sample> samples;
  std::uint64_t chunk = 0;
  for (const Channel* array : arrays) {
    for (; chunk < chunks_of(array); chunk += (total + kMostChunks - 1) / kMostChunks) {
      const std::uint64_t first = chunk * array->chunk_rows();
      const std::uint64_t count = std::min({array->rows() - first, array->chunk_rows(), kMostRows});
      samples.push_back({array, {first, first + count}});
    }
    chunk -= chunks_of(array);
  }
  return samples;
}

}  // namespace

Range range_of(const Store& store, Channel Geometry::* array) {
  Range all{std::numeric_limits<double>::infinity(), -std::numeric_limits<double>::infinity()};
  const auto include = [&](double value) {
    if (std::isfinite(value)) all = {std::min(all[0], value), std::max(all[1], value)};
  };
  std::vector<const Channel*> unknown;
  for (const Node& node : store.nodes) {
    for (const Geometry& geometry : node.leaf.increments) {
      const Channel& own = geometry.*array;
      if (!own) continue;
      if (const std::optional stated = own.range()) {
        std::ranges::for_each(*stated, include);
      } else {
        unknown.push_back(&own);
      }
    }
  }

  const std::vector<Sample> samples = samples_of(unknown);
  Channel::prefetch(*store.storage, samples);
  std::vector<float> values;
  for (const Sample& sample : samples) {
    values.resize(sample.rows.size() * sample.channel->columns());
    sample.channel->read(sample.rows, values);
    std::ranges::for_each(values, include);
  }
  return all[0] < all[1] ? all : Range{0, 1};
}

}  // namespace lodestream::luxar
