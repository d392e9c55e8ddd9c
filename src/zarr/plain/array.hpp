#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "zarr/plain/metadata.hpp"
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
  Array(std::shared_ptr<const Storage> storage, std::string path, Metadata metadata);

  [[nodiscard]] const Metadata& metadata() const { return metadata_; }
  /// How messages name it.
  [[nodiscard]] std::string name() const { return storage_->name_of(path_); }

  /// Hands `rows` to `take` in order, as little-endian scalars, in pieces of whole rows from one
  /// chunk each. An absent chunk reads as the fill value. Memory is that of a chunk or two, and a
  /// remote storage is asked for many chunks at once.
  /// @pre `rows` lie in the array. @throws Error for a damaged chunk or a failed read.
  void read(Rows rows, const std::function<void(std::span<const std::byte>)>& take) const;

  /// Appends what `read` would fetch, so that one `Storage::prefetch` can serve several arrays.
  void add_extents(Rows rows, std::vector<Extent>& extents) const;

 private:
  class Loader;

  /// The chunks that share `band`, an index on the first axis of the grid.
  [[nodiscard]] std::vector<Shape> chunks_in(std::uint64_t band) const;
  /// The chunk's file, or its entry in the index of its shard.
  [[nodiscard]] Extent locate(const Shape& chunk) const;

  std::shared_ptr<const Storage> storage_;
  std::string path_;
  Metadata metadata_;
};

}  // namespace lodestream::zarr::plain
