#include "render/projection.hpp"

#include <algorithm>
#include <cmath>
#include <glm/glm.hpp>
#include <limits>

#include "render/constants.hpp"
#include "scene/mesh_buffer.hpp"
#include "scene/point_buffer.hpp"

namespace lodestream::render {
namespace {

// Narrower soft points would flicker as they cross pixels.
constexpr float kLeastGlow = 3;
// The points of a sparse layer are few, and each should be seen.
constexpr float kLeastSparse = 4;

// A disc two spacings wide closes a scanned surface, so a spacing serves as a radius.
PointSize point_size(const Camera& camera, const Look& look, const LayerLook& layer, Sizing sizing,
                     bool coarse) {
  const bool opaque = layer.blend == Blend::opaque;
  const auto pixel = static_cast<float>(look.supersample);
  if (layer.optics) {
    constexpr double kLeastWithOptics = 1.5;
    const auto least = static_cast<float>(pixel * layer.point_size.value_or(kLeastWithOptics));
    const double per_radius = 2 * kGlowPerRadius * look.spacing_unit * camera.focal_length();
    return {layer.point_size ? 0 : static_cast<float>(per_radius), least,
            std::max(least, 0.5F * static_cast<float>(camera.height))};
  }
  const auto widest = static_cast<float>(
      layer.point_size.value_or(pixel * widest_point(layer, camera.height / look.supersample)));
  if (opaque && layer.point_size) return {.least = widest, .most = widest};
  const double across = 2 * (opaque ? 1 : kGlowPerRadius);
  PointSize size{static_cast<float>(across * look.spacing_unit * camera.focal_length()), pixel,
                 widest};
  if (sizing == Sizing::sparse) size.least = pixel * kLeastSparse;
  if (!opaque)
    size.least = std::max(pixel * kLeastGlow, static_cast<float>(layer.point_size.value_or(0)));
  if (!opaque || coarse || sizing == Sizing::own) {
    size.most = std::max({widest, size.least, static_cast<float>(camera.height)});
  }
  if (layer.point_size && !coarse) size.per_radius = 0;
  return size;
}

void prepare_points(ProjectedItem& item, const Camera& camera, const Look& look) {
  const LayerLook& layer = *item.look;
  const Sizing sizing = item.as<PointBuffer>().format.sizing;
  item.size = point_size(camera, look, layer, sizing, item.buffer->coarse);
  item.balls = (sizing == Sizing::sparse || sizing == Sizing::own) && !layer.point_size;
  item.unlit = look.eye_dome_lighting && layer.lighting == Lighting::none;
  if (layer.point_size) {
    item.fixed_light = 0.5F * item.size.least / static_cast<float>(layer.usual_radius);
  }
}

void prepare_splats(ProjectedItem& item, const Camera& camera, const Look& look) {
  const Buffer& buffer = *item.buffer;
  // No direction is lengthened by more than the greatest row sum of this matrix allows.
  const glm::dmat3 squared = glm::transpose(buffer.basis) * buffer.basis;
  const glm::dvec3 sums = glm::abs(squared[0]) + glm::abs(squared[1]) + glm::abs(squared[2]);
  const double longest = std::sqrt(std::max({sums.x, sums.y, sums.z}));
  // Towards the edge of a picture, depth adds to the width of things.
  const double aside =
      camera.orthographic() ? 0 : 0.5 * kGuardBand * std::max(camera.width, camera.height);
  item.size = {
      .per_radius = static_cast<float>(2 * longest * std::hypot(camera.focal_length(), aside)),
      .least = 0,
      .most = std::numeric_limits<float>::max(),
      .extra =
          static_cast<float>(2 * reach_of(*item.look) * std::sqrt(kWidening) * look.supersample)};
  item.pixel_area = static_cast<float>(look.supersample * look.supersample);
  if (glm::determinant(buffer.basis) == 0) return;
  item.eye = glm::inverse(buffer.basis) *
             (camera.orthographic() ? -camera.forward * longest : camera.eye - buffer.origin);
}

void prepare_lines(ProjectedItem& item, const Camera& camera, const Look& look) {
  constexpr double kWidestInPictures = 4;
  const auto& buffer = item.as<LineBuffer>();
  constexpr double kLeastWithOptics = 3;
  const double usual = std::max<double>(look.supersample, buffer.format.width * camera.height);
  const double width = item.look->optics
                           ? look.supersample * item.look->line_width.value_or(kLeastWithOptics)
                           : item.look->line_width.value_or(usual);
  item.size = {.per_radius = static_cast<float>(2 * look.spacing_unit * camera.focal_length()),
               .least = static_cast<float>(std::max(width, 1.0)),
               .most = static_cast<float>(std::max(width, kWidestInPictures * camera.height))};
  if (item.look->optics) return;
  item.gain *= std::min(static_cast<float>(width), 1.0F);
  item.balls = buffer.format.radii && item.look->lighting != Lighting::none;
}

// The rows are made to take coordinates from `item.eye`, so that what is near the eye keeps all
// its digits however far it is from the origin.
void prepare_mesh(ProjectedItem& item, const Camera& camera, const Look& /*look*/) {
  const Buffer& buffer = *item.buffer;
  const glm::vec3 anchor = glm::inverse(buffer.basis) * (camera.eye - buffer.origin);
  item.size = {.least = 0, .most = 0};
  if (!std::isfinite(anchor.x + anchor.y + anchor.z)) return;
  item.eye = anchor;
  const glm::dvec3 from_eye = buffer.origin - camera.eye + buffer.basis * glm::dvec3(anchor);
  const double depth = glm::dot(from_eye, camera.forward);
  const glm::dvec2 aside(glm::dot(from_eye, camera.right), -glm::dot(from_eye, camera.up));
  const glm::vec2 at = camera.focal_length() * aside + 0.5 *
                                                           glm::dvec2(camera.width, camera.height) *
                                                           (camera.orthographic() ? 1 : depth);
  item.rows[0][3] = at.x;
  item.rows[1][3] = at.y;
  item.rows[2][3] = static_cast<float>(depth);
}

// The camera's position is taken off in doubles, so floats only ever hold distances from it.
ProjectedItem project_item(const DrawItem& item, const Camera& camera, const Look& look) {
  const Buffer& buffer = *item.buffer;
  const LayerLook& layer = buffer.look ? *buffer.look : look.layers[item.layer];
  const double focal = camera.focal_length();
  const std::array<glm::dvec3, 3> directions = {focal * camera.right, -focal * camera.up,
                                                camera.forward};
  const std::array<double, 3> centre = {0.5 * camera.width, 0.5 * camera.height, 0};
  ProjectedItem projected{.buffer = &buffer, .look = &layer};
  for (std::size_t i = 0; i < 3; ++i) {
    const bool flat = camera.orthographic();
    const glm::dvec3 direction = directions[i] + (flat ? 0 : centre[i]) * camera.forward;
    const glm::vec3 per_step = direction * buffer.basis;
    const double at_origin =
        glm::dot(direction, buffer.origin - camera.eye) + (flat ? centre[i] : 0);
    projected.rows[i] = {per_step.x, per_step.y, per_step.z, static_cast<float>(at_origin)};
  }
  double gain = layer.opacity;
  if (layer.blend != Blend::opaque && layer.blend != Blend::normal) {
    // Where the brightest wins, one level of a dissolve is always at full strength.
    gain *= layer.blend == Blend::max ? std::min(1.0F, 2 * item.weight) : item.weight;
    gain *= layer.exposure * (layer.glows() && !layer.optics ? look.glow_exposure : 1);
    if (layer.sums()) gain *= item.brightness;
  } else if (item.weight < 1) {
    projected.dither_first = static_cast<std::uint32_t>(std::ldexp(item.start, 32));
    projected.dither_count = static_cast<std::uint32_t>(std::ldexp(item.weight, 32));
  }
  projected.gain = static_cast<float>(gain);
  projected.tint = item.tint;
  projected.to_light =
      look.grade && !layer.optics && (layer.blend == Blend::opaque || layer.blend == Blend::normal);
  constexpr std::array kPrepare = {prepare_points, prepare_splats, prepare_lines, prepare_mesh};
  kPrepare[static_cast<std::size_t>(buffer.kind)](projected, camera, look);
  return projected;
}

}  // namespace

RasterView view_of(const Camera& camera, const Look& look) {
  return {.near_plane = static_cast<float>(camera.near_plane),
          .focal_length = static_cast<float>(camera.focal_length()),
          .orthographic = camera.orthographic(),
          .width = camera.width,
          .height = camera.height,
          .slabs = look.slabs,
          .windows = look.windows,
          .camera = &camera};
}

void project(std::span<const DrawItem> items, const Camera& camera, const Look& look,
             std::vector<ProjectedItem>& projected) {
  projected.clear();
  for (const DrawItem& item : items) {
    if (item.buffer->count > 0 && item.weight > 0)
      projected.push_back(project_item(item, camera, look));
  }
}

std::optional<PointSize> eye_dome_size(std::span<const ProjectedItem> items, const Camera& camera,
                                       const Look& look) {
  for (const ProjectedItem& item : items) {
    if (look.eye_dome_lighting && is_in_depth_buffer(item) &&
        item.buffer->kind == ElementKind::points)
      return point_size(camera, look, *item.look, Sizing::spacing, false);
  }
  return std::nullopt;
}

int least_eye_dome_step(int height) {
  return std::clamp((height + 540) / 1080, 1, kMostEyeDomeStep);
}

std::array<float, 3> backdrop_of(const Look& look) {
  std::array<float, 3> light{};
  for (std::size_t i = 0; i < 3 && look.grade && look.grade->backdrop; ++i)
    light[i] = linear_from_srgb(static_cast<float>((*look.grade->backdrop)[i]) / 255);
  return light;
}

std::vector<double> lights_among(std::span<const float> pixels) {
  std::vector<double> lights;
  for (const float light : pixels) {
    if (light > 0) lights.push_back(std::min(light, std::numeric_limits<float>::max()));
  }
  return lights;
}

// Normals go through the cofactors of the basis, which even a flattening one has.
NormalTurn turn_of_normals(const Buffer& buffer, const Camera& camera) {
  NormalTurn turn{};
  const glm::dmat3& b = buffer.basis;
  const glm::dmat3 cofactors(glm::cross(b[1], b[2]), glm::cross(b[2], b[0]),
                             glm::cross(b[0], b[1]));
  const double longest = std::max(
      {glm::length(cofactors[0]), glm::length(cofactors[1]), glm::length(cofactors[2]), 1e-300});
  for (std::size_t i = 0;
       const glm::dvec3& direction : {camera.right, -camera.up, camera.forward}) {
    const glm::vec3 row = direction * cofactors / longest;
    turn[i++] = {row.x, row.y, row.z};
  }
  return turn;
}

BlockBounds shown_box(const MeshBuffer& buffer, const RasterView& view) {
  BlockBounds shown = buffer.shown;
  for (const auto& [slab, axis, scale, shift] : buffer.cuts) {
    const auto a = static_cast<float>((view.slabs[slab].low - shift) / scale);
    const auto b = static_cast<float>((view.slabs[slab].high - shift) / scale);
    shown.min[axis] = std::max(shown.min[axis], std::min(a, b));
    shown.max[axis] = std::min(shown.max[axis], std::max(a, b));
  }
  return shown;
}

BlockBounds with_slack(BlockBounds shown, const BlockBounds& own) {
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const float slack = kCutRounding * std::max(std::abs(own.min[axis]), std::abs(own.max[axis]));
    shown.min[axis] -= slack;
    shown.max[axis] += slack;
  }
  return shown;
}

}  // namespace lodestream::render
