#include "zarr/planes.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "zarr/planes.cpp"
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

// Long subtraction, a byte at a time, from the end so that each scalar is read before it changes.
void subtract_neighbours(std::uint8_t* planes, std::size_t stride, std::size_t width,
                         std::size_t count) {
  const hn::ScalableTag<std::uint8_t> d;
  for (std::size_t end = count; end > 1;) {
    const std::size_t number = std::min(hn::Lanes(d), end - 1);
    end -= number;
    auto borrow = hn::MaskFalse(d);
    for (std::size_t plane = 0; plane < width; ++plane) {
      std::uint8_t* at = planes + plane * stride + end;
      const auto own = hn::LoadN(d, at, number);
      const auto before = hn::LoadN(d, at - 1, number);
      hn::StoreN(hn::Add(hn::Sub(own, before), hn::VecFromMask(d, borrow)), d, at, number);
      borrow = hn::Or(hn::Lt(own, before), hn::And(hn::Eq(own, before), borrow));
    }
  }
}

template <class T>
void join_as(const std::uint8_t* HWY_RESTRICT planes, std::size_t stride, std::size_t count,
             bool sum, std::uint8_t* HWY_RESTRICT scalars) {
  std::array<T, 512> block;
  T total = 0;
  for (std::size_t first = 0; first < count; first += block.size()) {
    const std::size_t number = std::min(block.size(), count - first);
    for (std::size_t i = 0; i < number; ++i) {
      T value = 0;
      for (std::size_t plane = 0; plane < sizeof(T); ++plane) {
        value |= static_cast<T>(T{planes[plane * stride + first + i]} << (8 * plane));
      }
      block[i] = value;
    }
    if (sum) {
      for (std::size_t i = 0; i < number; ++i) block[i] = total = static_cast<T>(total + block[i]);
    }
    std::memcpy(scalars + first * sizeof(T), block.data(), number * sizeof(T));
  }
}

void join(const std::uint8_t* planes, std::size_t stride, std::size_t width, std::size_t count,
          bool sum, std::uint8_t* scalars) {
  if (width == 1) join_as<std::uint8_t>(planes, stride, count, sum, scalars);
  if (width == 2) join_as<std::uint16_t>(planes, stride, count, sum, scalars);
  if (width == 4) join_as<std::uint32_t>(planes, stride, count, sum, scalars);
  if (width == 8) join_as<std::uint64_t>(planes, stride, count, sum, scalars);
}

}  // namespace
}  // namespace lodestream::zarr::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lodestream::zarr {

HWY_EXPORT(transpose_bytes);
HWY_EXPORT(subtract_neighbours);
HWY_EXPORT(join);

void transpose(const std::byte* from, std::size_t from_stride, std::byte* to, std::size_t to_stride,
               std::size_t rows, std::size_t columns) {
  HWY_DYNAMIC_DISPATCH(transpose_bytes)(reinterpret_cast<const std::uint8_t*>(from), from_stride,
                                        reinterpret_cast<std::uint8_t*>(to), to_stride, rows,
                                        columns);
}

void take_differences(std::byte* planes, std::size_t stride, std::size_t width, std::size_t count) {
  HWY_DYNAMIC_DISPATCH(subtract_neighbours)(reinterpret_cast<std::uint8_t*>(planes), stride, width,
                                            count);
}

void join_planes(const std::byte* planes, std::size_t stride, std::size_t width, std::size_t count,
                 bool sum, std::byte* scalars) {
  HWY_DYNAMIC_DISPATCH(join)(reinterpret_cast<const std::uint8_t*>(planes), stride, width, count,
                             sum, reinterpret_cast<std::uint8_t*>(scalars));
}

}  // namespace lodestream::zarr
#endif
