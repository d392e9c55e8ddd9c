#include <algorithm>
#include <cmath>
#include <glm/geometric.hpp>
#include <limits>
#include <utility>
#include <vector>

#include "base/workers.hpp"
#include "render/cpu/glow.hpp"
#include "render/cpu/raster.hpp"
#include "render/cpu/shade.hpp"
#include "render/renderer.hpp"

namespace lodestream::render {
namespace {

// Narrower soft points would flicker as they cross pixels.
constexpr float kLeastGlow = 3;
// The points of a sparse layer are few, and each should be seen.
constexpr float kLeastSparse = 4;

// A disc two spacings wide closes a scanned surface, so a spacing serves as a radius.
PointSize point_size(const Camera& camera, const Look& look, Sizing sizing, bool coarse) {
  const bool opaque = look.blend == Blend::opaque;
  const auto widest = static_cast<float>(look.widest_point(camera.height));
  if (opaque && look.point_size) return {.least = widest, .most = widest};

  const double across = 2 * (opaque ? 1 : kGlowPerRadius);
  PointSize size{static_cast<float>(across * look.spacing_unit * camera.focal_length()), 1, widest};
  if (sizing == Sizing::sparse) size.least = kLeastSparse;
  if (!opaque) size.least = std::max(kLeastGlow, static_cast<float>(look.point_size.value_or(0)));
  if (!opaque || coarse || sizing == Sizing::own) {
    size.most = std::max({widest, size.least, static_cast<float>(camera.height)});
  }
  if (look.point_size && !coarse) size.per_radius = 0;
  return size;
}

// The camera's position is taken off in doubles, so floats only ever hold distances from it.
ProjectedItem project(const DrawItem& item, const Camera& camera, const Look& look) {
  const PointBuffer& points = *item.points;
  const double focal = camera.focal_length();
  const std::array<glm::dvec3, 3> directions = {focal * camera.right, -focal * camera.up,
                                                camera.forward};
  const std::array<double, 3> centre = {0.5 * camera.width, 0.5 * camera.height, 0};
  ProjectedItem projected{
      .points = &points,
      .size = point_size(camera, look, points.format.sizing, points.coarse),
      .balls = (points.format.sizing == Sizing::sparse || points.format.sizing == Sizing::own) &&
               !look.point_size};
  for (std::size_t i = 0; i < 3; ++i) {
    const bool flat = camera.orthographic();
    const glm::dvec3 direction = directions[i] + (flat ? 0 : centre[i]) * camera.forward;
    const glm::vec3 per_step = direction * points.step;
    const double at_origin =
        glm::dot(direction, points.origin - camera.eye) + (flat ? centre[i] : 0);
    projected.rows[i] = {per_step.x, per_step.y, per_step.z, static_cast<float>(at_origin)};
  }
  if (item.weight < 1) {
    projected.dither_first = static_cast<std::uint32_t>(std::ldexp(item.start, 32));
    projected.dither_count = static_cast<std::uint32_t>(std::ldexp(item.weight, 32));
  }
  // Where the brightest wins, one level of a dissolve is always at full strength.
  const float share = look.blend == Blend::max ? std::min(1.0F, 2 * item.weight) : item.weight;
  projected.gain = share * static_cast<float>(look.exposure);
  if (look.point_size)
    projected.fixed_light = 0.5F * projected.size.least / static_cast<float>(look.usual_radius);
  return projected;
}

int divide_up(int a, int b) {
  return (a + b - 1) / b;
}

class CpuRenderer final : public Renderer {
 public:
  explicit CpuRenderer(unsigned threads) : workers_(threads), workspaces_(workers_.count()) {}

  [[nodiscard]] std::string_view device() const override { return "cpu"; }

  void draw(const Camera& camera, const Look& look, std::span<const DrawItem> items,
            std::span<std::uint8_t> pixels) override {
    const RasterView view = paint(camera, look, items);
    constexpr int kBand = 24;
    const Shading shading{look, view, point_size(camera, look, Sizing::spacing, false)};
    workers_.for_each(
        static_cast<std::size_t>(divide_up(camera.height, kBand)), [&](std::size_t band, unsigned) {
          const int top = static_cast<int>(band) * kBand;
          shade_rows(frame_, shading, top, std::min(top + kBand, camera.height), pixels.data());
        });
  }

  [[nodiscard]] std::vector<double> measure_light(const Camera& camera, const Look& look,
                                                  std::span<const DrawItem> items) override {
    paint(camera, look, items);
    std::vector<double> lights;
    for (int y = 0; y < frame_.height; ++y) {
      const float* row = frame_.depths + y * frame_.stride;
      std::copy_if(row, row + frame_.width, std::back_inserter(lights),
                   [](float light) { return std::isfinite(light); });
    }
    return lights;
  }

 private:
  struct Workspace {
    Pages tile{Tile::kBytes};
    std::vector<BlockCover> covers;
    std::vector<std::vector<TileEntry>> entries;  // by tile
    std::vector<TileEntry> merged;
  };

