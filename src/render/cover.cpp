#include "render/cover.hpp"

#include <algorithm>
#include <limits>

#include "scene/mesh_buffer.hpp"
#include "scene/point_buffer.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "render/cover.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "render/vectors-inl.hpp"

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
  const float last = hn::ReduceMax(d, farthest);
  if (!(last >= view.near_plane)) return {};
  const float depth = hn::ReduceMin(d, nearest);
  const float nearness = view.orthographic ? 1 : 1 / std::max(depth, view.near_plane);
  const PointSize& size = item.size;
  const float widest = std::min(
      size.most, std::max(size.least, box.radius * size.per_radius * nearness + size.extra));
  if (depth < view.near_plane)
    return {{0, 0, view.width, view.height}, widest, view.near_plane, last};

  const float reach = 0.5F * widest + 1;
  const auto pixel = [](float at, int limit) {
    return at > 0 ? static_cast<int>(std::min(at, static_cast<float>(limit))) : 0;
  };
  return {{pixel(hn::ReduceMin(d, left) - reach, view.width),
           pixel(hn::ReduceMin(d, top) - reach, view.height),
           pixel(hn::ReduceMax(d, right) + reach, view.width),
           pixel(hn::ReduceMax(d, bottom) + reach, view.height)},
          widest,
          depth,
          last};
}

void cover_boxes(const ProjectedItem& item, const RasterView& view, const BlockBounds* bounds,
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

HWY_EXPORT(cover_boxes);

namespace {

const BlockBounds* bounds_of(const Buffer& buffer) {
  if (buffer.kind == ElementKind::points) return static_cast<const PointBuffer&>(buffer).bounds();
  if (buffer.kind == ElementKind::splats) return static_cast<const SplatBuffer&>(buffer).bounds();
  if (buffer.kind == ElementKind::lines) return static_cast<const LineBuffer&>(buffer).bounds();
  return static_cast<const MeshBuffer&>(buffer).bounds;
}

// Whether a box lies beyond a side of the view. One that crosses the near plane is otherwise
// dealt to every tile.
bool is_beside(const ProjectedItem& item, const RasterView& view, const BlockBounds& box) {
  const auto is_beyond = [&](std::size_t row, double sign, int pixel) {
    const auto term = [&](std::size_t i) {
      return sign * (item.rows[row][i] - static_cast<double>(pixel) * item.rows[2][i]);
    };
    double most = term(3);
    for (std::size_t i = 0; i < 3; ++i)
      most += std::max(term(i) * box.min[i], term(i) * box.max[i]);
    return most < 0;
  };
  return !view.orthographic && (is_beyond(0, 1, -1) || is_beyond(0, -1, view.width + 1) ||
                                is_beyond(1, 1, -1) || is_beyond(1, -1, view.height + 1));
}

bool lie_apart(const BlockBounds& a, const BlockBounds& b) {
  for (std::size_t axis = 0; axis < 3; ++axis) {
    if (a.max[axis] < b.min[axis] || a.min[axis] > b.max[axis]) return true;
  }
  return false;
}

void cover_mesh(const ProjectedItem& item, const RasterView& view, BlockCover* covers) {
  const auto& buffer = item.as<MeshBuffer>();
  const glm::vec3 anchor = item.eye.value_or(glm::vec3(0));
  std::vector<BlockBounds> bounds(buffer.bounds, buffer.bounds + buffer.block_count());
  for (BlockBounds& box : bounds) {
    for (int axis = 0; axis < 3; ++axis) {
      box.min[axis] -= anchor[axis];
      box.max[axis] -= anchor[axis];
    }
  }
  HWY_DYNAMIC_DISPATCH(cover_boxes)(item, view, bounds.data(), covers);
  const BlockBounds shown = shown_box(buffer, view);
  for (std::size_t i = 0; i < bounds.size(); ++i) {
    if (covers[i].pixels.empty()) continue;
    if (buffer.blocks[i].triangles == 0 ||
        lie_apart(buffer.bounds[i], with_slack(shown, buffer.bounds[i])) ||
        (covers[i].nearest == view.near_plane && is_beside(item, view, bounds[i]))) {
      covers[i] = {};
    }
  }
}

}  // namespace

void cover_blocks(const ProjectedItem& item, const RasterView& view, BlockCover* covers) {
  if (item.buffer->kind == ElementKind::mesh) return cover_mesh(item, view, covers);
  HWY_DYNAMIC_DISPATCH(cover_boxes)(item, view, bounds_of(*item.buffer), covers);
}

std::span<const std::byte> index_of(const Buffer& buffer) {
  // The blocks of a mesh follow their bounds.
  const std::size_t each =
      sizeof(BlockBounds) + (buffer.kind == ElementKind::mesh ? sizeof(MeshBlock) : 0);
  return {reinterpret_cast<const std::byte*>(bounds_of(buffer)), buffer.block_count() * each};
}

}  // namespace lodestream::render
#endif
