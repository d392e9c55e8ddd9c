// All that the CPU renderer needs to know of a kind of element.
//
// Opaque points and triangles are painted first, against a depth buffer, and then shaded. All else
// is projected into sprites, which are painted on a `Canvas` in one order of depth.
#pragma once

#include "render/cpu/canvas.hpp"
#include "render/cpu/frame.hpp"
#include "render/cpu/sprite_pile.hpp"
#include "render/renderer.hpp"

namespace lodestream::render {

/// It has no state, so threads share it.
class Painter {
 public:
  static constexpr std::size_t kMostSprites = 64;

  virtual ~Painter() = default;

  /// Paints the entries of `tile`, which are all of this kind and `is_in_depth_buffer`, over its
  /// `opaque_pixels`.
  virtual void paint_opaque(const Tile& /*tile*/, const RasterView& /*view*/) const {}

  /// Memory that `project` will read for a block, which is worth fetching ahead.
  [[nodiscard]] virtual std::span<const std::byte> memory_of(const ProjectedItem& /*item*/,
                                                             std::size_t /*block*/) const {
    return {};
  }

  /// Adds a sprite to `pile` for each element of a block that may draw on `area`, and
  /// `SpritePile::kMostOfABlock` at most. None may be nearer than the entry says.
  virtual void project(const ProjectedItem& item, const TileEntry& entry, const RasterView& view,
                       const Rect& area, SpritePile& pile) const = 0;

  /// Paints the sprites of `keys`, `kMostSprites` at most, in turn, through a `Brush`.
  virtual void paint(const SpritePile& pile, std::span<const SpriteKey> keys,
                     Canvas& canvas) const = 0;
};

[[nodiscard]] const Painter& point_painter();
[[nodiscard]] const Painter& splat_painter();
[[nodiscard]] const Painter& line_painter();
[[nodiscard]] const Painter& mesh_painter();

[[nodiscard]] inline const Painter& painter_of(ElementKind kind) {
  constexpr std::array kPainters = {point_painter, splat_painter, line_painter, mesh_painter};
  return kPainters[static_cast<std::size_t>(kind)]();
}

}  // namespace lodestream::render
