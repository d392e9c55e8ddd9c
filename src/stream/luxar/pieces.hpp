#pragma once

// A leaf is decoded in pieces, on several cores, and each piece becomes a buffer.

#include "luxar/geometry.hpp"

namespace lodestream::luxar {

/// Deals `ranges`, which are rows of the elements of `geometry`, into pieces.
[[nodiscard]] std::vector<std::vector<Rows>> pieces_of(const Geometry& geometry,
                                                       std::span<const Rows> ranges);

/// All pieces but the last have at least this many rows.
[[nodiscard]] std::uint64_t least_piece_rows(const Geometry& geometry);

}  // namespace lodestream::luxar
