#pragma once

#include <cstdint>
#include <glm/vec2.hpp>
#include <glm/vec3.hpp>
#include <optional>
#include <vector>

namespace lodestream::demo {

/// A number in [0, 1) that depends on nothing but its arguments.
[[nodiscard]] double noise_at(std::uint64_t seed, std::int64_t a, std::int64_t b);

/// What a laser pulse hits.
struct Echo {
  glm::dvec3 position;  ///< metres from the island's centre, at sea level
  glm::dvec3 color;     ///< from 0 to 1, in sunlight
  std::uint8_t kind;    ///< a LAS class
};

/// Mountains, woods, fields and a harbour town, in a round sea.
class Island {
 public:
  static constexpr double kRadius = 1000;
  static constexpr glm::dvec2 kTown{300, -520};

  explicit Island(std::uint64_t seed);

  /// `chance`, in [0, 1), decides where on a wall or in a crown the pulse ends.
  [[nodiscard]] Echo echo(const glm::dvec2& at, double chance) const;

 private:
  struct Ground {
    double height;
    double slope;
    double light;
  };

  [[nodiscard]] double waves(const glm::dvec2& at, std::uint64_t layer) const;
  [[nodiscard]] double relief(const glm::dvec2& at) const;
  [[nodiscard]] Ground ground(const glm::dvec2& at) const;
  [[nodiscard]] glm::dvec3 soil(const glm::dvec2& at, const Ground& ground) const;
  [[nodiscard]] std::optional<Echo> house(const glm::dvec2& at, double chance) const;
  [[nodiscard]] std::optional<Echo> tree(const glm::dvec2& at, double chance) const;

  std::uint64_t seed_;
  std::vector<glm::vec3> map_;  // a `Ground` for each cell
};

}  // namespace lodestream::demo
