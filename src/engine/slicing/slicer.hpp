#pragma once

#include <span>
#include <vector>

#include "engine/slicing/dimensions.hpp"
#include "stream/stream.hpp"

namespace lodestream::engine {

/// The slices of `layer` that are shown at `position`, rising. A value shows the nearest step, in
/// each layer that has one within half of its own step. A layer shows at every value of a dimension
/// that it lacks.
[[nodiscard]] std::vector<std::uint32_t> slices_at(const Dimensions& dimensions, std::size_t layer,
                                                   const Position& position);

/// Deals the slices of a scene into lanes, so that no two that are shown together share one. The
/// policy then treats a moving range as it does a step: one lane changes, and the others stay.
class Slicer {
 public:
  /// No window on dimension `d` will be longer than `lengths[d]`. `dimensions` must outlive this.
  Slicer(const Dimensions& dimensions, const Scene::Data& scene, std::span<const double> lengths);

  [[nodiscard]] std::span<const stream::Lane> lanes() const { return lanes_; }
  /// As `Shot::choices`.
  [[nodiscard]] std::vector<std::uint32_t> choose(const Position& position) const;

 private:
  struct Seat {
    std::uint32_t lane;
    std::uint32_t index;
  };

  const Dimensions& dimensions_;
  std::vector<stream::Lane> lanes_;
  std::vector<std::vector<Seat>> seats_;  // by layer and slice
};

}  // namespace lodestream::engine
