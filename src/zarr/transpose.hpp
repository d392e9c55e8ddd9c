#pragma once

#include <cstddef>

namespace lodestream::zarr {

/// Transposes a matrix of bytes: to[column * to_stride + row] = from[row * from_stride + column].
/// With records as rows this splits them into byte planes, and the other way round it joins them.
void transpose(const std::byte* from, std::size_t from_stride, std::byte* to, std::size_t to_stride,
               std::size_t rows, std::size_t columns);

}  // namespace lodestream::zarr
