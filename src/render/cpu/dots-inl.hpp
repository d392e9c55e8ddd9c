// Projecting points, for the kernels that paint them. Compiled once for each instruction set.
#if defined(LODESTREAM_RENDER_DOTS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LODESTREAM_RENDER_DOTS_INL
#undef LODESTREAM_RENDER_DOTS_INL
#else
#define LODESTREAM_RENDER_DOTS_INL
#endif

#include <hwy/cache_control.h>
#include <hwy/highway.h>

#include <algorithm>

#include "render/cpu/frame.hpp"
#include "render/vectors-inl.hpp"
#include "scene/point_buffer.hpp"

HWY_BEFORE_NAMESPACE();
namespace lodestream::render::HWY_NAMESPACE {

HWY_INLINE hn::Vec<Floats> spacings_of(hn::Vec<Words> looks) {
  const auto steps = hn::ShiftLeft<21>(hn::ShiftRight<24>(looks));
  return hn::BitCast(Floats(), hn::Add(steps, hn::Set(Words(), kSpacingBias)));
}

/// At a share p of its radius, a soft point has (1 - p^2)^4 of its peak: nearly a Gaussian, but it
/// ends.
HWY_INLINE FloatVec glow_profile(FloatVec one_less_p_squared) {
  auto share = hn::Max(one_less_p_squared, all(0));
  share = hn::Mul(share, share);
  return hn::Mul(share, share);
}

/// The points of one block that reach a tile, in the picture's pixels.
struct Dots {
  static constexpr std::size_t kRoom = kBlockPoints + 16;
  alignas(64) std::array<float, kRoom> x;
  alignas(64) std::array<float, kRoom> y;
  alignas(64) std::array<float, kRoom> radius;
  alignas(64) std::array<float, kRoom> depth;
  /// Of points with light: how bright the middle of the disc is.
  alignas(64) std::array<float, kRoom> peak;
  alignas(64) std::array<PointLook, kRoom> look;
  /// The first column and row that each may cover, once `find_corners` has run.
  alignas(64) std::array<std::int32_t, kRoom> left;
  alignas(64) std::array<std::int32_t, kRoom> top;
  std::size_t count;
};

HWY_INLINE void find_corners(Dots& dots) {
  const Floats d;
  for (std::size_t i = 0; i < dots.count; i += hn::Lanes(d)) {
    const auto reach = hn::Add(load(&dots.radius[i]), hn::Set(d, 0.5F));
    const auto first_pixel = [&](const float* centres) HWY_ATTR {
      return hn::ConvertInRangeTo(Ints(), hn::Ceil(hn::Sub(load(centres), reach)));
    };
    hn::Store(first_pixel(&dots.x[i]), Ints(), &dots.left[i]);
    hn::Store(first_pixel(&dots.y[i]), Ints(), &dots.top[i]);
  }
}

/// Narrows `inside` to the points, from `first` on, that the slabs let through, and returns what is
/// left of their `radius`.
HWY_INLINE hn::Vec<Floats> cut(const PointBuffer& points, const RasterView& view, std::size_t first,
                               hn::Vec<Floats> radius, hn::Mask<Floats>& inside) {
  const Floats d;
  auto left = hn::Mul(radius, radius);
  for (std::size_t i = 0; i < points.format.hidden.size(); ++i) {
    const HiddenAxis& axis = points.format.hidden[i];
    const Slab& slab = view.slabs[axis.slab];
    const auto at = load(points.hidden(i) + first);
    if (axis.soft && slab.at_value) {
      const auto away = hn::Sub(at, hn::Set(d, slab.value));
      left = hn::NegMulAdd(away, away, left);
    } else {
      inside = hn::And(inside, in_slab(slab, at));
    }
  }
  inside = hn::And(inside, hn::Ge(left, hn::Zero(d)));
  return hn::Sqrt(hn::Max(left, hn::Zero(d)));
}

/// The block of the entry after `entry`, which is one of the tile's, or its own for the last.
HWY_INLINE std::span<const std::byte> block_after(const TileEntry& entry, const Tile& tile) {
  const TileEntry& next = &entry == &tile.entries.back() ? entry : (&entry)[1];
  const PointBuffer& points = tile.items[next.item].as<PointBuffer>();
  const std::size_t size = points.format.block_size();
  return {points.memory.data() + next.block * size, size};
}

/// With `kPlain`, the buffer must have no planes. Blocks are not met in the order of memory, so
/// `ahead` is fetched meanwhile, a little at a time.
template <class Coordinate, bool kPlain>
void project_block(const ProjectedItem& item, const TileEntry& entry, const RasterView& shared,
                   const Rect area, std::span<const std::byte> ahead, Dots& dots) {
  constexpr std::size_t kPointsInALine = 4;  // of the cache, at least
  const RasterView view = shared;            // which the stores below cannot be taken to change
  const Floats d;
  const Words u;
  const PointBuffer& points = item.as<PointBuffer>();
  const auto& block = points.memory.as<PointBlock<Coordinate>>()[entry.block];
  const auto rows = item.rows;
  const PointSize size = item.size;
  const std::uint32_t tint = item.tint;
  // Painting relies on the entry's width to stay in the tile.
  const float most = 0.5F * std::min<float>(size.most, entry.widest);
  const std::size_t first = entry.block * kBlockPoints;
  const std::size_t live = std::min(kBlockPoints, points.count - first);
  std::size_t count = 0;
  for (std::size_t i = 0; i < live; i += hn::Lanes(d)) {
    for (std::size_t point = 0; point < kLanes; point += kPointsInALine)
      hwy::Prefetch(ahead.data() + (i + point) * (ahead.size() / kBlockPoints));
    const auto a = load(&block.axes[0][i]);
    const auto b = load(&block.axes[1][i]);
    const auto c = load(&block.axes[2][i]);
    const auto looks = tinted(hn::Load(u, &block.looks[i]), tint);
    const auto depth = apply(d, rows[2], a, b, c);
    const auto nearness = nearness_of(d, view, depth);
    const auto x = hn::Mul(apply(d, rows[0], a, b, c), nearness);
    const auto y = hn::Mul(apply(d, rows[1], a, b, c), nearness);
    auto seen = hn::Ge(depth, hn::Set(d, view.near_plane));

    auto whole = spacings_of(looks);
    auto shown = whole;
    if constexpr (!kPlain) {
      seen = hn::And(seen, hn::FirstN(d, live - i));  // repeated points would add their light again
      if (points.format.sizing != Sizing::spacing) whole = load(points.radii() + first + i);
      shown = points.format.hidden.empty() ? whole : cut(points, view, first + i, whole, seen);
    }
    const auto scale = hn::Mul(nearness, hn::Set(d, 0.5F * size.per_radius));
    const auto wanted = hn::Max(hn::Mul(shown, scale), hn::Set(d, 0.5F * size.least));
    const auto radius = hn::Min(wanted, hn::Set(d, most));
    const auto within = [&](hn::Vec<Floats> at, int low, int high) HWY_ATTR {
      return hn::And(hn::Gt(hn::Add(at, radius), hn::Set(d, static_cast<float>(low))),
                     hn::Lt(hn::Sub(at, radius), hn::Set(d, static_cast<float>(high))));
    };
    seen =
        hn::And(seen, hn::And(within(x, area.left, area.right), within(y, area.top, area.bottom)));

    const bool every = hn::AllTrue(d, seen);
    const auto keep = [&](hn::Vec<Floats> values, float* to) HWY_ATTR {
      hn::StoreU(every ? values : hn::Compress(values, seen), d, to + count);
    };
    keep(x, dots.x.data());
    keep(y, dots.y.data());
    keep(radius, dots.radius.data());
    keep(depth, dots.depth.data());
    hn::StoreU(every ? looks : hn::Compress(looks, hn::RebindMask(u, seen)), u, &dots.look[count]);
    if (!kPlain && points.format.light) {
      // A disc drawn wider than it is, or cut smaller, keeps the light that is its due.
      auto share = hn::Div(item.fixed_light > 0 ? hn::Set(d, item.fixed_light) : scale, wanted);
      if (!points.format.hidden.empty()) {
        share = hn::IfThenElse(hn::Lt(shown, whole), hn::Mul(share, hn::Div(shown, whole)), share);
      }
      keep(hn::Mul(hn::Mul(load(points.lights() + first + i), share), share), dots.peak.data());
    }
    count += hn::CountTrue(d, seen);
  }
  dots.count = count;
}

template <bool kPlain>
HWY_INLINE void project(const ProjectedItem& item, const TileEntry& entry, const RasterView& view,
                        const Rect& area, std::span<const std::byte> ahead, Dots& dots) {
  if (item.as<PointBuffer>().format.wide) {
    project_block<float, kPlain>(item, entry, view, area, ahead, dots);
  } else {
    project_block<std::uint16_t, kPlain>(item, entry, view, area, ahead, dots);
  }
}

}  // namespace lodestream::render::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
