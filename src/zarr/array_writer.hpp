#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <mutex>
#include <span>
#include <vector>

#include "base/file.hpp"
#include "zarr/array_layout.hpp"

namespace lodestream::zarr {

/// A folder that is being written, and the name under which errors speak of it.
struct Destination {
  std::filesystem::path folder;
  std::filesystem::path shown_as;

  [[nodiscard]] Destination child(const std::string& name) const {
    return {folder / name, shown_as};
  }
  void create_folder() const;
  /// Creates the folder with `metadata` as its `zarr.json`.
  void write_metadata(std::string_view metadata) const;
  /// Creates the folder as a group without attributes.
  void write_group() const;
};

/// Writes the chunks of a new array, each once, in any order and from any thread.
/// A shard's file is open only from its first chunk to its last.
class ArrayWriter {
 public:
  /// `layout.shape[0]` need not be known until `finish`.
  ArrayWriter(Destination destination, ArrayLayout layout);

  [[nodiscard]] const ArrayLayout& layout() const { return layout_; }

  /// `stored` comes from `ChunkCodec::encode`. If it is empty, the chunk is left out.
  void write(std::uint64_t chunk, std::span<const std::byte> stored);

  /// Closes the shards that are not full.
  void close_shards();
  /// Closes them, and writes the metadata.
  void finish(std::uint64_t rows);

 private:
  struct Shard {
    File file;
    std::vector<ChunkRange> index;
    std::uint64_t end = 0;
    std::size_t chunks_written = 0;
  };

  static void close(Shard& shard);

  Destination destination_;
  ArrayLayout layout_;
  std::mutex mutex_;
  std::map<std::uint64_t, Shard> open_;
};

}  // namespace lodestream::zarr
