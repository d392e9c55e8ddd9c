#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "zarr/array_layout.hpp"
#include "zarr/chunk_codec.hpp"
#include "zarr/storage.hpp"

namespace lodestream::zarr {

/// Reads the chunks that were written of an array. Calls may run together.
class ArrayReader {
 public:
  ArrayReader(std::shared_ptr<const Storage> storage, std::string path, ArrayLayout layout);

  [[nodiscard]] const ArrayLayout& layout() const { return layout_; }

  /// Fills `values` with the first scalars of `chunk`.
  /// @throws Error, naming the chunk, if it is missing or fails its checksum.
  void read(std::uint64_t chunk, std::span<std::byte> values, ChunkCodec& codec) const;

  /// Adds to `extents` what `read` needs first for `chunk`: the index of its shard, unless that is
  /// at hand. For `Storage::prefetch`.
  void plan_index(std::uint64_t chunk, std::vector<Extent>& extents) const;
  /// Adds the bytes of `chunk`, for which its index is read.
  void plan_chunk(std::uint64_t chunk, std::vector<Extent>& extents) const;
  /// Adds the index and the first chunk of an array that was written in order, reading nothing.
  void plan_start(std::vector<Extent>& extents) const;
  /// Adds what `check_metadata` reads, of the first shards at least.
  void plan_metadata(std::vector<Extent>& extents) const;

  /// Throws unless the array's own `zarr.json` describes `layout()`, and each shard has its index.
  void check_metadata() const;

 private:
  [[nodiscard]] std::string key_of(std::uint64_t chunk) const;
  [[nodiscard]] std::size_t index_size() const;
  [[nodiscard]] bool is_plausible(const ChunkRange& range) const;
  [[nodiscard]] ChunkRange locate(const std::string& key, std::uint64_t chunk) const;

  std::shared_ptr<const Storage> storage_;
  std::string path_;
  ArrayLayout layout_;
  mutable std::mutex mutex_;
  mutable std::unordered_map<std::uint64_t, std::vector<ChunkRange>> indices_;
};

/// Consecutive chunks of an array.
struct Chunks {
  const ArrayReader* array = nullptr;
  std::uint64_t first = 0;
  std::uint64_t count = 1;
};

/// Starts to fetch chunks of arrays in `storage`, all at once. It waits one round trip if the index
/// of a shard is not at hand.
void prefetch(const Storage& storage, std::span<const Chunks> chunks);

}  // namespace lodestream::zarr
