#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "tiler/lattice.hpp"
#include "tiler/tiler.hpp"

namespace lodestream::tiler {

/// All that is settled before the input is read, from a sample of it.
struct Plan {
  /// The schema, dimensions, capacity and spacing unit, and estimates of the count and the slices.
  store::LayerManifest layer;
  Lattice lattice{};
  /// Whether the time of tracks was judged discrete. It makes no slices all the same.
  bool tracks_have_steps = false;
  std::vector<std::byte> sample;

  [[nodiscard]] static Plan of(const RecordSource& source, const Settings& settings);
};

/// What only reading all of the input tells.
struct Findings {
  std::uint64_t count = 0;
  std::uint64_t dropped = 0;
  std::vector<std::uint8_t> color_depths;
  store::Labels labels;  ///< by the numbers that the records hold

  /// Of `source`, whose parts have given `count` records.
  [[nodiscard]] static Findings of(const RecordSource& source, std::uint64_t count);
};

/// The share of `count` records that a bucket should get, for nodes of `capacity`.
[[nodiscard]] double bucket_share(std::uint64_t count, std::size_t capacity);

/// Enough records of `source` to cut it by.
[[nodiscard]] std::vector<std::byte> sample_of(const RecordSource& source, std::size_t capacity);

}  // namespace lodestream::tiler
