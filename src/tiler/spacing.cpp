#include "tiler/spacing.hpp"

#include <vector>

#include "scene/point_buffer.hpp"
#include "tiler/kernels.hpp"

namespace lodestream::tiler {
namespace {

// On a surface with one point per unit of area, points that are `lag` places apart in Z order lie
// about sqrt(lag) apart. A lag of several places reaches across a scanner's lines, and the mean of
// logarithms shrugs off the jumps of the curve.
constexpr std::size_t kLag = 8;

}  // namespace

std::uint8_t spacing_code(double log2_distance) {
  const double code = std::round(log2_distance * kSpacingSteps) + kSpacingOfUnit;
  return static_cast<std::uint8_t>(std::clamp(code, 0.0, 255.0));
}

Box measure_leaf(const Schema& schema, const Lattice& lattice, std::span<const std::byte> records,
                 std::uint8_t* spacings) {
  const std::size_t count = records.size() / schema.record_size;
  const std::size_t lag = std::clamp<std::size_t>(count / 4, 1, kLag);
  Box bounds;
  std::vector<LogSum> runs;
  for_each_run(schema, records, [&](const Positions& positions, std::size_t) {
    bounds.add(bounds_of(positions));
    runs.push_back(sum_log_distances(positions, lattice.scale, lag));
  });

  constexpr std::size_t kRun = Positions::kCapacity;
  if (runs.size() > 1 && count % kRun != 0) {  // a short last run borrows from the one before
    runs.back().sum += runs.end()[-2].sum;
    runs.back().terms += runs.end()[-2].terms;
  }
  const double log2_reach = 0.5 * std::log2(static_cast<double>(lag));
  for (std::size_t run = 0; run < runs.size(); ++run) {
    const auto [sum, terms] = runs[run];
    const std::uint8_t code = terms > 0 ? spacing_code(sum / terms - log2_reach) : 0;
    std::fill_n(spacings + run * kRun, std::min(kRun, count - run * kRun), code);
  }
  return bounds;
}

}  // namespace lodestream::tiler
