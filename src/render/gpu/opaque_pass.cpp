#include <algorithm>
#include <cmath>

#include "render/gpu/passes.hpp"
#include "scene/point_buffer.hpp"

namespace lodestream::render::gpu {
namespace {

// A block whose elements may be large is dealt out in squares of this side, so that no workgroup
// has much to do.
constexpr int kTaskSide = 128;
// Narrower balls are drawn flat.
constexpr float kWidestFlat = 3;

enum class Raster : std::uint8_t { small_points, wide_points, triangles };

// The tasks of one kernel in one arena, in runs that each fit a submission.
struct OpaqueWork {
  struct Run {
    std::vector<Task> tasks;
    std::uint64_t fragments = 0;
  };

  void add(const Task& task, std::uint64_t fragments, std::uint64_t most) {
    if (runs.empty() || runs.back().fragments >= most) runs.emplace_back();
    runs.back().tasks.push_back(task);
    runs.back().fragments += fragments;
  }

  std::vector<Run> runs;
};

Task task_in(std::size_t item, u32 block, const Rect& area) {
  return {static_cast<u32>(item), block, static_cast<u32>(area.left | area.top << 16),
          static_cast<u32>((area.right - 1) | (area.bottom - 1) << 16)};
}

Kernel kernel_of(Raster raster, const Variant& needs) {
  if (raster == Raster::triangles) {
    return {"opaque_triangles.wgsl",
            "main",
            {.any_optics = needs.any_optics, .any_textures = needs.any_textures}};
  }
  return {"opaque_points.wgsl",
          raster == Raster::small_points ? "small" : "wide",
          {.any_balls = needs.any_balls}};
}

}  // namespace

void draw_opaque(const Cast& cast, const Frame& frame, Workshop& workshop) {
  static_assert(kBlockPoints == kMeshBlockSize);
  const std::uint64_t most = workshop.capacity().fragments / 2;
  std::map<std::pair<Raster, const Memory*>, OpaqueWork> work;
  Variant needs;
  for (std::size_t item = 0; item < cast.projected.size(); ++item) {
    const ProjectedItem& own = cast.projected[item];
    if (!is_in_depth_buffer(own)) continue;
    cast.allow_for(item, needs);
    const bool is_mesh = own.buffer->kind == ElementKind::mesh;
    OpaqueWork& small = work[{Raster::small_points, cast.arenas[item]}];
    OpaqueWork& large =
        work[{is_mesh ? Raster::triangles : Raster::wide_points, cast.arenas[item]}];
    for (u32 next = 0; const BlockCover& cover : cast.covers_of(item)) {
      const u32 block = next++ | (own.balls && cover.widest > kWidestFlat ? kBulging : 0);
      Rect area = cover.pixels;
      area.top = std::max(area.top, frame.opaque_top);
      area.bottom = std::min(area.bottom, frame.opaque_bottom);
      if (area.empty()) continue;
      const int side =
          is_mesh ? kTaskSide : static_cast<int>(std::min<float>(cover.widest, kTaskSide)) + 1;
      if (!is_mesh && cover.widest <= kWidestSmall) {
        small.add(task_in(item, block, area), kBlockPoints * side * side, most);
        continue;
      }
      for (int y = area.top; y < area.bottom; y += kTaskSide) {
        for (int x = area.left; x < area.right; x += kTaskSide) {
          const Rect part{x, y, std::min(x + kTaskSide, area.right),
                          std::min(y + kTaskSide, area.bottom)};
          large.add(task_in(item, block, part),
                    kBlockPoints * std::min(side, part.right - x) * std::min(side, part.bottom - y),
                    most);
        }
      }
    }
  }
  workshop.clear(Binding::opaque, std::uint64_t{2} * frame.looks);
  for (const u32 plane : {0U, frame.looks}) {
    for (const auto& [key, own] : work) {
      for (const OpaqueWork::Run& run : own.runs) {
        workshop.dispatch(kernel_of(key.first, needs), OpaqueJob{.plane = plane}, key.second,
                          run.tasks);
        workshop.spend(run.fragments);
      }
    }
  }
}

}  // namespace lodestream::render::gpu
