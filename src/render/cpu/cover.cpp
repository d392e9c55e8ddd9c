#include "render/cpu/cover.hpp"

#include <algorithm>
#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "render/cpu/cover.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "render/cpu/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lodestream::render::HWY_NAMESPACE {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();

BlockCover cover_block(const ProjectedItem& item, const RasterView& view, const BlockBounds& box) {
  const hn::CappedTag<float, 8> d;
  const hn::RebindToUnsigned<decltype(d)> u;
  auto left = hn::Set(d, kInfinity);
  auto top = left;
  auto nearest = left;
  auto right = hn::Neg(left);
  auto bottom = right;
  auto farthest = right;
  for (std::uint32_t first = 0; first < 8; first += static_cast<std::uint32_t>(hn::Lanes(d))) {
    const auto corner = hn::Iota(u, first);
    const auto side = [&](std::size_t axis) HWY_ATTR {
      const auto upper = hn::RebindMask(d, hn::TestBit(corner, hn::Set(u, 1U << axis)));
      return hn::IfThenElse(upper, hn::Set(d, box.max[axis]), hn::Set(d, box.min[axis]));
    };
    const auto depth = apply(d, item.rows[2], side(0), side(1), side(2));
    const auto nearness = nearness_of(d, view, depth);
    const auto x = hn::Mul(apply(d, item.rows[0], side(0), side(1), side(2)), nearness);
    const auto y = hn::Mul(apply(d, item.rows[1], side(0), side(1), side(2)), nearness);
    left = hn::Min(left, x);
    right = hn::Max(right, x);
    top = hn::Min(top, y);
    bottom = hn::Max(bottom, y);
    nearest = hn::Min(nearest, depth);
    farthest = hn::Max(farthest, depth);
  }
  if (!(hn::ReduceMax(d, farthest) >= view.near_plane)) return {};
  const float depth = hn::ReduceMin(d, nearest);
  const float nearness = view.orthographic ? 1 : 1 / std::max(depth, view.near_plane);
  const PointSize& size = item.size;
  const float widest = std::min(
      size.most, std::max(size.least, box.radius * size.per_radius * nearness + size.extra));
  if (depth < view.near_plane) return {{0, 0, view.width, view.height}, widest, view.near_plane};

  const float reach = 0.5F * widest + 1;
  const auto pixel = [](float at, int limit) {
    return at > 0 ? static_cast<int>(std::min(at, static_cast<float>(limit))) : 0;
  };
  return {{pixel(hn::ReduceMin(d, left) - reach, view.width),
           pixel(hn::ReduceMin(d, top) - reach, view.height),
           pixel(hn::ReduceMax(d, right) + reach, view.width),
           pixel(hn::ReduceMax(d, bottom) + reach, view.height)},
          widest,
          depth};
}

void cover_blocks(const ProjectedItem& item, const RasterView& view, const BlockBounds* bounds,
                  BlockCover* covers) {
  for (std::size_t i = 0, count = item.buffer->block_count(); i < count; ++i) {
    covers[i] = cover_block(item, view, bounds[i]);
  }
}

}  // namespace
}  // namespace lodestream::render::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lodestream::render {

HWY_EXPORT(cover_blocks);

void cover_blocks(const ProjectedItem& item, const RasterView& view, const BlockBounds* bounds,
                  BlockCover* covers) {
  HWY_DYNAMIC_DISPATCH(cover_blocks)(item, view, bounds, covers);
}

}  // namespace lodestream::render
#endif
