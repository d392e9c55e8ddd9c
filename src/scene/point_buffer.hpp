#pragma once

// Points as they are held for drawing. Lengths that are not positions count in spacing units: one
// length, chosen for the whole scene, that keeps them well within the range of a float.

#include <array>
#include <cstddef>
#include <cstdint>
#include <glm/vec3.hpp>
#include <vector>

#include "base/pages.hpp"

namespace lodestream {

inline constexpr std::size_t kBlockPoints = 256;

/// A point's look is red, green and blue in the three low bytes, and its spacing in the high one:
/// the distance to its neighbours is 2^((byte - kSpacingOfUnit) / kSpacingSteps) spacing units.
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

/// What culling needs to know of a block.
struct BlockBounds {
  std::array<float, 3> min;
  std::array<float, 3> max;
  float radius;  ///< the greatest
};

/// Where the radius of a point comes from.
enum class Sizing : std::uint8_t {
  spacing,  ///< its look: discs that close a surface
  uniform,  ///< a plane, filled from one radius that suits the layer
  sparse,   ///< the same, for points so few that each is drawn as a ball
  own,      ///< a plane, filled from the data; balls too
};

/// A plane of coordinates on a continuous dimension that is not displayed.
struct HiddenAxis {
  std::size_t slab = 0;  ///< the index of its `Slab`
  /// A cut at one value goes through the points as through balls.
  bool soft = false;
};

/// What is shown of such a dimension, in the units of its planes.
struct Slab {
  float low = 0;
  float high = 0;
  bool at_value = false;  ///< `low` and `high` then lie around `value`, for axes that are not soft
  float value = 0;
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
    constexpr std::size_t kPage = 4096;
    const std::size_t each =
        block_size() + planes() * kBlockPoints * sizeof(float) + sizeof(BlockBounds);
    return ((count + kBlockPoints - 1) / kBlockPoints * each + kPage - 1) / kPage * kPage;
  }
};

/// The points of one node.
struct PointBuffer {
  /// World coordinates are origin + step * coordinate.
  glm::dvec3 origin{0};
  glm::dvec3 step{1};
  PointFormat format;
  /// Each point stands for several.
  bool coarse = false;
  std::size_t count = 0;
  Pages memory;

  [[nodiscard]] std::size_t block_count() const {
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

/// A buffer to draw. In a dissolve it has the share `weight` of the light, or, if it is opaque, the
/// pixels whose dither value lies in [start, start + weight). The other level has the rest.
struct DrawItem {
  const PointBuffer* points = nullptr;
  float start = 0;
  float weight = 1;
};

}  // namespace lodestream
