#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "zarr/plain/metadata.hpp"
#include "zarr/plain/shard_indexes.hpp"
#include "zarr/storage.hpp"

namespace lodestream::zarr::plain {

/// From `begin` up to, but without, `end`.
struct Rows {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;

  [[nodiscard]] std::uint64_t size() const { return end - begin; }
  bool operator==(const Rows&) const = default;
};

/// An ordinary Zarr 2 or 3 array, read by rows. It keeps no data, and calls may run together.
class Array {
 public:
  /// All arrays of `storage` should have the same `indexes`.
  Array(std::shared_ptr<const Storage> storage, std::shared_ptr<ShardIndexes> indexes,
        std::string path, Metadata metadata);

  [[nodiscard]] const Metadata& metadata() const { return metadata_; }
  /// How messages name it.
  [[nodiscard]] std::string name() const { return storage_->name_of(path_); }

  /// Hands `rows` to `take` in order, as little-endian scalars, in pieces of whole rows from one
  /// chunk each. An absent chunk reads as the fill value. Memory is that of a chunk or two, and a
  /// remote storage is asked for many chunks at once.
  /// @pre `rows` lie in the array. @throws Error for a damaged chunk or a failed read.
  void read(Rows rows, const std::function<void(std::span<const std::byte>)>& take) const;

  struct Part {
    const Array* array;
    Rows rows;
  };
  /// Has `storage` start to fetch all that reading `parts` takes. It waits one round trip if they
  /// lie in shards that have not been met. @throws Error
  static void prefetch(const Storage& storage, std::span<const Part> parts);

 private:
  class Loader;
  struct Place {
    Extent extent;          ///< the chunk's file, or the index of its shard
    std::size_t entry = 0;  ///< in that index
  };

  /// The chunks that share `band`, an index on the first axis of the grid.
  [[nodiscard]] std::vector<Shape> chunks_in(std::uint64_t band) const;
  [[nodiscard]] Place locate(const Shape& chunk) const;
  [[nodiscard]] std::vector<Place> places_of(Rows rows) const;
  /// Nothing if the chunk is absent. @throws Error
  [[nodiscard]] std::optional<Extent> look_up(const Place& place,
                                              const std::vector<ChunkRange>& index) const;
  /// Appends the chunks of `rows`, or the index of their shard where that is not at hand.
  void add_extents(Rows rows, std::vector<Extent>& extents) const;
  /// Reads those indexes. True if there were any.
  [[nodiscard]] bool read_indexes(Rows rows) const;

  std::shared_ptr<const Storage> storage_;
  std::shared_ptr<ShardIndexes> indexes_;
  std::string path_;
  Metadata metadata_;
};

}  // namespace lodestream::zarr::plain
