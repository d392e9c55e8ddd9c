#include <algorithm>

#include "render/cpu/cover.hpp"
#include "render/cpu/glow.hpp"
#include "render/cpu/painter.hpp"
#include "render/cpu/raster.hpp"
#include "scene/point_buffer.hpp"

namespace lodestream::render {
namespace {

// Narrower soft points would flicker as they cross pixels.
constexpr float kLeastGlow = 3;
// The points of a sparse layer are few, and each should be seen.
constexpr float kLeastSparse = 4;

class PointPainter final : public Painter {
 public:
  void prepare(ProjectedItem& item, const Camera& camera, const Look& look) const override {
    const LayerLook& layer = *item.look;
    const Sizing sizing = item.as<PointBuffer>().format.sizing;
    item.size = point_size(camera, look, layer, sizing, item.buffer->coarse);
    item.balls = (sizing == Sizing::sparse || sizing == Sizing::own) && !layer.point_size;
    item.unlit = look.eye_dome_lighting && layer.lighting == Lighting::none;
    if (layer.point_size) {
      item.fixed_light = 0.5F * item.size.least / static_cast<float>(layer.usual_radius);
    }
  }

  void cover(const ProjectedItem& item, const RasterView& view, BlockCover* covers) const override {
    cover_blocks(item, view, item.as<PointBuffer>().bounds(), covers);
  }

  [[nodiscard]] bool paints_opaque() const override { return true; }

  void paint_opaque(const Tile& tile, const RasterView& view) const override {
    paint_opaque_points(tile, view);
  }

  void project(const ProjectedItem& item, const TileEntry& entry, const RasterView& view,
               const Rect& area, SpritePile& pile) const override {
    project_soft_points(item, entry, view, area, pile);
  }

  void paint(const SpritePile& pile, std::span<const SpriteKey> keys,
             Canvas& canvas) const override {
    paint_soft_points(pile, keys, canvas);
  }
};

}  // namespace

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

const Painter& point_painter() {
  static const PointPainter kPainter;
  return kPainter;
}

}  // namespace lodestream::render
