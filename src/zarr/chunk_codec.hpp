#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "zarr/array_layout.hpp"

namespace lodestream::zarr {

inline constexpr std::size_t kChecksumSize = 4;

/// Sets, or checks, the CRC32C that takes the last `kChecksumSize` of `bytes`.
void seal(std::span<std::byte> bytes);
[[nodiscard]] bool is_sealed(std::span<const std::byte> bytes);

/// Codes chunks, keeping its buffers from one to the next. One for each thread.
///
/// A chunk is handled as byte planes, the form that the shuffle codec gives it: byte `b` of scalar
/// `i` is at `planes[b * layout.chunk_length() + i]`. Only the first `used` scalars matter.
class ChunkCodec {
 public:
  ChunkCodec();
  ChunkCodec(const ChunkCodec&) = delete;
  ChunkCodec& operator=(const ChunkCodec&) = delete;
  ~ChunkCodec();

  /// The stored form of a chunk, valid until the next call. Overwrites `planes`.
  [[nodiscard]] std::span<const std::byte> encode(const ArrayLayout& layout, std::byte* planes,
                                                  std::size_t used);
  /// The same, from scalars in a row.
  [[nodiscard]] std::span<const std::byte> encode_values(const ArrayLayout& layout,
                                                         std::span<const std::byte> values);

  /// Room for a stored chunk of `size` bytes, to fill before calling `decode`.
  [[nodiscard]] std::span<std::byte> stored(std::size_t size);
  /// Fills `values` with the first scalars of the chunk in `stored`. False if it is damaged.
  [[nodiscard]] bool decode(const ArrayLayout& layout, std::span<const std::byte> stored,
                            std::span<std::byte> values);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace lodestream::zarr
