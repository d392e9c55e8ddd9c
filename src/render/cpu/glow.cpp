#include "render/cpu/glow.hpp"

#include <cmath>
#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "render/cpu/glow.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "render/cpu/brush-inl.hpp"
#include "render/cpu/dots-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lodestream::render::HWY_NAMESPACE {
namespace {

// A pixel is red, green, blue and a spare, so a vector holds from one to four pixels.
constexpr int kChannels = 4;
constexpr int kGroup = static_cast<int>(hn::MaxLanes(Floats())) / kChannels;
constexpr std::ptrdiff_t kRowFloats = kChannels * Tile::kStride;

// At a share p of its radius, a point has (1 - p^2)^4 of its peak: nearly a Gaussian, but it ends.
HWY_INLINE FloatVec profile(FloatVec one_less_p_squared) {
  auto share = hn::Max(one_less_p_squared, all(0));
  share = hn::Mul(share, share);
  return hn::Mul(share, share);
}

// With `Optics` it has (0.01^(p^b) - 0.01) / 0.99, where b rises with its sharpness.
HWY_INLINE FloatVec profile_with_optics(FloatVec p_squared, float half_of_b) {
  constexpr float kLogOf100 = 4.6051702F;
  auto fall = hn::Min(p_squared, all(1));
  if (half_of_b != 1) fall = raised(fall, half_of_b);
  const auto share = from_power(hn::NegMulAdd(fall, all(kLogOf100 * kPowerPerE), all(kPowerOfOne)));
  return hn::IfThenElseZero(hn::Lt(p_squared, all(1)),
                            hn::Max(hn::MulSub(share, all(1 / 0.99F), all(0.01F / 0.99F)), all(0)));
}

template <bool kBrightest>
class GlowPainter {
 public:
  GlowPainter(const Tile& tile, const RasterView& view)
      : tile_(tile), view_(view), pixels_(reinterpret_cast<float*>(tile.memory)) {}

  void paint() {
    const int rows = Tile::kBorder + tile_.area.bottom - tile_.area.top;
    std::memset(pixels_, 0, sizeof(float) * kChannels * Tile::kStride * rows);
    for (const TileEntry& entry : tile_.entries) {
      const ProjectedItem& item = tile_.items[entry.item];
      project<false>(item, entry, view_, tile_.area, block_after(entry, tile_), dots_);
      find_corners(dots_);
      prepare(item);
      if (entry.widest <= 3) {
        paint_dots<3>();
      } else if (entry.widest <= 5) {
        paint_dots<5>();
      } else {
        paint_dots<0>();
      }
    }
  }

 private:
  void prepare(const ProjectedItem& item) {
    const Floats d;
    for (std::size_t i = 0; i < dots_.count; i += hn::Lanes(d)) {
      const auto radius = load(&dots_.radius[i]);
      hn::Store(hn::Div(all(1), radius), d, &per_radius_[i]);

      auto gain = hn::Set(d, item.gain / 255);
      if constexpr (!kBrightest) gain = hn::Mul(gain, load(&dots_.peak[i]));
      const auto looks = hn::BitCast(Ints(), hn::Load(Words(), &dots_.look[i]));
      const auto channel = [&](int shift) HWY_ATTR {
        const auto byte = hn::And(hn::ShiftRightSame(looks, shift), hn::Set(Ints(), 0xFF));
        return hn::Mul(hn::ConvertTo(d, byte), gain);
      };
      hn::StoreInterleaved4(channel(0), channel(8), channel(16), hn::Zero(d), d,
                            &colors_[kChannels * i]);
    }
  }

