// The measures of a splat that merging keeps and drawing relies on.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <glm/vec3.hpp>

#include "scene/splat_record.hpp"

namespace lodestream {

/// Turns codes of `SplatRecord::log_scale` into standard deviations.
class Deviations {
 public:
  Deviations() {
    for (std::size_t i = 0; i < 256; ++i) {
      const double low = static_cast<double>(i) / SplatRecord::kStepsPerLogScale;
      of_low_byte_[i] = std::exp(low);
      of_high_byte_[i] = std::exp(256 * low + SplatRecord::kLeastLogScale);
    }
  }

  [[nodiscard]] double operator()(std::uint16_t code) const {
    return of_high_byte_[code >> 8] * of_low_byte_[code & 0xFF];
  }
  [[nodiscard]] glm::dvec3 operator()(std::uint16_t a, std::uint16_t b, std::uint16_t c) const {
    return {(*this)(a), (*this)(b), (*this)(c)};
  }

 private:
  std::array<double, 256> of_low_byte_;
  std::array<double, 256> of_high_byte_;
};

/// In proportion to the area that a splat of these deviations shows, on average over all sides.
[[nodiscard]] inline double splat_area(const glm::dvec3& deviations) {
  const glm::dvec3 v = deviations * deviations;
  return std::sqrt(v.x * v.y + v.y * v.z + v.z * v.x);
}

/// In proportion to its volume. A flat splat counts as a hundredth as thick as it is wide.
[[nodiscard]] inline double splat_volume(const glm::dvec3& deviations) {
  const double longest = std::max({deviations.x, deviations.y, deviations.z});
  const double middle = std::max(std::min(deviations.x, deviations.y),
                                 std::min(std::max(deviations.x, deviations.y), deviations.z));
  return std::max(deviations.x * deviations.y * deviations.z, 0.01 * longest * middle * middle);
}

/// What a coarse splat stands for: sums over the finest splats that it was merged from. A
/// splat's strength is its opacity less `kLeastAlpha`: leaving out its faint rim takes that much.
struct SplatWeights {
  float cover;  ///< of strength times `splat_area`
  float crowd;  ///< of strength
  float mass;   ///< of opacity times `splat_volume`
  /// The mean colour, weighted by mass: that of the light in the summing modes.
  std::array<float, 3> glow;
};

}  // namespace lodestream
