// Splats as they are held for drawing.
#pragma once

#include <vector>

#include "scene/buffer.hpp"
#include "scene/splat_record.hpp"

namespace lodestream {

inline constexpr std::size_t kBlockSplats = 64;

/// Where a splat is fainter than this, it is not drawn.
inline constexpr float kLeastAlpha = 1.0F / 255;

/// A splat is drawn no farther from its centre than this many standard deviations: there an opaque
/// one falls below `kLeastAlpha`. Coarse splats, which can be more than opaque, stop there too.
inline constexpr double kSplatReach = 3.33;

/// Neighbouring splats of like size, with the codes of `SplatRecord`. The last block of a buffer
/// repeats its last splat to fill up.
struct SplatBlock {
  template <class T, std::size_t kComponents>
  using Columns = std::array<std::array<T, kBlockSplats>, kComponents>;

  Columns<float, 3> position;
  Columns<std::uint16_t, 3> log_scale;
  Columns<std::int16_t, 4> rotation;
  Columns<std::uint16_t, 1> opacity;
  Columns<std::int16_t, 3> color;
};

/// See `SplatFormat::factored`.
inline constexpr float kStepsPerFactor = 32767;

/// One scalar of the harmonics of a block: `codes` times `step`.
struct HarmonicBlock {
  std::array<std::int8_t, kBlockSplats> codes;
  float step;
};

/// How the peak of a splat's footprint is found.
enum class SplatPeak : std::uint8_t {
  own,     ///< from its opacity
  merged,  ///< from two planes: `SplatWeights::cover` over its own area, and `SplatWeights::crowd`
  mass,    ///< from one plane: `SplatWeights::mass` over the layer's usual thickness
};

/// A buffer has its blocks, their harmonics, planes of one float a splat, and each block's bounds.
/// The planes are those of the peak, then the hidden axes.
struct SplatFormat {
  std::uint32_t harmonics = 0;  ///< scalars of each splat
  SplatPeak peak = SplatPeak::own;
  bool antialiased = false;
  /// For `Optics`. The covariance is L L^T. `log_scale[2]` is the upper half of a float that is
  /// above the norm of L, and of that, in `kStepsPerFactor` steps, `rotation` has L00, L10, L11 and
  /// L20, and the rest of `log_scale` L21 and L22. Colours have as many steps. The first plane is
  /// the peak, or in sums the peak times the volume in the world.
  bool factored = false;
  std::vector<HiddenAxis> hidden{};

  [[nodiscard]] std::size_t first_hidden_plane() const {
    return peak == SplatPeak::merged ? 2 : peak == SplatPeak::mass ? 1 : 0;
  }
  [[nodiscard]] std::size_t planes() const { return first_hidden_plane() + hidden.size(); }
  [[nodiscard]] std::size_t bytes_for(std::size_t count) const {
    const std::size_t each = sizeof(SplatBlock) + harmonics * sizeof(HarmonicBlock) +
                             planes() * kBlockSplats * sizeof(float) + sizeof(BlockBounds);
    return in_whole_pages((count + kBlockSplats - 1) / kBlockSplats * each);
  }
};

/// Its coordinates differ from the source's only by a shift, so that rotations and harmonics hold.
struct SplatBuffer final : Buffer {
  SplatBuffer() : Buffer(ElementKind::splats) {}

  SplatFormat format;

  [[nodiscard]] std::size_t block_count() const override {
    return (count + kBlockSplats - 1) / kBlockSplats;
  }
  [[nodiscard]] SplatBlock* blocks() const { return memory.as<SplatBlock>(); }
  [[nodiscard]] HarmonicBlock* harmonics(std::size_t block) const {
    return reinterpret_cast<HarmonicBlock*>(blocks() + block_count()) + block * format.harmonics;
  }
  [[nodiscard]] float* plane(std::size_t index) const {
    return reinterpret_cast<float*>(harmonics(block_count())) +
           index * block_count() * kBlockSplats;
  }
  [[nodiscard]] float* hidden(std::size_t axis) const {
    return plane(format.first_hidden_plane() + axis);
  }
  /// Of the centres, with the farthest that any splat reaches.
  [[nodiscard]] BlockBounds* bounds() const {
    return reinterpret_cast<BlockBounds*>(plane(format.planes()));
  }
};

}  // namespace lodestream