  // Points no wider than a `kSide` other than 0 get a square of that side, with no clipping.
  // The profile is found for four rows at once, one in each channel.
  template <int kSide>
  void paint_dots() {
    const Floats d;
    const auto pixel_of_lane = hn::ConvertTo(d, hn::ShiftRight<2>(hn::Iota(Ints(), 0)));
    const auto row_of_lane = hn::ConvertTo(d, hn::And(hn::Iota(Ints(), 0), hn::Set(Ints(), 3)));
    const Rect area = tile_.area;
    const int origin = tile_.origin();
    float* const pixels = pixels_;
    for (std::size_t i = 0, count = dots_.count; i < count; ++i) {
      const auto color = hn::LoadDup128(d, &colors_[kChannels * i]);
      const auto step = all(per_radius_[i]);
      int left = dots_.left[i] & -kGroup;
      int top = dots_.top[i];
      int width = kSide + kGroup - 1;
      int height = kSide;
      if constexpr (kSide == 0) {
        const int side = static_cast<int>(2 * dots_.radius[i]) + 1;
        height = std::min(top + side, area.bottom) - std::max(top, area.top);
        top = std::max(top, area.top);
        left = std::max(left, area.left);
        width = std::min(dots_.left[i] + side, area.right) - left;
      }
      // Distances count in radii.
      const auto first_across =
          hn::Mul(hn::Add(pixel_of_lane, all(float(left) + 0.5F - dots_.x[i])), step);
      auto down = hn::Mul(hn::Add(row_of_lane, all(float(top) + 0.5F - dots_.y[i])), step);
      float* corner = pixels + kChannels * (origin + top * Tile::kStride + left);
      for (int row = 0; row < height; row += kChannels, corner += kChannels * kRowFloats) {
        const auto spare = hn::NegMulAdd(down, down, all(1));
        down = hn::MulAdd(step, all(kChannels), down);
        auto across = first_across;
        for (int column = 0; column < width; column += kGroup) {
          const auto shares = profile(hn::NegMulAdd(across, across, spare));
          across = hn::MulAdd(step, all(kGroup), across);
          float* const at = corner + kChannels * column;
          add(color, hn::Broadcast<0>(shares), at);
          if (row + 1 < height) add(color, hn::Broadcast<1>(shares), at + kRowFloats);
          if (row + 2 < height) add(color, hn::Broadcast<2>(shares), at + 2 * kRowFloats);
          if (row + 3 < height) add(color, hn::Broadcast<3>(shares), at + 3 * kRowFloats);
        }
      }
    }
  }

  static HWY_INLINE void add(FloatVec color, FloatVec share, float* pixels) {
    const auto old = hn::Load(Floats(), pixels);
    hn::Store(kBrightest ? hn::Max(old, hn::Mul(color, share)) : hn::MulAdd(color, share, old),
              Floats(), pixels);
  }

  const Tile& tile_;
  const RasterView& view_;
  float* pixels_;
  Dots dots_{};
  alignas(64) std::array<float, Dots::kRoom> per_radius_;
  alignas(64) std::array<float, kChannels * Dots::kRoom> colors_;
};

void paint_glowing(const Tile& tile, const RasterView& view) {
  if (tile.items[tile.entries.front().item].look->blend == Blend::max) {
    GlowPainter<true>(tile, view).paint();
  } else {
    GlowPainter<false>(tile, view).paint();
  }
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
                        : profile(hn::NegMulAdd(squared, per_square, all(1))),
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

HWY_EXPORT(paint_glowing);
HWY_EXPORT(project_soft_points);
HWY_EXPORT(paint_soft_points);

void paint_glowing(const Tile& tile, const RasterView& view) {
  HWY_DYNAMIC_DISPATCH(paint_glowing)(tile, view);
}

void project_soft_points(const ProjectedItem& item, const TileEntry& entry, const RasterView& view,
                         const Rect& area, SpritePile& pile) {
  HWY_DYNAMIC_DISPATCH(project_soft_points)(item, entry, view, area, pile);
}

void paint_soft_points(const SpritePile& pile, std::span<const SpriteKey> keys, Canvas& canvas) {
  HWY_DYNAMIC_DISPATCH(paint_soft_points)(pile, keys, canvas);
}

}  // namespace lodestream::render
#endif
