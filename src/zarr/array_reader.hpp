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

  /// Throws unless the array's own `zarr.json` describes `layout()`, and each shard has its index.
  void check_metadata() const;

 private:
  [[nodiscard]] ChunkRange locate(const std::string& key, std::uint64_t chunk) const;

  std::shared_ptr<const Storage> storage_;
  std::string path_;
  ArrayLayout layout_;
  mutable std::mutex mutex_;
  mutable std::unordered_map<std::uint64_t, std::vector<ChunkRange>> indices_;
};

}  // namespace lodestream::zarr
