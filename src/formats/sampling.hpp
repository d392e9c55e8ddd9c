#pragma once

#include <algorithm>
#include <cstdint>

#include "formats/bytes.hpp"
#include "scene/record_source.hpp"

namespace lodestream::formats {

/// `total * part / whole`, rounded down and without overflow. The differences between the shares
/// of rising parts add up to exactly `total`.
[[nodiscard]] inline std::uint64_t share(std::uint64_t total, std::uint64_t part,
                                         std::uint64_t whole) {
  return static_cast<std::uint64_t>(static_cast<__uint128_t>(total) * part / whole);
}

/// Calls `take(first, length)` for `runs` runs, in rising order, that hold `wanted` of `count`
/// items between them. Each starts anywhere in its stretch, so as not to beat with scan lines.
/// @pre `runs <= wanted <= count`
template <class Take>
void spread_runs(std::uint64_t count, std::uint64_t wanted, std::uint64_t runs, const Take& take) {
  for (std::uint64_t run = 0; run < runs; ++run) {
    const std::uint64_t first = share(wanted, run, runs);
    const std::uint64_t length = share(wanted, run + 1, runs) - first;
    const std::uint64_t from = share(count, first, wanted);
    const std::uint64_t slack = share(count, first + length, wanted) - from - length;
    take(from + share(slack, (run * 40'503) % 65'536, 65'536), length);
  }
}

/// The rows in a part of a table whose rows can all be reached at once, in a file or in memory.
/// With `sample_rows`, this makes the same rows give the same store wherever they lie.
inline constexpr std::uint64_t kRowsInAPart = 1 << 16;

/// Calls `take(first, length)` for short runs that hold `wanted` of the `count` rows of such a
/// table.
template <class Take>
void sample_rows(std::uint64_t count, std::uint64_t wanted, const Take& take) {
  constexpr std::uint64_t kRunRows = 16;
  const std::uint64_t total = std::clamp<std::uint64_t>(wanted, 1, count);
  spread_runs(count, total, std::min((total + kRunRows - 1) / kRunRows, 256 + (count / 8192)),
              take);
}

/// Up to `wanted` records of the first part that has any: the sample of last resort.
[[nodiscard]] inline Bytes first_records(const RecordSource& source, std::size_t wanted) {
  const std::size_t size = std::max<std::size_t>(wanted, 1) * source.schema().record_size;
  Bytes scratch(1024 * source.schema().record_size);
  Bytes found;
  for (std::size_t part = 0; part < source.part_count() && found.empty(); ++part) {
    source.read(part, scratch, [&](std::span<const std::byte> records) {
      append(found, records.first(std::min(records.size(), size - found.size())));
    });
  }
  return found;
}

}  // namespace lodestream::formats
