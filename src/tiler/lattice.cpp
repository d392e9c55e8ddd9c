#include "tiler/lattice.hpp"

#include "scene/statistics.hpp"

namespace lodestream::tiler {

Lattice Lattice::around(std::span<const glm::dvec3> sample, const Schema& schema) {
  const glm::dvec3 stretched_per_stored = schema.scale * schema.stretch;
  std::vector<glm::dvec3> stretched;
  for (const glm::dvec3& point : sample) stretched.push_back(point * stretched_per_stored);
  const Box box = robust_box(stretched);

  // With the origin just below the data, no plane cuts a thin sheet, such as land, until the
  // cubes are as small as it is thick. The margin is for what the sample missed.
  constexpr double kMargin = 0.02;
  const double longest = box.longest_side() > 0 ? box.longest_side() : 1;
  const double unit = longest * (1 + 2 * kMargin);
  const glm::dvec3 origin = box.min - kMargin * glm::max(box.extent(), 0.05 * longest);
  return {stretched_per_stored / unit, -origin / unit, unit};
}

std::vector<glm::dvec3> positions_of(const Schema& schema, std::span<const std::byte> records) {
  std::vector<glm::dvec3> points;
  for_each_run(schema, records, [&](const Positions& positions, std::size_t) {
    for (std::size_t i = 0; i < positions.count; ++i) points.push_back(positions[i]);
  });
  return points;
}

}  // namespace lodestream::tiler
