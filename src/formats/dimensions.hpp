#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <numeric>
#include <span>
#include <string>
#include <vector>

#include "formats/input.hpp"

namespace lodestream::formats {

/// A count for each part of a source, so that a part which is read twice counts once.
class PartCounts {
 public:
  explicit PartCounts(std::size_t parts) : counts_(parts) {}

  void set(std::size_t part, std::uint64_t count) { counts_[part] = count; }
  [[nodiscard]] std::uint64_t total() const {
    return std::accumulate(counts_.begin(), counts_.end(), std::uint64_t{0});
  }

 private:
  std::vector<std::atomic<std::uint64_t>> counts_;
};

/// Clears `usable[i]` for each of the records at `records` whose position or dimensions are not
/// finite. Returns whether it found any.
bool mark_unusable(const Schema& schema, const std::byte* records, std::span<std::uint8_t> usable);

/// Moves the usable records to the front, and returns how many they are.
std::size_t keep_usable(std::size_t record_size, std::byte* records,
                        std::span<const std::uint8_t> usable);

/// `input` with more of its fields for dimensions, and without the records in which one of those
/// is not finite.
[[nodiscard]] std::unique_ptr<Input> with_dimensions(std::unique_ptr<Input> input,
                                                     std::span<const std::string> names);

}  // namespace lodestream::formats