  RasterView paint(const Camera& camera, const Look& look, std::span<const DrawItem> items) {
    resize(camera.width, camera.height);
    const RasterView view{.near_plane = static_cast<float>(camera.near_plane),
                          .focal_length = static_cast<float>(camera.focal_length()),
                          .orthographic = camera.orthographic(),
                          .width = camera.width,
                          .height = camera.height,
                          .slabs = look.slabs};
    items_.clear();
    for (const DrawItem& item : items) {
      if (item.points->count > 0 && item.weight > 0) items_.push_back(project(item, camera, look));
    }
    sort_blocks_into_tiles(view);
    paint_tiles(view, look);
    return view;
  }

  void resize(int width, int height) {
    if (width == frame_.width && height == frame_.height) return;
    const std::ptrdiff_t stride = divide_up(width, 16) * 16 + 2 * Frame::kMargin;
    const auto count = static_cast<std::size_t>(stride * (height + 2 * Frame::kMargin));
    depths_ = Pages(count * sizeof(float));
    looks_ = Pages(count * sizeof(PointLook));
    std::fill_n(depths_.as<float>(), count, std::numeric_limits<float>::infinity());
    const std::ptrdiff_t first = Frame::kMargin * (stride + 1);
    frame_ = {depths_.as<float>() + first, looks_.as<PointLook>() + first, stride, width, height};
    columns_ = divide_up(width, Tile::kWidth);
    const int tiles = columns_ * divide_up(height, Tile::kHeight);
    for (Workspace& workspace : workspaces_) workspace.entries.assign(tiles, {});
    last_work_.assign(tiles, 0);
  }

  void sort_blocks_into_tiles(const RasterView& view) {
    for (Workspace& workspace : workspaces_) {
      for (auto& entries : workspace.entries) entries.clear();
    }
    workers_.for_each(items_.size(), [&](std::size_t item, unsigned worker) {
      Workspace& own = workspaces_[worker];
      own.covers.resize(items_[item].points->block_count());
      cover_blocks(items_[item], view, own.covers.data());
      for (std::size_t block = 0; block < own.covers.size(); ++block) {
        const auto& [rect, widest] = own.covers[block];
        if (rect.empty()) continue;
        const TileEntry entry{static_cast<std::uint32_t>(item), static_cast<std::uint16_t>(block),
                              static_cast<std::uint16_t>(std::ceil(widest))};
        for (int y = rect.top / Tile::kHeight; y * Tile::kHeight < rect.bottom; ++y) {
          for (int x = rect.left / Tile::kWidth; x * Tile::kWidth < rect.right; ++x) {
            own.entries[y * columns_ + x].push_back(entry);
          }
        }
      }
    });
  }

  // The fullest tiles go first, so that the threads finish together. A tile that was empty in the
  // last picture too is left alone.
  void paint_tiles(const RasterView& view, const Look& look) {
    order_.clear();
    for (std::size_t tile = 0; tile < last_work_.size(); ++tile) {
      std::size_t work = 0;
      for (const Workspace& workspace : workspaces_) work += workspace.entries[tile].size();
      if (std::exchange(last_work_[tile], work) + work > 0) order_.push_back(tile);
    }
    std::ranges::sort(order_, std::greater(), [&](std::size_t tile) { return last_work_[tile]; });

    workers_.for_each(order_.size(), [&](std::size_t rank, unsigned worker) {
      const std::size_t tile = order_[rank];
      Workspace& own = workspaces_[worker];
      own.merged.clear();
      for (const Workspace& workspace : workspaces_) {
        const auto& more = workspace.entries[tile];
        const auto added = own.merged.insert(own.merged.end(), more.begin(), more.end());
        // A sum of floats depends on its order, which must not depend on who sorted what.
        if (look.blend != Blend::opaque)
          std::ranges::inplace_merge(own.merged, added, {}, &TileEntry::item);
      }
      const int left = static_cast<int>(tile) % columns_ * Tile::kWidth;
      const int top = static_cast<int>(tile) / columns_ * Tile::kHeight;
      const Rect area{left, top, std::min(left + Tile::kWidth, view.width),
                      std::min(top + Tile::kHeight, view.height)};
      const Tile work{area, items_, own.merged, own.tile.data()};
      if (look.blend == Blend::opaque) {
        paint_opaque(work, view, frame_);
      } else {
        paint_glowing(work, view, look, frame_);
      }
    });
  }

  Workers workers_;
  std::vector<Workspace> workspaces_;
  Pages depths_;
  Pages looks_;
  Frame frame_;
  int columns_ = 0;
  std::vector<ProjectedItem> items_;
  std::vector<std::size_t> last_work_;  // blocks, by tile
  std::vector<std::size_t> order_;
};

}  // namespace

std::unique_ptr<Renderer> make_cpu_renderer(unsigned threads) {
  return std::make_unique<CpuRenderer>(threads);
}

}  // namespace lodestream::render
