#include "render/cpu/glow.hpp"

#include <cstring>
#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "render/cpu/glow.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "render/cpu/dots-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lodestream::render::HWY_NAMESPACE {
namespace {

// A pixel is red, green, blue and a spare, so a vector holds from one to four pixels.
constexpr int kChannels = 4;
constexpr int kGroup = static_cast<int>(hn::MaxLanes(Floats())) / kChannels;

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
      project<false>(item, entry, view_, tile_.area, dots_);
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
      hn::Store(hn::Div(hn::Set(d, 1), hn::Mul(radius, radius)), d, &per_square_[i]);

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

  // At a share p of its radius, a point has (1 - p^2)^4 of its peak: nearly a Gaussian, but it
  // ends. Points no wider than a `kSide` other than 0 get a square of that side, with no clipping.
  template <int kSide>
  void paint_dots() {
    const Floats d;
    const auto pixel_of_lane = hn::ConvertTo(d, hn::ShiftRight<2>(hn::Iota(Ints(), 0)));
    const Rect area = tile_.area;
    const int origin = tile_.origin();
    float* const pixels = pixels_;
    for (std::size_t i = 0, count = dots_.count; i < count; ++i) {
      const auto color = hn::LoadDup128(d, &colors_[kChannels * i]);
      const auto per_square = hn::Set(d, per_square_[i]);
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
      const auto first_across = hn::Add(pixel_of_lane, hn::Set(d, float(left) + 0.5F - dots_.x[i]));
      const auto first_down = hn::Set(d, float(top) + 0.5F - dots_.y[i]);
      float* const corner = pixels + kChannels * (origin + top * Tile::kStride + left);
      HWY_UNROLL(5)
      for (int row = 0; row < height; ++row) {
        const auto down = hn::Add(first_down, hn::Set(d, float(row)));
        const auto spare = hn::NegMulAdd(hn::Mul(down, down), per_square, hn::Set(d, 1));
        HWY_UNROLL(2)
        for (int column = 0; column < width; column += kGroup) {
          const auto across = hn::Add(first_across, hn::Set(d, float(column)));
          auto share =
              hn::Max(hn::NegMulAdd(hn::Mul(across, across), per_square, spare), hn::Zero(d));
          share = hn::Mul(share, share);
          share = hn::Mul(share, share);
          float* at = corner + kChannels * (row * Tile::kStride + column);
          const auto old = hn::Load(d, at);
          hn::Store(
              kBrightest ? hn::Max(old, hn::Mul(color, share)) : hn::MulAdd(color, share, old), d,
              at);
        }
      }
    }
  }

  const Tile& tile_;
  const RasterView& view_;
  float* pixels_;
  Dots dots_{};
  alignas(64) std::array<float, Dots::kRoom> per_square_;  // 1 / radius^2
  alignas(64) std::array<float, kChannels * Dots::kRoom> colors_;
};

// Close to 1 - e^-light: faint light adds up exactly, and bright light never clips.
HWY_INLINE hn::Vec<Floats> tone_map(hn::Vec<Floats> light) {
  const Floats d;
  auto left = hn::Div(hn::Set(d, 4), hn::Add(light, hn::Set(d, 4)));
  left = hn::Mul(left, left);
  return hn::NegMulAdd(left, left, hn::Set(d, 1));
}

// A pixel hides as much of the background as its brightest channel says.
void develop(const Tile& tile, const Look& look, const Frame& frame) {
  const Floats d;
  const auto one = hn::Set(d, 1);
  const Rect& area = tile.area;
  const auto shown = [&](hn::Vec<Floats> light) HWY_ATTR {
    return look.blend == Blend::max ? hn::Min(light, one) : tone_map(light);
  };
  for (int y = area.top; y < area.bottom; ++y) {
    for (int x = area.left; x < area.right; x += static_cast<int>(hn::Lanes(d))) {
      hn::Vec<Floats> red, green, blue, spare;
      const int index = tile.origin() + y * Tile::kStride + x;
      hn::LoadInterleaved4(d, reinterpret_cast<const float*>(tile.memory) + kChannels * index, red,
                           green, blue, spare);
      const auto light = hn::Max(red, hn::Max(green, blue));
      const auto alpha = shown(light);
      const auto to_byte = [&](hn::Vec<Floats> share, int channel) HWY_ATTR {
        const auto scaled = hn::MulAdd(hn::Min(share, one), hn::Set(d, 255), hn::Set(d, 0.5F));
        return hn::ShiftLeftSame(hn::BitCast(Words(), hn::ConvertTo(Ints(), scaled)), 8 * channel);
      };
      const auto finish = [&](hn::Vec<Floats> own, int channel) HWY_ATTR {
        const auto behind = hn::Set(d, float(look.background[channel]) / 255);
        return to_byte(look.alpha ? hn::Div(shown(own), hn::Max(alpha, hn::Set(d, 1e-6F)))
                                  : hn::MulAdd(behind, hn::Sub(one, alpha), shown(own)),
                       channel);
      };
      const auto left = static_cast<std::size_t>(area.right - x);
      const auto rgb = hn::Or3(finish(red, 0), finish(green, 1), finish(blue, 2));
      hn::StoreN(hn::Or(rgb, to_byte(alpha, 3)), Words(), frame.looks + y * frame.stride + x, left);
      const auto finite = hn::Min(light, hn::Set(d, std::numeric_limits<float>::max()));
      hn::StoreN(hn::IfThenElse(hn::Gt(light, hn::Zero(d)), finite, hn::Inf(d)), d,
                 frame.depths + y * frame.stride + x, left);
    }
  }
}

void paint_glowing(const Tile& tile, const RasterView& view, const Look& look, const Frame& frame) {
  if (look.blend == Blend::max) {
    GlowPainter<true>(tile, view).paint();
  } else {
    GlowPainter<false>(tile, view).paint();
  }
  develop(tile, look, frame);
}

}  // namespace
}  // namespace lodestream::render::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lodestream::render {

HWY_EXPORT(paint_glowing);

void paint_glowing(const Tile& tile, const RasterView& view, const Look& look, const Frame& frame) {
  HWY_DYNAMIC_DISPATCH(paint_glowing)(tile, view, look, frame);
}

}  // namespace lodestream::render
#endif
