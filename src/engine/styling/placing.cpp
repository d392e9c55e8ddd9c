#include "engine/styling/placing.hpp"

#include <algorithm>
#include <cmath>
#include <glm/matrix.hpp>
#include <glm/trigonometric.hpp>

#include "base/fail.hpp"
#include "scene/camera.hpp"

namespace lodestream::engine {
namespace {

using stream::StyledLayer;

glm::dmat3 diagonal(const glm::dvec3& factors) {
  return {factors.x, 0, 0, 0, factors.y, 0, 0, 0, factors.z};
}

// Quarter turns are exact, so that they keep the axes apart.
glm::dmat3 turn_about(int axis, double degrees) {
  const auto snapped = [&](double x) { return std::fmod(degrees, 90) == 0 ? std::round(x) : x; };
  const double angle = glm::radians(std::fmod(degrees, 360));
  const int from = (axis + 1) % 3;
  const int to = (axis + 2) % 3;
  glm::dmat3 turn{1};
  turn[from][from] = turn[to][to] = snapped(std::cos(angle));
  turn[from][to] = snapped(std::sin(angle));
  turn[to][from] = -turn[from][to];
  return turn;
}

// In source coordinates, whose units are `stretch` long: a turn is rigid whatever the voxels.
glm::dmat4 matrix_of(const Transform& transform, const glm::dvec3& stretch) {
  glm::dmat4 matrix{1};
  if (transform.matrix) {
    for (int i = 0; i < 12; ++i) matrix[i % 4][i / 4] = (*transform.matrix)[i / 4][i % 4];
    return matrix;
  }
  glm::dmat3 linear = diagonal(to_glm(transform.scale));
  for (int axis = 0; axis < 3; ++axis) linear = turn_about(axis, transform.rotate[axis]) * linear;
  for (int i = 0; i < 9; ++i) linear[i / 3][i % 3] *= stretch[i / 3] / stretch[i % 3];
  const glm::dvec3 pivot = to_glm(transform.pivot);
  matrix = linear;
  matrix[3] = {pivot - linear * pivot + to_glm(transform.translate), 1};
  return matrix;
}

// Layers in different coordinate systems make a picture in which each is a speck.
void warn_if_far_apart(std::span<const StyledLayer> styles, Monitor& monitor) {
  Box all;
  double sizes = 0;
  for (const StyledLayer& style : styles) {
    const Box box = world_box(style, style.axes[2].range);
    all.add(box);
    sizes += box.longest_side();
  }
  if (sizes > 0 && all.longest_side() > 50 * sizes) {
    monitor.warn("the layers lie far apart; check that they share a coordinate system");
  }
}

// A layer that has been turned is taken to be as the user wants it.
void warn_if_ups_differ(std::span<const StyledLayer> styles, Monitor& monitor) {
  const store::LayerManifest* first = nullptr;
  for (const StyledLayer& style : styles) {
    const store::LayerManifest& layer = style.layer->manifest();
    const glm::dmat3 linear(style.transform);
    if (layer.schema.kind != ElementKind::splats ||
        linear != diagonal(glm::abs(glm::dvec3(linear[0].x, linear[1].y, linear[2].z)))) {
      continue;
    }
    if (first == nullptr) first = &layer;
    if (layer.schema.up == first->schema.up) continue;
    const glm::dvec3 from = direction_of(layer.schema.up);
    const glm::dvec3 to = direction_of(first->schema.up);
    const glm::ivec3 turn = from != -to   ? 90.0 * glm::cross(from, to)
                            : from.x == 0 ? glm::dvec3(180, 0, 0)
                                          : glm::dvec3(0, 0, 180);
    monitor.warn(
        fmt::format(R"({0} has {1} up, but {2} has {3}; to match them, give {0} "transform": )"
                    R"({{"rotate": [{4}, {5}, {6}]}} in a scene file)",
                    layer.name, kAxisNames[static_cast<int>(layer.schema.up)], first->name,
                    kAxisNames[static_cast<int>(first->schema.up)], turn.x, turn.y, turn.z));
  }
}

}  // namespace

const char* fault_of(const Transform& transform) {
  constexpr double kMostScale = 1e12;
  constexpr double kFarthest = 1e15;
  if (transform.matrix && transform != Transform{.matrix = transform.matrix}) {
    return "has either a matrix, or translate, rotate, scale and pivot";
  }
  const glm::dmat4 matrix = matrix_of(transform, glm::dvec3(1));
  glm::dmat3 directions;
  for (int axis = 0; axis < 3; ++axis) {
    const double length = glm::length(matrix[axis]);
    if (!(length <= kMostScale && std::abs(matrix[3][axis]) <= kFarthest)) {
      return "must be finite: it may scale by 1e12 and move by 1e15 at most";
    }
    directions[axis] = length * kMostScale >= 1 ? matrix[axis] / length : glm::dvec4(0);
  }
  if (std::abs(glm::determinant(directions)) < 1e-9) {
    return "is singular: it would flatten the layer";
  }
  return nullptr;
}

glm::dmat4 matrix_of(const Transform& transform) {
  return matrix_of(transform, glm::dvec3(1));
}

void set_transform(StyledLayer& style, const Transform& transform) {
  if (transform == Transform()) return;
  const store::LayerManifest& layer = style.layer->manifest();
  const glm::dmat4 own = matrix_of(transform, layer.schema.stretch);
  std::array<std::optional<int>, 3> world_axis;  // of each of the position's
  for (int axis = 0; axis < 3; ++axis) {
    if (const auto shown = style.position_axis(axis)) world_axis[*shown] = axis;
  }
  for (int to = 0; to < 3; ++to) {
    if (!world_axis[to]) continue;
    const int row = *world_axis[to];
    const double stretch = style.axes[row].stretch;
    style.transform[3][row] = stretch * own[3][to];
    for (int from = 0; from < 3; ++from) {
      if (const auto column = world_axis[from]) {
        style.transform[*column][row] = own[from][to] * (stretch / style.axes[*column].stretch);
      } else if (own[from][to] != 0 &&
                 (layer.bounds.min[from] != 0 || layer.bounds.max[from] != 0)) {
        fail("{}: its transform turns {} into {}, so --axes must display both or neither",
             layer.name, kAxisNames[from], kAxisNames[to]);
      }
    }
  }
}

double size_factor(const StyledLayer& style) {
  // Only the axes along which the layer extends count: a plane may be scaled by [2, 2, 1].
  const Box& bounds = style.layer->manifest().bounds;
  glm::dmat3 products = glm::transpose(glm::dmat3(style.transform)) * glm::dmat3(style.transform);
  int extended = 0;
  for (int axis = 0; axis < 3; ++axis) {
    const auto own = style.position_axis(axis);
    if (own && (bounds.extent()[*own] > 0 || bounds.longest_side() == 0)) {
      ++extended;
      continue;
    }
    for (int i = 0; i < 3; ++i) products[i][axis] = products[axis][i] = i == axis ? 1 : 0;
  }
  const double volume = glm::determinant(products);
  return extended > 0 && volume > 0 ? std::pow(volume, 0.5 / extended) : 1;
}

Box world_box(const StyledLayer& style, const stream::Interval& third) {
  const Box& bounds = style.layer->manifest().bounds;
  Box box;
  glm::dvec3 stretch;
  for (int axis = 0; axis < 3; ++axis) {
    const auto own = style.position_axis(axis);
    box.min[axis] = own ? bounds.min[*own] : style.axes[axis].range.low;
    box.max[axis] = own ? bounds.max[*own] : style.axes[axis].range.high;
    stretch[axis] = style.axes[axis].stretch;
  }
  const stream::Interval whole{box.min.z, box.max.z};
  box.min.z = std::clamp(third.low, whole.low, whole.high);
  box.max.z = std::clamp(third.high, whole.low, whole.high);
  return box.mapped(stretch).transformed(style.transform);
}

void warn_of_misfits(std::span<const StyledLayer> styles, Monitor& monitor) {
  warn_if_far_apart(styles, monitor);
  warn_if_ups_differ(styles, monitor);
}

}  // namespace lodestream::engine
