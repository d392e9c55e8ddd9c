#pragma once

#include <glm/common.hpp>
#include <glm/mat4x4.hpp>
#include <glm/vec3.hpp>
#include <glm/vector_relational.hpp>
#include <limits>

namespace lodestream {

/// An axis-aligned box that includes its faces. It starts empty.
struct Box {
  glm::dvec3 min{std::numeric_limits<double>::infinity()};
  glm::dvec3 max{-std::numeric_limits<double>::infinity()};

  [[nodiscard]] bool empty() const { return !glm::all(glm::lessThanEqual(min, max)); }
  [[nodiscard]] glm::dvec3 extent() const { return max - min; }
  [[nodiscard]] glm::dvec3 centre() const { return 0.5 * (min + max); }
  [[nodiscard]] double longest_side() const {
    const glm::dvec3 sides = extent();
    return glm::max(sides.x, glm::max(sides.y, sides.z));
  }
  [[nodiscard]] bool contains(const glm::dvec3& point) const {
    return glm::all(glm::lessThanEqual(min, point)) && glm::all(glm::lessThanEqual(point, max));
  }

  void add(const glm::dvec3& point) { add(Box{point, point}); }
  void add(const Box& other) {
    min = glm::min(min, other.min);
    max = glm::max(max, other.max);
  }

  [[nodiscard]] Box intersection(const Box& other) const {
    return {glm::max(min, other.min), glm::min(max, other.max)};
  }
  /// The box of point * scale + shift. A scale may be negative. @pre The box is not empty.
  [[nodiscard]] Box mapped(const glm::dvec3& scale, const glm::dvec3& shift = {}) const {
    const glm::dvec3 a = min * scale + shift;
    const glm::dvec3 b = max * scale + shift;
    return {glm::min(a, b), glm::max(a, b)};
  }

  /// The box of its corners under an affine map. @pre The box is not empty.
  [[nodiscard]] Box transformed(const glm::dmat4& map) const {
    Box box{map[3], map[3]};
    for (int axis = 0; axis < 3; ++axis) {
      const Box along = Box{glm::dvec3(min[axis]), glm::dvec3(max[axis])}.mapped(map[axis]);
      box = {box.min + along.min, box.max + along.max};
    }
    return box;
  }

  bool operator==(const Box&) const = default;
};

}  // namespace lodestream
