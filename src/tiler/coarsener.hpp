// All that the tiler needs to know of a kind of element. Elsewhere it calls any element a point.
#pragma once

#include <bit>
#include <memory>

#include "tiler/layer_build.hpp"

namespace lodestream::tiler {

/// Elements in the Z order of their positions. `gaps[i]` is the highest level at which a lattice
/// plane parts element `i` from the one before it, so the elements of any one cube are a run
/// between two gaps of its level or more. `gaps[0]` means nothing.
struct OrderedPoints {
  std::byte* records;
  std::uint8_t* spacings;
  Level* gaps;
  float* weights;  ///< `LayerManifest::weight_count` for each element
  std::size_t count;
};

/// Neighbouring nodes that have no parent yet. Their elements wait on a `ForestStack`.
struct Forest {
  std::vector<std::uint32_t> roots;  ///< handles from the layer's writer
  std::size_t points = 0;
  Level level = 0;   ///< of the coarsest cubes that any root's elements stand for
  double error = 0;  ///< the greatest of any root
  Box bounds;        ///< of the finest elements, as their records hold them
};

/// Turns elements into fewer. One for each thread. The same input must give the same output.
class Coarsener {
 public:
  virtual ~Coarsener() = default;

  /// Fills the spacings and weights of a leaf whose records and gaps are there, and returns its
  /// `bounds` and `reach`.
  [[nodiscard]] virtual store::Node measure_leaf(const OrderedPoints& leaf) = 0;

  /// The most that `coarsen` will leave of `points` at `level`: at least 1, and never more at a
  /// higher level. Unless overridden, one for each cube.
  [[nodiscard]] virtual std::size_t count_at(const OrderedPoints& points, Level level) const;

  /// Replaces, in place, the `points` of the roots of `below` by those of their parent, and returns
  /// its `count`, `error` and `reach`. The count is from 1 to that of `points`, and fits a node.
  [[nodiscard]] virtual store::Node coarsen(const OrderedPoints& points, const Forest& below,
                                            Level level) = 0;
};

/// `layer` must outlive the result.
[[nodiscard]] std::unique_ptr<Coarsener> make_coarsener(const LayerBuild& layer);

[[nodiscard]] std::unique_ptr<Coarsener> make_point_coarsener(const LayerBuild& layer);
[[nodiscard]] std::unique_ptr<Coarsener> make_splat_coarsener(const LayerBuild& layer);
[[nodiscard]] std::unique_ptr<Coarsener> make_line_coarsener(const LayerBuild& layer);
[[nodiscard]] std::unique_ptr<Coarsener> make_mesh_coarsener(const LayerBuild& layer);

/// Keeps eight bits of a weight; the zeros after them cost nothing to store. Ties go to even, since
/// sums of short numbers often tie.
[[nodiscard]] inline float shorten(float weight) {
  const auto bits = std::bit_cast<std::uint32_t>(weight);
  return std::bit_cast<float>((bits + 0x7FFF + ((bits >> 16) & 1)) & 0xFFFF0000);
}

/// Numbers in [0, 1) that are evenly spread, and the same in every build.
[[nodiscard]] inline float chance_of(std::size_t index) {
  const auto mixed = static_cast<std::uint32_t>(index) * 0x9E3779B9U;
  return static_cast<float>(((mixed ^ (mixed >> 15)) * 0x85EBCA6BU) >> 8) * 0x1p-24F;
}

}  // namespace lodestream::tiler
