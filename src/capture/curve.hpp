#pragma once

#include <glm/vec3.hpp>
#include <vector>

namespace lodestream::capture {

/// A cubic curve through timed points. Its speed at a point is that of the chord between the
/// neighbours, but no more than three times that of either step: so it does not swing wide, and it
/// rests between two points that are equal.
class Curve {
 public:
  /// Times must rise.
  void add(double time, const glm::dvec3& point);
  /// @pre `time` is not before the first point's.
  [[nodiscard]] glm::dvec3 at(double time) const;

 private:
  [[nodiscard]] glm::dvec3 chord(std::size_t from, std::size_t to) const;
  [[nodiscard]] glm::dvec3 velocity(std::size_t i) const;

  std::vector<double> times_;
  std::vector<glm::dvec3> points_;
};

}  // namespace lodestream::capture
