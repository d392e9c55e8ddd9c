#include "scene/grade.hpp"

#include <cmath>

namespace lodestream {

float linear_from_srgb(float value) {
  return value <= 0.04045F ? value / 12.92F : std::pow((value + 0.055F) / 1.055F, 2.4F);
}

}  // namespace lodestream
