#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "zarr/array_layout.hpp"
#include "zarr/chunk_codec.hpp"

namespace lodestream::zarr {

/// Where the files of a hierarchy come from. Keys are paths below its root.
/// Calls may run together; a missing or short file throws `Error`.
class Storage {
 public:
  virtual ~Storage() = default;

  /// How messages name the file of `key`.
  [[nodiscard]] virtual std::string name_of(const std::string& key) const = 0;
  [[nodiscard]] virtual std::string read_text(const std::string& key) const = 0;
  /// Fills `into` from `offset`, which counts back from the end if it is negative.
  virtual void read(const std::string& key, std::int64_t offset,
                    std::span<std::byte> into) const = 0;
};

/// Throws the `Error` for a store in which `place` is wrong because of `cause`.
[[noreturn]] void fail_damaged(const std::string& place, const std::string& cause);

/// The hierarchy in a local folder.
[[nodiscard]] std::shared_ptr<Storage> open_folder(const std::filesystem::path& root);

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
