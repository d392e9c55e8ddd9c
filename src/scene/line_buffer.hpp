// Segments as they are held for drawing.
#pragma once

#include <optional>
#include <vector>

#include "scene/buffer.hpp"

namespace lodestream {

inline constexpr std::size_t kBlockSegments = 64;

/// Neighbouring segments of like length. The first index of each member is the end. The last block
/// of a buffer repeats its last segment to fill up.
struct LineBlock {
  template <class T>
  using Column = std::array<T, kBlockSegments>;

  std::array<std::array<Column<float>, 3>, 2> ends;
  /// Red in the lowest byte. The highest of the first end is 1 where a line begins. With `Optics`,
  /// that of the second is the sharpness.
  std::array<Column<std::uint32_t>, 2> colors;
};

/// The time of tracks, as its planes hold it: (user's value - origin) * scale.
struct LineClock {
  std::size_t dimension = 0;  ///< of the scene
  double origin = 0;
  double scale = 1;
  double trail = 0;  ///< in the user's units

  [[nodiscard]] float in_plane(double time) const {
    return static_cast<float>((time - origin) * scale);
  }
};

/// A buffer has its blocks, then pairs of planes of one float a segment, then each block's bounds.
struct LineFormat {
  /// The width of lines without radii, or else the least, as a share of the picture's height.
  double width = 0;
  /// A pair with the radius at each end, in spacing units.
  bool radii = false;
  /// A pair that says how many lines each segment stands for, and how many begin with it.
  bool weights = false;
  /// In place of that, for `Optics`: a pair with the alpha at each end.
  bool alphas = false;
  /// A pair with the time at each end.
  std::optional<LineClock> clock{};
  /// For each further pair, the index of the `Slab` that cuts it.
  std::vector<std::size_t> slabs{};

  [[nodiscard]] std::size_t pair_of_weights() const { return radii ? 1 : 0; }
  [[nodiscard]] std::size_t pair_of_alphas() const { return pair_of_weights(); }
  [[nodiscard]] std::size_t pair_of_times() const {
    return pair_of_weights() + (weights || alphas ? 1 : 0);
  }
  [[nodiscard]] std::size_t first_hidden_pair() const { return pair_of_times() + (clock ? 1 : 0); }
  [[nodiscard]] std::size_t pairs() const { return first_hidden_pair() + slabs.size(); }
  [[nodiscard]] std::size_t bytes_for(std::size_t count) const {
    const std::size_t each =
        sizeof(LineBlock) + 2 * pairs() * kBlockSegments * sizeof(float) + sizeof(BlockBounds);
    return in_whole_pages((count + kBlockSegments - 1) / kBlockSegments * each);
  }
};

/// The segments of one node.
struct LineBuffer final : Buffer {
  LineBuffer() : Buffer(ElementKind::lines) {}

  LineFormat format;

  [[nodiscard]] std::size_t block_count() const override {
    return (count + kBlockSegments - 1) / kBlockSegments;
  }
  [[nodiscard]] LineBlock* blocks() const { return memory.as<LineBlock>(); }
  [[nodiscard]] float* plane(std::size_t pair, std::size_t end) const {
    return reinterpret_cast<float*>(blocks() + block_count()) +
           (2 * pair + end) * block_count() * kBlockSegments;
  }
  /// Of both ends.
  [[nodiscard]] BlockBounds* bounds() const {
    return reinterpret_cast<BlockBounds*>(plane(format.pairs(), 0));
  }
};

}  // namespace lodestream
