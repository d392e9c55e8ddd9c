#include "stream/luxar/pieces.hpp"

#include <algorithm>
#include <bit>

namespace lodestream::luxar {
namespace {

// Fewer where rows are wide: the factors of a splat grow with the square of its dimensions.
std::uint64_t usual_piece_rows(const Geometry& geometry) {
  constexpr std::uint64_t kMostRows = 1 << 16;
  constexpr std::uint64_t kMostValues = 1 << 21;
  const std::uint64_t dimensions = geometry.positions.columns();
  const std::uint64_t factors = geometry.amplitudes ? dimensions * (dimensions + 1) / 2 : 0;
  return std::min(kMostRows, std::bit_floor(kMostValues / (dimensions + factors)));
}

}  // namespace

std::uint64_t least_piece_rows(const Geometry& geometry) {
  return usual_piece_rows(geometry) / 2;
}

// Pieces end where the longest chunks do, so that few are decoded twice.
std::vector<std::vector<Rows>> pieces_of(const Geometry& geometry, std::span<const Rows> ranges) {
  const std::uint64_t usual = usual_piece_rows(geometry);
  std::uint64_t chunk = 1;
  for (const Channel* array :
       geometry.indices ? std::vector{&geometry.indices} : geometry.vertex_channels()) {
    if (!array->is_uniform()) chunk = std::max(chunk, std::min(array->chunk_rows(), 4 * usual));
  }
  const std::uint64_t length = (usual + chunk - 1) / chunk * chunk;
  std::vector<std::vector<Rows>> pieces;
  std::uint64_t filled = length;
  for (Rows rest : ranges) {
    while (rest.begin < rest.end) {
      if (2 * filled >= length) {
        pieces.emplace_back();
        filled = 0;
      }
      const std::uint64_t end = std::min(rest.end, (rest.begin / length + 1) * length);
      filled += pieces.back().emplace_back(Rows{rest.begin, end}).size();
      rest.begin = end;
    }
  }
  return pieces;
}

}  // namespace lodestream::luxar
