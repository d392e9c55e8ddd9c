#include <cmath>

#include "render/cpu/painter.hpp"
#include "render/cpu/raster.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "render/cpu/point_painter.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "render/cpu/brush-inl.hpp"
#include "render/cpu/dots-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lodestream::render::HWY_NAMESPACE {
namespace {

// At a share p of its radius, a point with `Optics` has (0.01^(p^b) - 0.01) / 0.99 of its peak,
// where b rises with its sharpness.
HWY_INLINE FloatVec profile_with_optics(FloatVec p_squared, float half_of_b) {
  constexpr float kLogOf100 = 4.6051702F;
  auto fall = hn::Min(p_squared, all(1));
  if (half_of_b != 1) fall = raised(fall, half_of_b);
  const auto share = from_power(hn::NegMulAdd(fall, all(kLogOf100 * kPowerPerE), all(kPowerOfOne)));
  return hn::IfThenElseZero(hn::Lt(p_squared, all(1)),
                            hn::Max(hn::MulSub(share, all(1 / 0.99F), all(0.01F / 0.99F)), all(0)));
}

struct PointSprite {
  float x;
  float y;
  float radius;
  float peak;
  float depth;
  PointLook look;
  TileBox box;
  std::uint32_t item;
};

void project_soft_points(const ProjectedItem& item, const TileEntry& entry, const RasterView& view,
                         const Rect& area, SpritePile& pile) {
  Dots dots;
  project<false>(item, entry, view, area, {}, dots);
  const bool has_light = item.as<PointBuffer>().format.light;
  for (std::size_t first = 0; first < dots.count; first += kLanes) {
    const auto x = hn::Sub(load(&dots.x[first]), all(static_cast<float>(area.left)));
    const auto y = hn::Sub(load(&dots.y[first]), all(static_cast<float>(area.top)));
    const auto radius = load(&dots.radius[first]);
    auto seen = hn::FirstN(Floats(), dots.count - first);
    if (item.look->optics && !view.orthographic) {
      const auto fade = faded_in(load(&dots.depth[first]), item.look->optics->near_fade);
      hn::Store(hn::Mul(load(&dots.peak[first]), fade), Floats(), &dots.peak[first]);
    }
    alignas(64) std::array<std::uint32_t, kLanes> boxes;
    hn::Store(boxes_of(hn::Sub(x, radius), hn::Add(x, radius), hn::Sub(y, radius),
                       hn::Add(y, radius), area, seen),
              Words(), boxes.data());
    for (std::uint64_t lanes = hn::BitsFromMask(Floats(), seen); lanes != 0; lanes &= lanes - 1) {
      const std::size_t i = first + static_cast<std::size_t>(std::countr_zero(lanes));
      pile.add<PointSprite>(ElementKind::points, dots.depth[i]) = {
          .x = dots.x[i] - static_cast<float>(area.left),
          .y = dots.y[i] - static_cast<float>(area.top),
          .radius = dots.radius[i],
          .peak = has_light ? dots.peak[i] : 1,
          .depth = dots.depth[i],
          .look = dots.look[i],
          .box = std::bit_cast<TileBox>(boxes[i - first]),
          .item = entry.item};
    }
  }
}

template <class AnyBrush, bool kOptics>
HWY_INLINE void paint_soft_point(const PointSprite point, const ProjectedItem& item,
                                 Canvas& canvas) {
  const AnyBrush brush(canvas, item);
  const auto sharpness = static_cast<float>(point.look >> 24);
  const float half_of_b =
      kOptics && 2 * sharpness != kSharpest ? std::exp2(6 * sharpness / kSharpest - 3) : 1;
  const float per_byte = (kOptics ? item.buffer->color_scale : 1) * (1.0F / 255);
  const auto channel = [&](int shift) HWY_ATTR {
    return all(static_cast<float>((point.look >> shift) & 0xFF) * per_byte);
  };
  const Colors colors{channel(0), channel(8), channel(16)};
  const auto per_square = all(1 / (point.radius * point.radius));
  const auto most = all(item.look->sums() ? point.peak : 1);
  for_each_part(canvas, point.box, [&](int row, int column, std::size_t part) HWY_ATTR {
    const auto across = hn::Add(lane_x(), all(kCellStarts[column] - point.x));
    const auto down = hn::Add(lane_y(part), all(kCellStarts[row] - point.y));
    const auto squared = hn::MulAdd(across, across, hn::Mul(down, down));
    const auto alpha =
        hn::Mul(kOptics ? profile_with_optics(hn::Mul(squared, per_square), half_of_b)
                        : glow_profile(hn::NegMulAdd(squared, per_square, all(1))),
                all(point.peak));
    brush.put(row, column, part, kOptics ? alpha : hn::Min(alpha, most), colors, all(point.depth));
  });
}

void paint_soft_points(const SpritePile& pile, std::span<const SpriteKey> keys, Canvas& canvas) {
  for (const SpriteKey key : keys) {
    const auto& point = pile.at<PointSprite>(key);
    const ProjectedItem& item = canvas.items[point.item];
    if (!item.look->optics) {
      paint_soft_point<Brush<false>, false>(point, item, canvas);
    } else if (LightBrush::suits(canvas, item)) {
      paint_soft_point<LightBrush, true>(point, item, canvas);
    } else {
      paint_soft_point<Brush<false>, true>(point, item, canvas);
    }
  }
}

}  // namespace
}  // namespace lodestream::render::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lodestream::render {

HWY_EXPORT(project_soft_points);
HWY_EXPORT(paint_soft_points);

namespace {

class PointPainter final : public Painter {
 public:
  void paint_opaque(const Tile& tile, const RasterView& view) const override {
    paint_opaque_points(tile, view);
  }

  void project(const ProjectedItem& item, const TileEntry& entry, const RasterView& view,
               const Rect& area, SpritePile& pile) const override {
    HWY_DYNAMIC_DISPATCH(project_soft_points)(item, entry, view, area, pile);
  }

  void paint(const SpritePile& pile, std::span<const SpriteKey> keys,
             Canvas& canvas) const override {
    HWY_DYNAMIC_DISPATCH(paint_soft_points)(pile, keys, canvas);
  }
};

}  // namespace

const Painter& point_painter() {
  static const PointPainter kPainter;
  return kPainter;
}

}  // namespace lodestream::render
#endif
