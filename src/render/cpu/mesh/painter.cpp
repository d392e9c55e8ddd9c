#include "render/cpu/painter.hpp"

#include <hwy/cache_control.h>

#include "render/cpu/mesh/large_triangle.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "render/cpu/mesh/painter.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "render/cpu/mesh/opaque-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lodestream::render::HWY_NAMESPACE {
namespace {

struct TriangleSprite {
  std::array<Corner, 3> corners;
  const RasterView* view;
  std::uint32_t item;
  std::uint16_t block;
  std::uint16_t index;
};

// A block lies in a dozen short stretches, which the processor would not foresee.
void fetch(const ProjectedItem& item, std::size_t index) {
  const auto& buffer = item.as<MeshBuffer>();
  const MeshBlock& block = buffer.blocks[index];
  const auto stretch = [](const auto* plane, std::size_t first, std::size_t count) {
    for (std::size_t i = 0; plane != nullptr && i < count; i += 64 / sizeof *plane) {
      hwy::Prefetch(plane + first + i);
    }
  };
  hwy::Prefetch(&buffer.bounds[index]);
  stretch(buffer.triangles, block.first_triangle, block.triangles);
  for (std::size_t axis = 0; axis < 3; ++axis) {
    stretch(buffer.position[axis], block.first_vertex, block.vertices);
    stretch(buffer.color[axis], block.first_vertex, block.vertices);
    if (buffer.format.lighting != Lighting::smooth) continue;
    stretch(buffer.normal[axis], block.first_vertex, block.vertices);
  }
}

void paint_opaque_triangles(const Tile& tile, const RasterView& view) {
  OpaqueMeshPainter painter(tile, view);
  for (auto entry = tile.entries.begin(); entry != tile.entries.end(); ++entry) {
    if (entry + 1 != tile.entries.end()) fetch(tile.items[entry[1].item], entry[1].block);
    painter.paint(tile.items[entry->item], entry->block);
  }
}

void project_triangles(const ProjectedItem& item, const TileEntry& entry, const RasterView& view,
                       const Rect& area, SpritePile& pile) {
  const MeshBlock& block = item.as<MeshBuffer>().blocks[entry.block];
  BlockCorners block_corners(view);
  block_corners.project(item, block);
  for (std::size_t first = 0; first < block.triangles; first += kLanes) {
    std::uint64_t seen = hn::BitsFromMask(Floats(), block_corners.triangles(first, area).seen);
    for (; seen != 0; seen &= seen - 1) {
      const auto index = static_cast<std::uint16_t>(first + std::countr_zero(seen));
      const auto corners = block_corners.triangle(index);
      const float middle = (corners[0].depth + corners[1].depth + corners[2].depth) / 3;
      pile.add<TriangleSprite>(ElementKind::mesh, std::max(entry.nearest, middle)) = {
          corners, &view, entry.item, entry.block, index};
    }
  }
}

void paint_triangles(const SpritePile& pile, std::span<const SpriteKey> keys, Canvas& canvas) {
  TrianglePieces pieces;
  for (const SpriteKey key : keys) {
    const auto& [corners, view, number, block, index] = pile.at<TriangleSprite>(key);
    const ProjectedItem& item = canvas.items[number];
    const MeshSurface surface(item, block, *view);
    const Brush<false> brush(canvas, item);
    const auto is_hidden = [&](int row, int column, std::size_t, FloatMask, FloatVec)
                               HWY_ATTR { return (canvas.open[row] >> column & 1) == 0; };
    const auto put = [&](int row, int column, std::size_t part, FloatMask covered,
                         const Colors& colors, FloatVec alpha, FloatVec depth) HWY_ATTR {
      brush.put(row, column, part, hn::IfThenElseZero(covered, alpha),
                times(colors, all(1.0F / 255)), depth);
      ++canvas.work;
    };
    const std::size_t count = set_up(corners, surface, index, *view, canvas.area, pieces);
    for (const LargeTriangle& piece : std::span(pieces).first(count)) {
      fill(piece, surface, *view, canvas.area, is_hidden, put);
    }
  }
}

}  // namespace
}  // namespace lodestream::render::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lodestream::render {

HWY_EXPORT(paint_opaque_triangles);
HWY_EXPORT(project_triangles);
HWY_EXPORT(paint_triangles);

namespace {

class MeshPainter final : public Painter {
 public:
  void paint_opaque(const Tile& tile, const RasterView& view) const override {
    HWY_DYNAMIC_DISPATCH(paint_opaque_triangles)(tile, view);
  }

  void project(const ProjectedItem& item, const TileEntry& entry, const RasterView& view,
               const Rect& area, SpritePile& pile) const override {
    HWY_DYNAMIC_DISPATCH(project_triangles)(item, entry, view, area, pile);
  }

  void paint(const SpritePile& pile, std::span<const SpriteKey> keys,
             Canvas& canvas) const override {
    HWY_DYNAMIC_DISPATCH(paint_triangles)(pile, keys, canvas);
  }
};

}  // namespace

const Painter& mesh_painter() {
  static const MeshPainter kPainter;
  return kPainter;
}

}  // namespace lodestream::render
#endif
