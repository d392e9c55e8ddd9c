#include <algorithm>
#include <glm/geometric.hpp>

#include "formats/mesh/model.hpp"

namespace lodestream::formats::mesh {

void triangulate(std::span<const glm::dvec3> positions, std::span<const std::uint32_t> polygon,
                 std::vector<Triangle>& triangles) {
  const auto count = static_cast<std::uint32_t>(polygon.size());
  triangles.clear();
  if (count <= 3) return triangles.resize(count / 3, {0, 1, 2});
  const auto at = [&](std::uint32_t i) { return positions[polygon[i]] - positions[polygon[0]]; };
  glm::dvec3 normal(0);
  for (std::uint32_t i = 2; i < count; ++i) normal += glm::cross(at(i - 1), at(i));
  const auto turn = [&](std::uint32_t a, std::uint32_t b, std::uint32_t c) {
    return glm::dot(glm::cross(at(b) - at(a), at(c) - at(a)), normal);
  };
  std::vector<std::uint32_t> dents;
  std::vector<std::uint32_t> next(count);
  for (std::uint32_t i = 0; i < count; ++i) {
    next[i] = (i + 1) % count;
    if (turn((i + count - 1) % count, i, next[i]) < 0) dents.push_back(i);
  }
  // Ears are cut off one by one. A polygon that crosses itself may have none, so the search has an
  // end.
  std::int64_t patience = std::int64_t{20'000} * count;
  bool fan = dents.empty();
  for (std::uint32_t a = 0, left = count, failures = 0; left >= 3;) {
    const std::uint32_t b = next[a];
    const std::uint32_t c = next[b];
    const auto is_in_ear = [&](std::uint32_t p) {
      return at(p) != at(a) && at(p) != at(b) && at(p) != at(c) && turn(a, b, p) >= 0 &&
             turn(b, c, p) >= 0 && turn(c, a, p) >= 0;
    };
    patience -= std::ssize(dents);
    fan = fan || patience < 0 || failures > left;
    if (fan || (turn(a, b, c) >= 0 && std::ranges::none_of(dents, is_in_ear))) {
      triangles.push_back({a, b, c});
      next[a] = c;
      if (!fan) std::erase(dents, b);
      --left;
      failures = 0;
    } else {
      a = b;
      ++failures;
    }
  }
}

}  // namespace lodestream::formats::mesh
