#pragma once

#include <cstdint>
#include <functional>
#include <glm/vec3.hpp>
#include <vector>

namespace lodestream::formats::lines {

/// In place of an index.
inline constexpr std::uint32_t kNobody = ~std::uint32_t{0};

struct Spot {
  glm::dvec3 place;
  double time;
};

/// Some programs give a cell and all its descendants one id, so that a track has several spots at a
/// time. For each of `count` spots in the order of time, this is the one that it comes from: the
/// nearest just before. Nothing, if a single line through them all has shorter segments.
[[nodiscard]] std::vector<std::uint32_t> find_branches(
    std::uint32_t count, const std::function<Spot(std::uint32_t)>& spot);

}  // namespace lodestream::formats::lines
