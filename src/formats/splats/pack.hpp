#pragma once

#include <cstddef>
#include <span>

#include "formats/splats/splat_file.hpp"

namespace lodestream::formats::splats {

/// How the splats of one file become the records of a layer.
struct Packing {
  int degree = 0;  ///< of the records
  std::size_t record_size = 0;
  bool logits = false;
  glm::dvec3 origin{0};    ///< in the file's coordinates
  bool own_steps = false;  ///< `Splats::step` follows the harmonics, as a `u32`
};

/// Writes a record for each usable splat, and returns their number. Opacities of 0 and 1 and sizes
/// of 0 are usable; anything else that is not finite is not, and neither is a quaternion of zeros.
/// @pre `records` has room for `splats.count` records.
[[nodiscard]] std::size_t pack(const Splats& splats, const Packing& packing, std::byte* records);

inline constexpr glm::ivec3 kHalfTurnAboutX{1, -1, -1};

/// Reverses each axis whose sign is -1, in the positions, rotations and harmonics of `records`.
void reverse_axes(const glm::ivec3& signs, std::span<std::byte> records, std::size_t record_size,
                  int degree);

}  // namespace lodestream::formats::splats
