#include "tiler/spacing.hpp"

#include "scene/point_buffer.hpp"
#include "tiler/kernels.hpp"

namespace lodestream::tiler {
namespace {

// On a surface with one point per unit of area, points that are `lag` places apart in Z order lie
// about sqrt(lag) apart. A lag of several places reaches across a scanner's lines, and the mean of
// logarithms shrugs off the jumps of the curve.
constexpr std::size_t kLag = 8;

// Where next neighbours are closer than that suggests, the points are bunched, as along scan lines,
// and the gaps between them are wider. The estimate grows by this many octaves for each octave of
// bunching, up to a limit.
constexpr double kGrowthPerBunching = 1.7;
constexpr double kMostGrowth = 0.75;

// Four times the lag is one octave farther on a surface, and two along a line. A wire or a pole has
// no gaps to close but those between next neighbours.
constexpr double kOctavesOfALine = 1.6;

std::uint8_t spacing_of(const Positions& positions, const Lattice& lattice, std::size_t lag) {
  const auto far = mean_log_distance(positions, lattice.scale, lag);
  if (!far) return 0;
  const double even = *far - 0.5 * std::log2(static_cast<double>(lag));
  const double next = mean_log_distance(positions, lattice.scale, 1).value_or(even);
  const auto farther = mean_log_distance(positions, lattice.scale, 4 * lag);
  if (farther && *farther - *far > kOctavesOfALine) return spacing_code(next);
  return spacing_code(even + std::clamp(kGrowthPerBunching * (even - next), 0.0, kMostGrowth));
}

}  // namespace

std::uint8_t spacing_code(double log2_distance) {
  const double code = std::round(log2_distance * kSpacingSteps) + kSpacingOfUnit;
  return static_cast<std::uint8_t>(std::clamp(code, 0.0, 255.0));
}

Box measure_spacings(const Schema& schema, const Lattice& lattice,
                     std::span<const std::byte> records, std::uint8_t* spacings) {
  const std::size_t count = records.size() / schema.record_size;
  const std::size_t lag = std::clamp<std::size_t>(count / 4, 1, kLag);
  Box bounds;
  std::uint8_t code = 0;
  for_each_run(schema, records, [&](const Positions& positions, std::size_t first) {
    bounds.add(bounds_of(positions));
    if (first == 0 || positions.count >= 4 * kLag) code = spacing_of(positions, lattice, lag);
    std::fill_n(spacings + first, positions.count, code);
  });
  return bounds;
}

}  // namespace lodestream::tiler
