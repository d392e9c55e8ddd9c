#pragma once

#include "base/workers.hpp"
#include "formats/mesh/model.hpp"

namespace lodestream::formats::mesh {

/// Drops the triangles that have a vertex which is not finite, and returns their number.
std::uint64_t drop_unusable(Model& model);

/// Which triangles of a model meet where. Vertices in the very same place count as one.
class Surface {
 public:
  /// `model` must outlive this.
  explicit Surface(const Model& model);

  [[nodiscard]] std::size_t place_count() const { return starts_.size() - 1; }
  /// The corners at a place, which count through those of all triangles. There may be none.
  [[nodiscard]] std::span<const std::uint32_t> corners_at(std::size_t place) const {
    return std::span(corners_).subspan(starts_[place], starts_[place + 1] - starts_[place]);
  }
  /// Whether an edge from the place has a triangle on one side only.
  [[nodiscard]] bool is_on_border(std::size_t place) const;

  /// A normal for each corner: that of `given`, which may be null, or else the mean of the faces
  /// around it that no crease parts from its own.
  [[nodiscard]] Column normals(const Column* given, Workers& workers) const;

 private:
  [[nodiscard]] std::uint32_t vertex_at(std::uint32_t corner, std::uint32_t onward = 0) const {
    return model_.triangles[corner / 3][(corner + onward) % 3];
  }
  [[nodiscard]] bool has_flat_faces(std::span<const glm::vec3> faces) const;

  const Model& model_;
  std::vector<std::uint32_t> places_;  // of the vertices
  std::vector<std::uint32_t> starts_;
  std::vector<std::uint32_t> corners_;
};

}  // namespace lodestream::formats::mesh
