// Where blocks lie many deep, as in a filled volume, they are painted nearest first. Now and then
// the farthest depth in each square of pixels is noted, and blocks behind that are left out.
#include "render/cpu/occlusion.hpp"

#include <algorithm>
#include <bit>
#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "render/cpu/occlusion.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "render/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lodestream::render::HWY_NAMESPACE {
namespace {

void find_farthest(const Tile& tile, FarthestDepths& farthest) {
  constexpr int kSide = FarthestDepths::kSide;
  const Words u;
  const Rect area = tile.area;
  for (int row = 0; area.top + row * kSide < area.bottom; ++row) {
    for (int column = 0; area.left + column * kSide < area.right; ++column) {
      const auto* corner = reinterpret_cast<const std::uint32_t*>(
          tile.opaque_pixels() + tile.index_of(area.left + column * kSide, area.top + row * kSide));
      auto most = hn::Zero(u);
      for (std::ptrdiff_t y = 0; y < kSide; ++y) {
        for (std::size_t x = 0; x < 2 * kSide; x += kLanes)
          most = hn::Max(most, hn::LoadU(u, corner + 2 * y * Tile::kStride + x));
      }
      farthest.squares[row][column] = hn::ReduceMax(u, hn::DupOdd(most));
    }
  }
}

}  // namespace
}  // namespace lodestream::render::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lodestream::render {

HWY_EXPORT(find_farthest);

namespace {

// So much is painted before the depths are noted again, which costs as much as a block or two.
constexpr std::size_t kPixelsInATurn = std::size_t{2} * Tile::kWidth * Tile::kHeight;
constexpr std::size_t kBlocksInATurn = 24;

std::size_t pixels_in(TileBox box) {
  return (box.right - box.left + std::size_t{1}) * (box.bottom - box.top + std::size_t{1});
}

// The length that a pixel stands for at `depth`.
float pixel_at(float depth, const RasterView& view) {
  return (view.orthographic ? 1 : depth) / view.focal_length;
}

// Whether a good share of the blocks lie well behind others. Those of one surface do not, however
// they overlap, and are quicker to paint as they come.
bool lie_deep(std::span<const TileEntry> entries, const RasterView& view) {
  constexpr int kPatch = 32;  // pixels
  constexpr int kPatches = 256 / kPatch;
  std::array<float, std::size_t{kPatches} * kPatches> fronts;
  fronts.fill(std::numeric_limits<float>::infinity());
  const auto front_at = [&](TileBox box) -> float& {
    return fronts[(box.top + box.bottom) / (2 * kPatch) * kPatches +
                  (box.left + box.right) / (2 * kPatch)];
  };
  std::size_t pixels = 0;
  for (const TileEntry& entry : entries) {
    front_at(entry.box) = std::min(front_at(entry.box), entry.nearest);
    pixels += pixels_in(entry.box);
  }
  if (pixels < 3 * kPixelsInATurn) return false;
  const auto deep = std::ranges::count_if(entries, [&](const TileEntry& entry) {
    const auto across = static_cast<float>(kPatch + entry.box.right - entry.box.left);
    const float front = front_at(entry.box);
    return entry.nearest > front + 2 * across * pixel_at(front, view);
  });
  return 3 * deep > std::ssize(entries);
}

// A ball bulges towards the eye by its radius, and the depth of a triangle is rounded.
DepthBits least_depth_of(const TileEntry& entry, const ProjectedItem& item,
                         const RasterView& view) {
  const float bulge =
      item.balls ? (0.5F * static_cast<float>(entry.widest) + 1) * pixel_at(entry.nearest, view)
                 : 0;
  return std::bit_cast<DepthBits>(std::max(0.0F, 0.9999F * entry.nearest - bulge));
}

bool is_behind(const FarthestDepths& farthest, TileBox box, DepthBits depth) {
  constexpr int kSide = FarthestDepths::kSide;
  for (int row = box.top / kSide; row <= box.bottom / kSide; ++row) {
    for (int column = box.left / kSide; column <= box.right / kSide; ++column) {
      if (farthest.squares[row][column] >= depth) return false;
    }
  }
  return true;
}

}  // namespace

void paint_unhidden(const Tile& tile, const RasterView& view, std::span<TileEntry> entries,
                    const std::function<void(std::span<const TileEntry>)>& paint) {
  if (!lie_deep(entries, view)) return paint(entries);
  std::ranges::sort(entries, {}, [](const TileEntry& entry) {
    return std::uint64_t{std::bit_cast<DepthBits>(entry.nearest)} << 32 | entry.item << 16 |
           entry.block;
  });
  FarthestDepths farthest;
  for (auto& row : farthest.squares) row.fill(~DepthBits{0});
  std::size_t kept = 0;
  std::size_t pixels = 0;
  for (const TileEntry entry : entries) {
    if (is_behind(farthest, entry.box, least_depth_of(entry, tile.items[entry.item], view)))
      continue;
    entries[kept++] = entry;
    pixels += pixels_in(entry.box);
    if (kept < kBlocksInATurn || pixels < kPixelsInATurn) continue;
    paint(entries.first(kept));
    kept = pixels = 0;
    HWY_DYNAMIC_DISPATCH(find_farthest)(tile, farthest);
  }
  paint(entries.first(kept));
}

}  // namespace lodestream::render
#endif
