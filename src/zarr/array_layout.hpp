#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "scene/schema.hpp"

namespace lodestream::zarr {

/// A sharded Zarr 3 array whose shards divide the first axis only. Chunks are numbered in
/// row-major order, and each is coded as [delta,] byte shuffle, zstd, CRC32C.
struct ArrayLayout {
  ScalarType type = ScalarType::u8;
  std::vector<std::uint64_t> shape;
  /// Divides `shape` evenly on every axis but the first.
  std::vector<std::uint64_t> chunk_shape;
  /// The extent of a shard on the first axis: a multiple of `chunk_shape[0]`.
  std::uint64_t shard_rows = 1;
  /// Store differences between neighbours. For integers of four or eight bytes only.
  bool delta = false;

  /// Scalars in one chunk.
  [[nodiscard]] std::size_t chunk_length() const;
  [[nodiscard]] std::size_t chunks_per_shard() const;
  /// The path of a shard's file below the array's folder.
  [[nodiscard]] std::string shard_key(std::uint64_t shard) const;
  /// The text of the array's `zarr.json`.
  [[nodiscard]] std::string metadata() const;
};

/// Where a chunk lies in its shard, as the shard's index has it.
struct ChunkRange {
  static constexpr std::uint64_t kAbsent = ~std::uint64_t{0};
  std::uint64_t offset = kAbsent;
  std::uint64_t size = kAbsent;
};

inline constexpr std::string_view kMetadataName = "zarr.json";

/// Zarr's name for a scalar type, such as "uint16", and back.
[[nodiscard]] std::string_view type_name(ScalarType type);
[[nodiscard]] std::optional<ScalarType> type_named(std::string_view name);

}  // namespace lodestream::zarr
