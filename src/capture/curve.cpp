#include "capture/curve.hpp"

#include <algorithm>
#include <glm/geometric.hpp>

namespace lodestream::capture {

void Curve::add(double time, const glm::dvec3& point) {
  times_.push_back(time);
  points_.push_back(point);
}

glm::dvec3 Curve::at(double time) const {
  if (time >= times_.back()) return points_.back();
  const auto i =
      static_cast<std::size_t>(std::ranges::upper_bound(times_, time) - times_.begin()) - 1;
  const double duration = times_[i + 1] - times_[i];
  const double u = (time - times_[i]) / duration;
  return points_[i] + u * u * (3 - 2 * u) * (points_[i + 1] - points_[i]) +
         duration * u * (1 - u) * ((1 - u) * velocity(i) - u * velocity(i + 1));
}

glm::dvec3 Curve::chord(std::size_t from, std::size_t to) const {
  return (points_[to] - points_[from]) / (times_[to] - times_[from]);
}

glm::dvec3 Curve::velocity(std::size_t i) const {
  if (i == 0) return chord(0, 1);
  if (i + 1 == points_.size()) return chord(i - 1, i);
  const glm::dvec3 through = chord(i - 1, i + 1);
  const double most = 3 * std::min(glm::length(chord(i - 1, i)), glm::length(chord(i, i + 1)));
  const double speed = glm::length(through);
  return speed > most ? through * (most / speed) : through;
}

}  // namespace lodestream::capture
