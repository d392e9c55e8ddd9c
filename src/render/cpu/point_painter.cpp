#include "render/cpu/glow.hpp"
#include "render/cpu/painter.hpp"
#include "render/cpu/raster.hpp"

namespace lodestream::render {
namespace {

class PointPainter final : public Painter {
 public:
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

const Painter& point_painter() {
  static const PointPainter kPainter;
  return kPainter;
}

}  // namespace lodestream::render
