#include "render/cpu/raster.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "render/cpu/raster.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "render/cpu/dots-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lodestream::render::HWY_NAMESPACE {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr std::uint64_t kEmptyPixel = std::uint64_t{std::bit_cast<std::uint32_t>(kInfinity)} << 32;

// Points up to this wide are drawn pixel by pixel, and wider ones row by row.
constexpr int kWidestSmall = 3;

class TilePainter {
 public:
  TilePainter(const Tile& tile, const RasterView& view)
      : view_(view), area_(tile.area), pixels_(tile.opaque_pixels()), origin_(tile.origin()) {}

  void draw(const ProjectedItem& item, const TileEntry& entry, std::span<const std::byte> ahead) {
    if (item.as<PointBuffer>().format.planes() == 0) {
      project<true>(item, entry, view_, area_, ahead, dots_);
    } else {
      project<false>(item, entry, view_, area_, ahead, dots_);
    }
    for (std::size_t i = 0; item.unlit && i < dots_.count; ++i) dots_.look[i] |= kLitAlready;
    if (item.dither_count == 0) {
      paint<false>(item, entry.widest);
    } else {
      paint<true>(item, entry.widest);
    }
  }

 private:
  template <bool kDithered>
  void paint(const ProjectedItem& item, int widest) {
    if (widest <= 1) return paint_small<1, kDithered>(item);
    if (widest == 2) return paint_small<2, kDithered>(item);
    if (widest <= kWidestSmall) return paint_small<kWidestSmall, kDithered>(item);
    if (item.balls) return paint_rows<0, kDithered>(item);
    if (widest == 4) return paint_rows<4, kDithered>(item);
    if (widest == 5) return paint_rows<5, kDithered>(item);
    if (widest <= Tile::kBorder) return paint_rows<Tile::kBorder, kDithered>(item);
    paint_rows<0, kDithered>(item);
  }

  // A point covers the pixel that it lies in, and those whose centres are within its radius. They
  // are among `kSide` x `kSide`. Vectors list the covered ones, and a plain loop tests their depth.
  template <int kSide, bool kDithered>
  void paint_small(const ProjectedItem& item) {
    const Floats d;
    const Ints n;
    const Words u;
    std::size_t listed = 0;
    for (std::size_t i = 0; i < dots_.count; i += hn::Lanes(d)) {
      const auto live = hn::FirstN(d, dots_.count - i);
      const auto x = hn::IfThenElseZero(live, hn::Load(d, &dots_.x[i]));
      const auto y = hn::IfThenElseZero(live, hn::Load(d, &dots_.y[i]));
      const auto radius = hn::Load(d, &dots_.radius[i]);
      const auto left = hn::Floor(hn::Sub(x, hn::Set(d, 0.5F * (kSide - 1))));
      const auto top = hn::Floor(hn::Sub(y, hn::Set(d, 0.5F * (kSide - 1))));
      const auto column = hn::ConvertInRangeTo(n, left);
      const auto row = hn::ConvertInRangeTo(n, top);
      const auto corner =
          hn::Add(hn::Mul(row, hn::Set(n, Tile::kStride)), hn::Add(column, hn::Set(n, origin_)));
      const auto dither = hn::Sub(hn::Add(hn::Mul(hn::BitCast(u, column), hn::Set(u, kDitherX)),
                                          hn::Mul(hn::BitCast(u, row), hn::Set(u, kDitherY))),
                                  hn::Set(u, item.dither_first));
      // Each fragment is its pixel's index above its point's.
      const auto fragment = hn::Or(hn::ShiftLeft<8>(corner), hn::Iota(n, i));
      const auto squared = [&](hn::Vec<Floats> from, hn::Vec<Floats> at, int step) HWY_ATTR {
        const auto offset = hn::Sub(hn::Add(from, hn::Set(d, static_cast<float>(step) + 0.5F)), at);
        return hn::Mul(offset, offset);
      };
      const auto reach = reach_of(x, y, radius);
      HWY_UNROLL(3)
      for (int down = 0; down < kSide; ++down) {
        HWY_UNROLL(3)
        for (int across = 0; across < kSide; ++across) {
          auto covered = live;
          if constexpr (kSide > 1) {
            const auto distance = hn::Add(squared(left, x, across), squared(top, y, down));
            covered = hn::And(covered, hn::Le(distance, reach));
          }
          if constexpr (kDithered) {
            const std::uint32_t step = static_cast<std::uint32_t>(across) * kDitherX +
                                       static_cast<std::uint32_t>(down) * kDitherY;
            const auto mine =
                hn::Lt(hn::Add(dither, hn::Set(u, step)), hn::Set(u, item.dither_count));
            covered = hn::And(covered, hn::RebindMask(d, mine));
          }
          auto own = hn::Add(fragment, hn::Set(n, (down * Tile::kStride + across) << 8));
          if constexpr (kSide > 1 || kDithered) own = hn::Compress(own, hn::RebindMask(n, covered));
          hn::StoreU(own, n, &fragments_[listed]);
          listed += hn::CountTrue(d, covered);
        }
      }
      pack_values(i);
    }
    std::uint64_t* HWY_RESTRICT pixels = pixels_;
    HWY_UNROLL(4)
    for (std::size_t i = 0; i < listed; ++i) {
      const auto fragment = static_cast<std::uint32_t>(fragments_[i]);
      std::uint64_t value;
      hwy::CopyBytes<sizeof value>(&values_[fragment & 0xFF], &value);
      pixels[fragment >> 8] = std::min(pixels[fragment >> 8], value);
    }
  }

