#pragma once

#include <cmath>
#include <cstddef>

#include "lod/watch.hpp"

namespace lodestream::lod {

// `threshold(i)` gives the threshold of level i, wherever the ladder is kept.

/// The metric below which `level`, which is not 0, is given up.
double drop_limit(const auto& threshold, std::size_t level, double hysteresis) {
  const double own = threshold(level);
  return std::isinf(own) ? own : own - hysteresis * (own - threshold(level - 1));
}

std::size_t pick_from(const auto& threshold, std::size_t levels, double metric, std::size_t current,
                      double hysteresis) {
  if (std::isnan(metric)) return current;
  std::size_t passed = 0;
  while (passed < levels && threshold(passed) <= metric) ++passed;
  const std::size_t natural = passed > 0 ? passed - 1 : 0;
  return natural >= current || metric < drop_limit(threshold, current, hysteresis) ? natural
                                                                                   : current;
}

/// The metrics for which `pick_from` keeps `level`, on a ladder whose thresholds never fall.
Band band_of(const auto& threshold, std::size_t levels, std::size_t level, double hysteresis) {
  return {level > 0 ? drop_limit(threshold, level, hysteresis) : kNaN,
          level + 1 < levels ? threshold(level + 1) : kNaN};
}

}  // namespace lodestream::lod
