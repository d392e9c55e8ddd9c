#include "render/cpu/glow.hpp"

#include <cstring>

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
constexpr std::ptrdiff_t kRowFloats = kChannels * Tile::kStride;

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
          const auto shares = glow_profile(hn::NegMulAdd(across, across, spare));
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

}  // namespace
}  // namespace lodestream::render::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lodestream::render {

HWY_EXPORT(paint_glowing);

void paint_glowing(const Tile& tile, const RasterView& view) {
  HWY_DYNAMIC_DISPATCH(paint_glowing)(tile, view);
}

}  // namespace lodestream::render
#endif