  // Draws each point as rows of vectors. Those start at multiples of their length, so that one
  // point's stores forward to the next point's loads. Points no wider than a `kSide` other than 0
  // get a square of that side, with no clipping and no branch.
  template <int kSide, bool kDithered>
  void paint_rows(const ProjectedItem& item) {
    const hn::CappedTag<double, (kSide == 0 || kSide > 5 ? 8 : 4)> d;
    const hn::RebindToSigned<decltype(d)> n;
    const auto lanes = static_cast<int>(hn::Lanes(d));
    const auto lane_dither = hn::Mul(hn::Iota(n, 0), hn::Set(n, kDitherX));
    const Rect area = area_;
    auto* const pixels = reinterpret_cast<std::int64_t*>(pixels_);
    const int origin = origin_;
    measure_discs();
    for (std::size_t i = 0, count = dots_.count; i < count; ++i) {
      auto value = hn::Set(n, static_cast<std::int64_t>(values_[i]));
      int left = dots_.left[i] & -lanes;
      int top = dots_.top[i];
      int width = kSide + lanes - 1;
      int height = kSide;
      if constexpr (kSide == 0) {
        const int side = static_cast<int>(2 * dots_.radius[i]) + 2;
        height = std::min(top + side, area.bottom) - std::max(top, area.top);
        top = std::max(top, area.top);
        left = std::max(left, area.left);
        width = std::min(dots_.left[i] + side, area.right) - left;
      }
      const auto first_across = hn::Add(hn::Iota(d, 0), hn::Set(d, left + 0.5 - dots_.x[i]));
      const auto first_down = hn::Set(d, top + 0.5 - dots_.y[i]);
      HWY_UNROLL(2)
      for (int column = 0; column < width; column += lanes) {
        const auto across = hn::Add(first_across, hn::Set(d, column));
        const auto spare = hn::NegMulAdd(across, across, hn::Set(d, reach_[i]));
        HWY_UNROLL(8)
        for (int row = 0; row < height; ++row) {
          const auto down = hn::Add(first_down, hn::Set(d, row));
          auto covered = hn::RebindMask(n, hn::Le(hn::Mul(down, down), spare));
          if constexpr (kDithered) {
            const std::uint32_t first = static_cast<std::uint32_t>(left + column) * kDitherX +
                                        static_cast<std::uint32_t>(top + row) * kDitherY -
                                        item.dither_first;
            const auto dither =
                hn::And(hn::Add(lane_dither, hn::Set(n, first)), hn::Set(n, 0xFFFFFFFF));
            covered = hn::And(covered, hn::Lt(dither, hn::Set(n, item.dither_count)));
          }
          if (kSide == 0 && item.balls) value = on_ball(d, i, hn::NegMulAdd(down, down, spare));
          std::int64_t* at =
              pixels + (origin + top * Tile::kStride + left) + (row * Tile::kStride + column);
          const auto old = hn::Load(n, at);
          hn::Store(hn::MaskedMinOr(old, covered, old, value), n, at);
        }
      }
    }
  }

