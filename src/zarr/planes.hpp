#pragma once

// Scalars as byte planes: all their lowest bytes, then all their next bytes, and so on.

#include <cstddef>

namespace lodestream::zarr {

/// Transposes a matrix of bytes: to[column * to_stride + row] = from[row * from_stride + column].
/// With records as rows this splits them into byte planes, and the other way round it joins them.
void transpose(const std::byte* from, std::size_t from_stride, std::byte* to, std::size_t to_stride,
               std::size_t rows, std::size_t columns);

/// Replaces each of `count` integers but the first by its difference from the one before.
/// They are `width` bytes wide, in planes that start `stride` bytes apart.
void take_differences(std::byte* planes, std::size_t stride, std::size_t width, std::size_t count);

/// Puts `count` scalars together from such planes. With `sum`, it also undoes `take_differences`.
void join_planes(const std::byte* planes, std::size_t stride, std::size_t width, std::size_t count,
                 bool sum, std::byte* scalars);

}  // namespace lodestream::zarr
