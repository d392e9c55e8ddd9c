#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>
#include <vector>

#include "zarr/array_layout.hpp"
#include "zarr/storage.hpp"

namespace lodestream::zarr::plain {

/// The indexes of the shards that the arrays of one storage have read, up to 64 MiB of them.
/// Calls may run together.
class ShardIndexes {
 public:
  using Index = std::shared_ptr<const std::vector<ChunkRange>>;

  /// Null unless it is at hand.
  [[nodiscard]] Index find(const std::string& key) const;
  /// The index at `extent`, which ends in a CRC32C if it is `sealed`. Null if the shard is absent.
  /// @throws Error for a wrong checksum or a failed read.
  [[nodiscard]] Index read(const Storage& storage, const Extent& extent, bool sealed);

 private:
  mutable std::mutex mutex_;
  std::unordered_map<std::string, Index> kept_;
  std::uint64_t bytes_ = 0;
};

}  // namespace lodestream::zarr::plain
