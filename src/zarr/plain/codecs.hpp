#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace lodestream::zarr::plain {

enum class Compressor : std::uint8_t { none, blosc, zstd, deflate, lz4, bz2, lzma };

/// Fills all of `into`. False if `stored` is damaged, or holds more or fewer bytes than that.
/// `deflate` takes both the gzip and the zlib wrapping.
[[nodiscard]] bool decompress(Compressor compressor, std::span<const std::byte> stored,
                              std::span<std::byte> into);

/// Undoes the filter `luxar_delta_v1`, whose `residuals` are the zigzag steps of each column in
/// turn, in scalars of `width` 1 or 2 bytes. `into` is as long, and gets the rows.
void undo_delta(std::span<const std::byte> residuals, std::size_t columns, std::size_t width,
                std::byte* into);

}  // namespace lodestream::zarr::plain
