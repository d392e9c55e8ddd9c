#pragma once

// Points as they are held for drawing. Lengths that are not positions count in spacing units: one
// length, chosen for the whole scene, that keeps them well within the range of a float.

#include <array>
#include <cstddef>
#include <cstdint>
#include <glm/vec3.hpp>
#include <vector>

#include "scene/buffer.hpp"

namespace lodestream {

inline constexpr std::size_t kBlockPoints = 256;

/// A point's look is red, green and blue in the three low bytes, and its spacing in the high one:
/// the distance to its neighbours is 2^((byte - kSpacingOfUnit) / kSpacingSteps) spacing units.
/// With `Optics`, the high byte is its sharpness.
using PointLook = std::uint32_t;
inline constexpr int kSpacingSteps = 4;
inline constexpr int kSpacingOfUnit = 200;

/// Added to a spacing byte shifted left by 21, this gives the float that is drawn for it, whose
/// fraction is linear between octaves.
inline constexpr std::uint32_t kSpacingBias = (127 - kSpacingOfUnit / kSpacingSteps) << 23;
static_assert(kSpacingSteps == 4);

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

/// Where the radius of a point comes from.
enum class Sizing : std::uint8_t {
  spacing,  ///< its look: discs that close a surface
  uniform,  ///< a plane, filled from one radius that suits the layer
  sparse,   ///< the same, for points so few that each is drawn as a ball
  own,      ///< a plane, filled from the data; balls too
};

/// A buffer has its blocks, then its planes of one float a point, then the bounds of each block.
/// The planes are the radii, the light and the hidden axes, of which it may have any.
struct PointFormat {
  /// Coordinates are `float`, because 16 bits would not hold them well enough.
  bool wide = false;
  Sizing sizing = Sizing::spacing;
  /// Each point has the sum of the squared radii of those that it stands for.
  bool light = false;
  std::vector<HiddenAxis> hidden{};

  [[nodiscard]] std::size_t first_hidden_plane() const {
    return (sizing != Sizing::spacing ? 1 : 0) + (light ? 1 : 0);
  }
  [[nodiscard]] std::size_t planes() const { return first_hidden_plane() + hidden.size(); }
  [[nodiscard]] std::size_t block_size() const {
    return wide ? sizeof(PointBlock<float>) : sizeof(PointBlock<std::uint16_t>);
  }
  /// The memory that `count` points take, in whole pages.
  [[nodiscard]] std::size_t bytes_for(std::size_t count) const {
    const std::size_t each =
        block_size() + planes() * kBlockPoints * sizeof(float) + sizeof(BlockBounds);
    return in_whole_pages((count + kBlockPoints - 1) / kBlockPoints * each);
  }
};

/// The points of one node.
struct PointBuffer final : Buffer {
  PointBuffer() : Buffer(ElementKind::points) {}

  PointFormat format;

  [[nodiscard]] std::size_t block_count() const override {
    return (count + kBlockPoints - 1) / kBlockPoints;
  }
  [[nodiscard]] float* plane(std::size_t index) const {
    return reinterpret_cast<float*>(memory.data() + block_count() * format.block_size()) +
           index * block_count() * kBlockPoints;
  }
  [[nodiscard]] float* radii() const { return plane(0); }
  [[nodiscard]] float* lights() const { return plane(format.first_hidden_plane() - 1); }
  [[nodiscard]] float* hidden(std::size_t axis) const {
    return plane(format.first_hidden_plane() + axis);
  }
  [[nodiscard]] BlockBounds* bounds() const {
    return reinterpret_cast<BlockBounds*>(plane(format.planes()));
  }
};

}  // namespace lodestream
