#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "zarr/plain/codecs.hpp"

namespace lodestream::zarr::plain {

/// Larger arrays are refused, so that no metadata can ask for much memory or time.
inline constexpr std::uint64_t kMaxChunkBytes = 256 << 20;
inline constexpr std::uint64_t kMaxRowBytes = 4 << 20;
inline constexpr std::uint64_t kMaxChunks = 1 << 20;
inline constexpr std::size_t kMaxRank = 8;

struct ScalarType {
  char kind = 'u';       ///< 'u', 'i' or 'f', as in NumPy
  std::size_t size = 1;  ///< 1, 2, 4 or 8 bytes

  bool operator==(const ScalarType&) const = default;
};

using Shape = std::vector<std::uint64_t>;

/// What reading an array takes, whichever version of Zarr described it. A row is all that shares
/// an index on the first axis.
struct Metadata {
  Shape shape;
  Shape chunk;  ///< in a sharded array, of the inner chunks
  ScalarType type;
  std::array<std::byte, 8> fill{};  ///< one scalar, little-endian

  bool prefixed_keys = false;  ///< `c/0/0` rather than `0/0`
  char separator = '.';

  std::size_t delta_columns = 0;  ///< of `luxar_delta_v1`; 0 without that filter
  bool big_endian = false;
  bool shuffled = false;  ///< into a plane for each byte of a scalar
  Compressor compressor = Compressor::none;
  bool checksum = false;

  Shape chunks_per_shard;  ///< empty unless sharded
  bool index_first = false;
  bool index_checksum = false;

  [[nodiscard]] std::uint64_t row_length() const;  ///< in scalars
  [[nodiscard]] std::uint64_t chunk_bytes() const;
};

/// Reads a `zarr.json` or `.zarray` document. @throws Error, naming `place`.
[[nodiscard]] Metadata parse_metadata(const nlohmann::json& document, const std::string& place);

}  // namespace lodestream::zarr::plain