  // The pixel values of dot `i` where its ball rises by the root of `rise_squared` pixels.
  template <class D>
  HWY_INLINE hn::Vec<hn::RebindToSigned<D>> on_ball(D d, std::size_t i,
                                                    hn::Vec<D> rise_squared) const {
    const hn::RebindToSigned<D> n;
    const hn::Rebind<float, D> f;
    const float centre = dots_.depth[i];
    const auto per_pixel = hn::Set(f, (view_.orthographic ? 1 : centre) / view_.focal_length);
    const auto rise = hn::Sqrt(hn::DemoteTo(f, hn::Max(rise_squared, hn::Zero(d))));
    const auto depth =
        hn::Max(hn::NegMulAdd(rise, per_pixel, hn::Set(f, centre)), hn::Set(f, view_.near_plane));
    const auto bits = hn::PromoteTo(n, hn::BitCast(hn::RebindToSigned<decltype(f)>(), depth));
    return hn::Or(hn::ShiftLeft<32>(bits), hn::Set(n, dots_.look[i]));
  }

  // The squared distance within which a point covers pixel centres: its radius, or if that reaches
  // none, as far as the centre of the pixel that it lies in.
  static HWY_INLINE hn::Vec<Floats> reach_of(hn::Vec<Floats> x, hn::Vec<Floats> y,
                                             hn::Vec<Floats> radius) {
    const Floats d;
    const auto across = hn::Sub(hn::Add(hn::Floor(x), hn::Set(d, 0.5F)), x);
    const auto down = hn::Sub(hn::Add(hn::Floor(y), hn::Set(d, 0.5F)), y);
    const auto own = hn::MulAdd(across, across, hn::Mul(down, down));
    return hn::Mul(hn::Max(hn::Mul(radius, radius), own), hn::Set(d, 1.000001F));
  }

  void pack_values(std::size_t i) {
    const Words u;
    hn::StoreInterleaved2(hn::Load(u, &dots_.look[i]), hn::BitCast(u, load(&dots_.depth[i])), u,
                          reinterpret_cast<std::uint32_t*>(&values_[i]));
  }

  void measure_discs() {
    const Floats d;
    find_corners(dots_);
    for (std::size_t i = 0; i < dots_.count; i += hn::Lanes(d)) {
      hn::Store(reach_of(load(&dots_.x[i]), load(&dots_.y[i]), load(&dots_.radius[i])), d,
                &reach_[i]);
      pack_values(i);
    }
  }

  const RasterView& view_;
  Rect area_;
  std::uint64_t* pixels_;
  int origin_;  // the index that pixel (0, 0) of the picture would have
  Dots dots_{};
  alignas(64) std::array<float, Dots::kRoom> reach_;
  alignas(64) std::array<std::uint64_t, Dots::kRoom> values_;
  std::array<std::int32_t, kWidestSmall * kWidestSmall * Dots::kRoom> fragments_;
};

void clear_opaque(const Tile tile) {
  const hn::ScalableTag<std::uint64_t> d;
  const auto count = static_cast<std::size_t>(tile.index_of(tile.area.left, tile.area.bottom));
  for (std::size_t i = 0; i < count; i += hn::Lanes(d)) {
    hn::StoreU(hn::Set(d, kEmptyPixel), d, tile.opaque_pixels() + i);
  }
}

void paint_opaque_points(const Tile& tile, const RasterView& view) {
  TilePainter painter(tile, view);
  for (const TileEntry& entry : tile.entries)
    painter.draw(tile.items[entry.item], entry, block_after(entry, tile));
}

void copy_opaque(const Tile tile, const Frame frame) {
  const Words u;
  for (int y = tile.area.top; y < tile.area.bottom; ++y) {
    for (int x = tile.area.left; x < tile.area.right; x += static_cast<int>(hn::Lanes(u))) {
      hn::Vec<Words> looks;
      hn::Vec<Words> depths;
      hn::LoadInterleaved2(
          u, reinterpret_cast<const std::uint32_t*>(tile.opaque_pixels() + tile.index_of(x, y)),
          looks, depths);
      const auto left = static_cast<std::size_t>(tile.area.right - x);
      hn::StoreN(looks, u, frame.looks + y * frame.stride + x, left);
      hn::StoreN(hn::BitCast(Floats(), depths), Floats(), frame.depths + y * frame.stride + x,
                 left);
    }
  }
}

}  // namespace
}  // namespace lodestream::render::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lodestream::render {

HWY_EXPORT(clear_opaque);
HWY_EXPORT(paint_opaque_points);
HWY_EXPORT(copy_opaque);

void clear_opaque(const Tile& tile) {
  HWY_DYNAMIC_DISPATCH(clear_opaque)(tile);
}

void paint_opaque_points(const Tile& tile, const RasterView& view) {
  HWY_DYNAMIC_DISPATCH(paint_opaque_points)(tile, view);
}

void copy_opaque(const Tile& tile, const Frame& frame) {
  HWY_DYNAMIC_DISPATCH(copy_opaque)(tile, frame);
}

}  // namespace lodestream::render
#endif
