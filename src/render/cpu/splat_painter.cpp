// The footprint of a splat is its Gaussian under the projection made linear at its centre, widened
// a little so that it cannot fall between pixels, as in 3D Gaussian Splatting.
#include "render/cpu/painter.hpp"
#include "render/cpu/splat_sprite.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "render/cpu/splat_painter.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "render/cpu/splat_projector-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lodestream::render::HWY_NAMESPACE {
namespace {

void project_splats(const ProjectedItem& item, const TileEntry& entry, const RasterView& view,
                    const Rect& area, SpritePile& pile) {
  if (item.as<SplatBuffer>().format.factored) {
    SplatProjector<true>(item, entry, view, area).project(pile);
  } else {
    SplatProjector<false>(item, entry, view, area).project(pile);
  }
}

// The cells of a row that the ellipse may reach.
std::uint64_t columns_in_row(const SplatSprite& splat, int row) {
  const float top = static_cast<float>(row * Canvas::kSide) + 0.5F - splat.y;
  const float bottom = top + (Canvas::kSide - 1);
  const float nearest = std::clamp(0.0F, top, bottom) * splat.per_y;
  const float room = std::max(splat.peak - splat.faintest - nearest * nearest, 0.0F);
  const float half = std::sqrt(room) / splat.per_x + 0.5F * std::abs(splat.slope) * (bottom - top);
  const float centre = splat.x + 0.5F * splat.slope * (top + bottom);
  const auto pixel = [](float x) {
    return static_cast<std::uint8_t>(std::min(std::max(0.0F, x), 1.0F * Tile::kWidth));
  };
  return columns_of({pixel(centre - half + 0.5F), pixel(centre + half), 0, 0});
}

// With `Optics`, a footprint is lowered so that it ends at 0, and may be brighter than its colour.
template <class AnyBrush, bool kOptics = false>
HWY_INLINE void paint_splat(const SplatSprite& splat, const ProjectedItem& item, Canvas& canvas) {
  constexpr int kNarrow = 3;  // cells, across which finding the ellipse's edge would not pay
  const AnyBrush brush(canvas, item);
  const TileBox box = splat.box;
  const Colors colors{all(splat.red), all(splat.green), all(splat.blue)};
  const Blend blend = std::is_same_v<AnyBrush, Brush<true>>  ? Blend::normal
                      : std::is_same_v<AnyBrush, LightBrush> ? Blend::additive
                                                             : item.look->blend;
  const auto most = all(blend == Blend::normal ? kMostAlpha : item.look->sums() ? kMostLight : 1);
  const auto faintest = all(splat.faintest);
  const auto floor = kOptics ? from_power(faintest) : all(0);
  const auto per_x = all(splat.per_x);
  const auto from_left = hn::Sub(lane_x(), all(splat.x));
  const std::uint64_t columns = columns_of(box);
  for (int row = box.top / Canvas::kSide; row <= box.bottom / Canvas::kSide; ++row) {
    std::uint64_t open = canvas.open[row] & columns;
    if (std::popcount(columns) > kNarrow && open != 0) open &= columns_in_row(splat, row);
    FloatVec ridge[kParts];   // NOLINT(*-avoid-c-arrays)
    FloatVec across[kParts];  // NOLINT(*-avoid-c-arrays)
    for (std::size_t part = 0; part < kParts; ++part) {
      const auto down = hn::Add(lane_y(part), all(kCellStarts[row] - splat.y));
      const auto scaled = hn::Mul(down, all(splat.per_y));
      ridge[part] = hn::NegMulAdd(scaled, scaled, all(splat.peak));
      across[part] = hn::Mul(hn::NegMulAdd(down, all(splat.slope), from_left), per_x);
    }
    for (; open != 0; open &= open - 1) {
      const int column = std::countr_zero(open);
      for (std::size_t part = 0; part < kParts; ++part) {
        const auto away = hn::MulAdd(all(kCellStarts[column]), per_x, across[part]);
        const auto power = hn::NegMulAdd(away, away, ridge[part]);
        const auto inside = hn::Ge(power, faintest);
        const auto alpha =
            hn::IfThenElseZero(inside, kOptics ? hn::Max(hn::Sub(from_power(power), floor), all(0))
                                               : hn::Min(from_power(power), most));
        if (blend == Blend::opaque) {
          brush.put(row, column, part, hn::IfThenElseZero(inside, all(1)), times(colors, alpha),
                    all(splat.depth));
        } else if (kOptics && blend == Blend::normal) {
          brush.put(row, column, part, hn::Min(alpha, all(1)),
                    times(colors, hn::Max(alpha, all(1))), all(splat.depth));
        } else {
          brush.put(row, column, part, alpha, colors, all(splat.depth));
        }
      }
    }
  }
  canvas.work += cell_count(box);
}

void paint_splats(const SpritePile& pile, std::span<const SpriteKey> keys, Canvas& canvas) {
  for (const SpriteKey key : keys) {
    const auto& splat = pile.at<SplatSprite>(key);
    const ProjectedItem& item = canvas.items[splat.item];
    if (item.look->optics && LightBrush::suits(canvas, item)) {
      paint_splat<LightBrush, true>(splat, item, canvas);
    } else if (item.look->optics) {
      paint_splat<Brush<false>, true>(splat, item, canvas);
    } else if (is_plain(canvas, item)) {
      paint_splat<Brush<true>>(splat, item, canvas);
    } else {
      paint_splat<Brush<false>>(splat, item, canvas);
    }
  }
}

}  // namespace
}  // namespace lodestream::render::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lodestream::render {

HWY_EXPORT(project_splats);
HWY_EXPORT(paint_splats);

namespace {

class SplatPainter final : public Painter {
 public:
  [[nodiscard]] std::span<const std::byte> memory_of(const ProjectedItem& item,
                                                     std::size_t block) const override {
    return std::as_bytes(std::span(item.as<SplatBuffer>().blocks() + block, 1));
  }

  void project(const ProjectedItem& item, const TileEntry& entry, const RasterView& view,
               const Rect& area, SpritePile& pile) const override {
    HWY_DYNAMIC_DISPATCH(project_splats)(item, entry, view, area, pile);
  }

  void paint(const SpritePile& pile, std::span<const SpriteKey> keys,
             Canvas& canvas) const override {
    HWY_DYNAMIC_DISPATCH(paint_splats)(pile, keys, canvas);
  }
};

}  // namespace

const Painter& splat_painter() {
  static const SplatPainter kPainter;
  return kPainter;
}

}  // namespace lodestream::render
#endif
