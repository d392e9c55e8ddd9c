#pragma once

// Points as they are held for drawing.

#include <array>
#include <cstddef>
#include <cstdint>
#include <glm/vec3.hpp>

#include "base/pages.hpp"

namespace lodestream {

inline constexpr std::size_t kBlockPoints = 256;

/// A point's look is red, green and blue in the three low bytes, and its spacing in the high one:
/// the distance to its neighbours is 2^((byte - kSpacingOfUnit) / kSpacingSteps) spacing units.
using PointLook = std::uint32_t;
inline constexpr int kSpacingSteps = 4;
inline constexpr int kSpacingOfUnit = 200;

/// What a point of `radius` weighs in sums of light. One without a usable radius gives next to
/// none.
[[nodiscard]] inline float weight_of_radius(double radius) {
  constexpr double kLeast = 1e-15;
  constexpr double kMost = 1e12;
  const double usable = radius > kLeast && radius < kMost ? radius : kLeast;
  return static_cast<float>(usable * usable);
}

/// Neighbouring points. The last block of a buffer repeats its last point to fill up.
template <class Coordinate>
struct PointBlock {
  std::array<std::array<Coordinate, kBlockPoints>, 3> axes;
  std::array<PointLook, kBlockPoints> looks;
};

/// What culling needs to know of a block.
struct BlockBounds {
  std::array<float, 3> min;
  std::array<float, 3> max;
  PointLook widest;  ///< a look with the greatest spacing
};

/// The points of one node: its blocks, then the bounds of each.
struct PointBuffer {
  /// World coordinates are origin + step * coordinate.
  glm::dvec3 origin{0};
  glm::dvec3 step{1};
  /// Coordinates are `float`, because 16 bits would not hold them exactly.
  bool wide = false;
  std::size_t count = 0;
  Pages memory;

  [[nodiscard]] static std::size_t blocks_for(std::size_t count) {
    return (count + kBlockPoints - 1) / kBlockPoints;
  }
  [[nodiscard]] static std::size_t block_size(bool wide) {
    return wide ? sizeof(PointBlock<float>) : sizeof(PointBlock<std::uint16_t>);
  }
  /// The memory that `count` points take, in whole pages.
  [[nodiscard]] static std::size_t bytes_for(std::size_t count, bool wide) {
    constexpr std::size_t kPage = 4096;
    const std::size_t bytes = blocks_for(count) * (block_size(wide) + sizeof(BlockBounds));
    return (bytes + kPage - 1) / kPage * kPage;
  }

  [[nodiscard]] std::size_t block_count() const { return blocks_for(count); }
  [[nodiscard]] BlockBounds* bounds() const {
    return reinterpret_cast<BlockBounds*>(memory.data() + block_count() * block_size(wide));
  }
};

/// A buffer to draw. In a dissolve it gets only the pixels whose dither value lies in
/// [start, start + weight), and the other level gets the rest.
struct DrawItem {
  const PointBuffer* points = nullptr;
  float start = 0;
  float weight = 1;
};

}  // namespace lodestream
