#include "formats/mesh/surface.hpp"

#include <meshoptimizer.h>

#include <cmath>
#include <glm/geometric.hpp>
#include <numeric>

namespace lodestream::formats::mesh {
namespace {

// The cosines of the angles between faces that make a crease: 35 degrees on a model with flat
// faces, as from CAD, and 80 on any other, whose angles mostly come of coarse sampling.
constexpr float kCreaseOfSolids = 0.82F;
constexpr float kCreaseOfScans = 0.17F;
// More faces than this around a crease, as at the tip of a cone, are not compared in pairs.
constexpr std::size_t kMostCompared = 48;

glm::dvec3 unit(const glm::dvec3& v) {
  const double length = glm::length(v);
  return std::isnormal(length) ? v * (1 / length) : glm::dvec3(0);
}

// Files do not always wind their faces alike.
glm::vec3 turned_towards(const glm::vec3& normal, const glm::vec3& other) {
  return glm::dot(normal, other) < 0 ? -normal : normal;
}

}  // namespace

std::uint64_t drop_unusable(Model& model) {
  const auto is_finite = [](const glm::dvec3& p) { return std::isfinite(p.x + p.y + p.z); };
  for (glm::dvec3& position : model.positions) position += 0.0;  // -0 is in the place of 0
  if (std::ranges::all_of(model.positions, is_finite)) return 0;
  std::size_t kept = 0;
  for (std::size_t i = 0; i < model.triangles.size(); ++i) {
    const auto usable = [&](std::uint32_t vertex) { return is_finite(model.positions[vertex]); };
    if (!std::ranges::all_of(model.triangles[i], usable)) continue;
    for (Column& column : model.columns) {
      if (column.per == Column::Per::vertex) continue;
      const std::size_t size = column.size() * (column.per == Column::Per::corner ? 3 : 1);
      std::memmove(&column.values[kept * size], &column.values[i * size], size);
    }
    model.triangles[kept++] = model.triangles[i];
  }
  const std::size_t dropped = model.triangles.size() - kept;
  model.triangles.resize(kept);
  return dropped;
}

Surface::Surface(const Model& model) : model_(model), places_(model.positions.size()) {
  const std::size_t count =
      meshopt_generateVertexRemap(places_.data(), nullptr, places_.size(), model.positions.data(),
                                  places_.size(), sizeof(glm::dvec3));
  starts_.resize(count + 1);
  corners_.resize(3 * model.triangles.size());
  for (const Triangle& triangle : model.triangles) {
    for (const std::uint32_t vertex : triangle) ++starts_[places_[vertex]];
  }
  std::inclusive_scan(starts_.begin(), starts_.end(), starts_.begin());
  for (auto corner = static_cast<std::uint32_t>(corners_.size()); corner-- > 0;) {
    corners_[--starts_[places_[vertex_at(corner)]]] = corner;
  }
}

// Inside a surface each neighbour comes twice.
bool Surface::is_on_border(std::size_t place) const {
  std::uint64_t unpaired = 0;
  for (const std::uint32_t corner : corners_at(place)) {
    for (const std::uint32_t onward : {1, 2}) {
      unpaired ^= (places_[vertex_at(corner, onward)] + std::uint64_t{1}) * 0x9E3779B97F4A7C15U;
    }
  }
  return unpaired != 0;
}

bool Surface::has_flat_faces(std::span<const glm::vec3> faces) const {
  constexpr std::size_t kProbes = 4096;
  std::size_t probes = 0;
  std::size_t flat = 0;
  for (std::size_t i = 0; i < faces.size(); i += faces.size() / kProbes + 1, ++probes) {
    const auto around = corners_at(places_[model_.triangles[i][0]]);
    flat += std::ranges::any_of(around.first(std::min(around.size(), kMostCompared)),
                                [&](std::uint32_t corner) {
                                  const glm::vec3 change = faces[corner / 3] - faces[i];
                                  return corner / 3 != i && glm::dot(change, change) < 1e-8F;
                                });
  }
  return 3 * flat > probes;
}

Column Surface::normals(const Column* given, Workers& workers) const {
  Column column = Column::standard(field_names::kNormal, Column::Per::corner);
  column.values.resize(corners_.size() * sizeof(Normal));
  auto* normals = reinterpret_cast<Normal*>(column.values.data());
  for (std::size_t corner = 0; given != nullptr && corner < corners_.size(); ++corner) {
    normals[corner] = load<Normal>(&given->values[model_.row_of(*given, corner) * sizeof(Normal)]);
  }
  if (std::find(normals, normals + corners_.size(), Normal{}) == normals + corners_.size()) {
    return column;
  }

  const auto edge = [&](std::uint32_t corner, std::uint32_t onward) {
    return model_.positions[vertex_at(corner, onward)] - model_.positions[vertex_at(corner)];
  };
  std::vector<glm::vec3> faces(model_.triangles.size());
  for (std::uint32_t i = 0; i < faces.size(); ++i) {
    faces[i] = unit(glm::cross(edge(3 * i, 1), edge(3 * i, 2)));
  }
  const float crease = has_flat_faces(faces) ? kCreaseOfSolids : kCreaseOfScans;
  const float half_crease = std::sqrt(0.5F + 0.5F * crease);

  const auto set_normals_at = [&](std::size_t place, std::vector<glm::vec3>& weighted) {
    const auto around = corners_at(place);
    weighted.clear();
    glm::vec3 mean(0);
    for (const std::uint32_t corner : around) {
      // Faces count by the chord of their angle, so that it matters little how they are cut up.
      const glm::dvec3 a = edge(corner, 1);
      const glm::dvec3 b = edge(corner, 2);
      const double cos = glm::dot(a, b) / std::sqrt(glm::dot(a, a) * glm::dot(b, b));
      const float weight = std::sqrt(std::max(1e-6F, 1 - static_cast<float>(cos)));
      const glm::vec3 part = weight * faces[corner / 3];
      if (around.size() <= kMostCompared) weighted.push_back(part);
      mean += turned_towards(part, mean);
    }
    mean = unit(mean);
    const Normal shared = to_normal(mean);
    const bool smooth = std::ranges::all_of(around, [&](std::uint32_t corner) {
      const glm::vec3& face = faces[corner / 3];
      return std::abs(glm::dot(face, mean)) >= half_crease || face == glm::vec3(0);
    });
    for (const std::uint32_t corner : around) {
      if (normals[corner] != Normal{}) continue;
      normals[corner] = shared;
      const glm::vec3& own = faces[corner / 3];
      if (smooth || own == glm::vec3(0)) continue;
      glm::vec3 sum(0);
      for (std::size_t i = 0; i < weighted.size(); ++i) {
        if (glm::dot(faces[around[i] / 3], own) >= crease) sum += weighted[i];
      }
      normals[corner] = to_normal(sum != glm::vec3(0) ? sum : own);
    }
  };
  constexpr std::size_t kPlaces = 8192;  // for each task
  workers.for_each(place_count() / kPlaces + 1, [&](std::size_t task, unsigned /*worker*/) {
    std::vector<glm::vec3> weighted;
    const std::size_t end = std::min(place_count(), (task + 1) * kPlaces);
    for (std::size_t place = task * kPlaces; place < end; ++place) set_normals_at(place, weighted);
  });
  return column;
}

}  // namespace lodestream::formats::mesh
