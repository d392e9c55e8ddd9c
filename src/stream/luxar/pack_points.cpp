#include <cmath>

#include "scene/point_buffer.hpp"
#include "stream/luxar/packing.hpp"

namespace lodestream::luxar {
namespace {

PointFormat point_format() {
  return {.wide = true, .sizing = Sizing::own, .light = true};
}

// What the cuts leave of a ball; 0 if nothing.
float radius_in(std::span<const Cut> cuts, const Vertices& points, std::size_t i, float radius) {
  double square = double{radius} * radius;
  for (const Cut& cut : cuts) {
    const double away = std::abs(points.coordinate(i, cut.dimension) - cut.at);
    if (!cut.discrete) square -= away * away;
    if (!(cut.discrete ? away <= cut.reach : square > 0)) return 0;
  }
  return static_cast<float>(std::sqrt(square));
}

std::unique_ptr<Buffer> pack_points(const Piece& piece, const Common& /*common*/) {
  const Vertices points(piece);
  const LayerLook& look = *piece.leaf.look;
  const std::span cuts = piece.section.cuts;
  std::vector<float> radii = points.read(piece.geometry.radii, 0.5F);
  std::vector<std::uint32_t> kept;
  kept.reserve(points.count());
  for (std::uint32_t i = 0; i < points.count(); ++i) {
    if (!cuts.empty() && radii[i] > 0) radii[i] = radius_in(cuts, points, i, radii[i]);
    if (points.passes(i) && radii[i] > 0 && radii[i] < kEndless) kept.push_back(i);
  }
  if (kept.empty()) return nullptr;
  const std::vector<glm::vec4> colors = points.colors();
  const std::vector<float> sharpnesses = points.read(piece.geometry.sharpnesses, 0.5F);

  auto buffer = std::make_unique<PointBuffer>();
  buffer->format = point_format();
  buffer->count = kept.size();
  buffer->memory = Pages(buffer->format.bytes_for(kept.size()), Pages::Touch::now);
  const bool folds = only_gives_light(look);
  if (!folds) buffer->color_scale = scale_of(colors);
  const auto per_unit = static_cast<float>(1 / piece.scene.spacing_unit);
  float* const to_radii = buffer->radii();
  float* const to_lights = buffer->lights();
  for (std::size_t first = 0; first < kept.size(); first += kBlockPoints) {
    auto& block = buffer->memory.as<PointBlock<float>>()[first / kBlockPoints];
    BlockBounds bounds = kNoBounds;
    for (std::size_t k = 0; k < kBlockPoints; ++k) {
      const std::uint32_t i = kept[std::min(first + k, kept.size() - 1)];
      const glm::vec3 place = points.place(i);
      const float radius = look.point_size ? 1 : std::clamp(radii[i] * per_unit, 1e-12F, 1e12F);
      const float scale = folds ? std::max(brightest(colors[i]), 1e-20F) : buffer->color_scale;
      for (int axis = 0; axis < 3; ++axis) block.axes[axis][k] = place[axis];
      block.looks[k] = color_bytes(colors[i], scale) | sharpness_byte(sharpnesses[i]) << 24;
      to_radii[first + k] = radius;
      to_lights[first + k] = radius * radius * colors[i].a * (folds ? scale : 1);
      include(bounds, place, radius);
    }
    buffer->bounds()[first / kBlockPoints] = bounds;
  }
  return buffer;
}

}  // namespace

Packer point_packer() {
  return {[](const LeafStyle&, const Geometry&, std::size_t count) {
            return point_format().bytes_for(count);
          },
          pack_points};
}

}  // namespace lodestream::luxar
