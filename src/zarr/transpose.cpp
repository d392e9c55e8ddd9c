#include "zarr/transpose.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "zarr/transpose.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace lodestream::zarr::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr std::size_t kSide = 16;
constexpr std::size_t kLine = 64;

// Interleaving row i with row i + 8, four times over, transposes a square of 16.
HWY_INLINE void transpose_square(const std::uint8_t* from, std::size_t from_stride,
                                 std::uint8_t* to, std::size_t to_stride) {
  const hn::Full128<std::uint8_t> d;
  std::array<hn::Vec<decltype(d)>, kSide> rows;
  HWY_UNROLL(16)
  for (std::size_t i = 0; i < kSide; ++i) rows[i] = hn::LoadU(d, from + i * from_stride);
  HWY_UNROLL(4)
  for (int round = 0; round < 4; ++round) {
    const auto before = rows;
    HWY_UNROLL(8)
    for (std::size_t i = 0; i < kSide / 2; ++i) {
      rows[2 * i] = hn::InterleaveLower(d, before[i], before[i + 8]);
      rows[2 * i + 1] = hn::InterleaveUpper(d, before[i], before[i + 8]);
    }
  }
  HWY_UNROLL(16)
  for (std::size_t i = 0; i < kSide; ++i) hn::StoreU(rows[i], d, to + i * to_stride);
}

// Returns the number of rows done. Planes lie a power of two apart and so compete for one cache
// set; each is therefore written a whole line at a time.
std::size_t transpose_lines(const std::uint8_t* from, std::size_t from_stride, std::uint8_t* to,
                            std::size_t to_stride, std::size_t rows, std::size_t columns) {
  alignas(kLine) std::array<std::uint8_t, kSide * kLine> lines;
  std::size_t row = 0;
  for (; row + kLine <= rows; row += kLine) {
    for (std::size_t next = 0; next < columns; next += kSide) {
      const std::size_t column = std::min(next, columns - kSide);
      for (std::size_t part = 0; part < kLine; part += kSide) {
        transpose_square(from + (row + part) * from_stride + column, from_stride, &lines[part],
                         kLine);
      }
      for (std::size_t i = next - column; i < kSide; ++i) {
        std::memcpy(to + (column + i) * to_stride + row, &lines[i * kLine], kLine);
      }
    }
  }
  return row;
}

void transpose_bytes(const std::uint8_t* from, std::size_t from_stride, std::uint8_t* to,
                     std::size_t to_stride, std::size_t rows, std::size_t columns) {
  if (rows < kSide || columns < kSide) {
    for (std::size_t row = 0; row < rows; ++row) {
      for (std::size_t column = 0; column < columns; ++column) {
        to[column * to_stride + row] = from[row * from_stride + column];
      }
    }
    return;
  }
  const std::size_t done =
      rows > columns ? transpose_lines(from, from_stride, to, to_stride, rows, columns) : 0;
  // The last square of each direction overlaps the one before it.
  for (std::size_t next_column = 0; next_column < columns; next_column += kSide) {
    const std::size_t column = std::min(next_column, columns - kSide);
    for (std::size_t next_row = done; next_row < rows; next_row += kSide) {
      const std::size_t row = std::min(next_row, rows - kSide);
      transpose_square(from + row * from_stride + column, from_stride,
                       to + column * to_stride + row, to_stride);
    }
  }
}

}  // namespace
}  // namespace lodestream::zarr::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lodestream::zarr {

HWY_EXPORT(transpose_bytes);

void transpose(const std::byte* from, std::size_t from_stride, std::byte* to, std::size_t to_stride,
               std::size_t rows, std::size_t columns) {
  HWY_DYNAMIC_DISPATCH(transpose_bytes)(reinterpret_cast<const std::uint8_t*>(from), from_stride,
                                        reinterpret_cast<std::uint8_t*>(to), to_stride, rows,
                                        columns);
}

}  // namespace lodestream::zarr
#endif
