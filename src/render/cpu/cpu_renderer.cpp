#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "base/workers.hpp"
#include "render/cover.hpp"
#include "render/cpu/blender.hpp"
#include "render/cpu/occlusion.hpp"
#include "render/cpu/painter.hpp"
#include "render/cpu/raster.hpp"

namespace lodestream::render {
namespace {

int divide_up(int a, int b) {
  return (a + b - 1) / b;
}

void paint_by_kind(Tile tile, std::span<const TileEntry> entries, const RasterView& view) {
  const auto kind_of = [&](const TileEntry& entry) { return tile.items[entry.item].buffer->kind; };
  for (; !entries.empty(); entries = entries.subspan(tile.entries.size())) {
    const ElementKind kind = kind_of(entries.front());
    tile.entries = {entries.begin(), std::ranges::find_if(entries, [&](const TileEntry& entry) {
                      return kind_of(entry) != kind;
                    })};
    painter_of(kind).paint_opaque(tile, view);
  }
}

class CpuRenderer final : public Renderer {
 public:
  explicit CpuRenderer(unsigned threads) : workers_(threads), workspaces_(workers_.count()) {}

  [[nodiscard]] std::string_view device() const override { return "cpu"; }

  void draw(const Camera& camera, const Look& look, std::span<const DrawItem> items,
            std::span<std::uint8_t> pixels) override {
    paint(camera, look, items, {.pixels = pixels.data()});
  }

  [[nodiscard]] std::vector<double> measure_light(const Camera& camera, const Look& look,
                                                  std::span<const DrawItem> items) override {
    std::vector<float> pixels(items.empty() ? 0 : std::size_t{1} * camera.width * camera.height);
    if (!items.empty()) paint(camera, look, items, {.lights = pixels.data()});
    return lights_among(pixels);
  }

 private:
  enum Pass : std::uint8_t { opaque_pass, blended_pass };

  struct Workspace {
    Pages tile{Tile::kBytes};
    Blender blender;
    std::vector<BlockCover> covers;
    std::array<std::vector<std::vector<TileEntry>>, 2> entries;  // by pass and tile
    std::vector<TileEntry> merged;
  };

  void paint(const Camera& camera, const Look& look, std::span<const DrawItem> items,
             const Print& print) {
    resize(camera.width, camera.height);
    const RasterView view = view_of(camera, look);
    Shading shading{look, view};
    bool blends = print.lights != nullptr || look.grade;
    project(items, camera, look, items_);
    for (const ProjectedItem& item : items_) {
      if (is_in_depth_buffer(item)) {
        shading.frame = &frame();
      } else {
        blends = true;
      }
    }
    shading.size = eye_dome_size(items_, camera, look);
    sort_blocks_into_tiles(view);
    if (shading.frame != nullptr) paint_opaque_tiles(view);
    if (!blends) return shade(shading, print.pixels);
    for_each_tile(
        blended_pass, [](std::size_t, std::size_t) { return true; },
        [&](const Rect& area, Workspace& own) {
          own.blender.blend(area, items_, own.merged, shading, print);
        });
  }

  void resize(int width, int height) {
    if (width == frame_.width && height == frame_.height) return;
    frame_ = {
        .stride = divide_up(width, 16) * 16 + 2 * Frame::kMargin, .width = width, .height = height};
    columns_ = divide_up(width, Tile::kWidth);
    const int tiles = columns_ * divide_up(height, Tile::kHeight);
    for (Workspace& workspace : workspaces_) {
      for (auto& entries : workspace.entries) entries.assign(tiles, {});
    }
    was_painted_.assign(tiles, false);
  }

  // It takes memory only once something is opaque.
  const Frame& frame() {
    if (frame_.depths != nullptr) return frame_;
    const auto count =
        static_cast<std::size_t>(frame_.stride * (frame_.height + 2 * Frame::kMargin));
    depths_ = Pages(count * sizeof(float));
    looks_ = Pages(count * sizeof(PointLook));
    std::fill_n(depths_.as<float>(), count, std::numeric_limits<float>::infinity());
    const std::ptrdiff_t first = Frame::kMargin * (frame_.stride + 1);
    frame_.depths = depths_.as<float>() + first;
    frame_.looks = looks_.as<PointLook>() + first;
    return frame_;
  }

  void sort_blocks_into_tiles(const RasterView& view) {
    for (Workspace& workspace : workspaces_) {
      for (auto& of_pass : workspace.entries) {
        for (auto& entries : of_pass) entries.clear();
      }
    }
    workers_.for_each(items_.size(), [&](std::size_t index, unsigned worker) {
      const ProjectedItem& item = items_[index];
      Workspace& own = workspaces_[worker];
      auto& entries = own.entries[is_in_depth_buffer(item) ? opaque_pass : blended_pass];
      own.covers.resize(item.buffer->block_count());
      cover_blocks(item, view, own.covers.data());
      for (std::size_t block = 0; block < own.covers.size(); ++block) {
        const auto& [rect, widest, nearest, farthest] = own.covers[block];
        if (rect.empty()) continue;
        TileEntry entry{.item = static_cast<std::uint32_t>(index),
                        .block = static_cast<std::uint16_t>(block),
                        .widest = static_cast<std::uint16_t>(std::ceil(std::min(widest, 65535.0F))),
                        .nearest = nearest};
        const auto within = [](int pixel, int tile, int size) {
          return static_cast<std::uint8_t>(std::clamp(pixel - tile * size, 0, size - 1));
        };
        for (int y = rect.top / Tile::kHeight; y * Tile::kHeight < rect.bottom; ++y) {
          entry.box.top = within(rect.top, y, Tile::kHeight);
          entry.box.bottom = within(rect.bottom - 1, y, Tile::kHeight);
          for (int x = rect.left / Tile::kWidth; x * Tile::kWidth < rect.right; ++x) {
            entry.box.left = within(rect.left, x, Tile::kWidth);
            entry.box.right = within(rect.right - 1, x, Tile::kWidth);
            entries[y * columns_ + x].push_back(entry);
          }
        }
      }
    });
  }

  // Calls `paint` for each tile that is `wanted(tile, blocks)`, with its entries in `merged`. The
  // fullest go first, so that the threads finish together.
  template <class Wanted, class Paint>
  void for_each_tile(Pass pass, const Wanted& wanted, const Paint& paint) {
    order_.clear();
    for (std::size_t tile = 0; tile < was_painted_.size(); ++tile) {
      std::size_t blocks = 0;
      for (const Workspace& workspace : workspaces_) blocks += workspace.entries[pass][tile].size();
      if (wanted(tile, blocks)) order_.emplace_back(blocks, tile);
    }
    std::ranges::sort(order_, std::greater());
    workers_.for_each(order_.size(), [&](std::size_t rank, unsigned worker) {
      const std::size_t tile = order_[rank].second;
      Workspace& own = workspaces_[worker];
      own.merged.clear();
      for (const Workspace& workspace : workspaces_) {
        const auto& more = workspace.entries[pass][tile];
        own.merged.insert(own.merged.end(), more.begin(), more.end());
      }
      const int left = static_cast<int>(tile) % columns_ * Tile::kWidth;
      const int top = static_cast<int>(tile) / columns_ * Tile::kHeight;
      paint(Rect{left, top, std::min(left + Tile::kWidth, frame_.width),
                 std::min(top + Tile::kHeight, frame_.height)},
            own);
    });
  }

  // A tile that was empty in the last picture too is left alone.
  void paint_opaque_tiles(const RasterView& view) {
    const auto wanted = [&](std::size_t tile, std::size_t blocks) {
      const bool was_painted = was_painted_[tile];
      was_painted_[tile] = blocks > 0;
      return was_painted || blocks > 0;
    };
    for_each_tile(opaque_pass, wanted, [&](const Rect& area, Workspace& own) {
      const Tile tile{area, items_, {}, own.tile.data()};
      clear_opaque(tile);
      paint_unhidden(tile, view, own.merged, [&](std::span<const TileEntry> entries) {
        paint_by_kind(tile, entries, view);
      });
      copy_opaque(tile, frame_);
    });
  }

  void shade(const Shading& shading, std::uint8_t* pixels) {
    constexpr int kBand = 24;
    constexpr int kPiece = 1024;
    workers_.for_each(divide_up(frame_.height, kBand), [&](std::size_t band, unsigned) {
      alignas(64) std::array<std::uint32_t, kPiece> colors;
      const int top = static_cast<int>(band) * kBand;
      for (int y = top; y < std::min(top + kBand, frame_.height); ++y) {
        for (int left = 0; left < frame_.width; left += kPiece) {
          const int count = std::min(kPiece, frame_.width - left);
          shade_row(shading, left, y, count, colors.data());
          write_pixels(shading, left, y, count, colors.data(), pixels);
        }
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
  std::vector<bool> was_painted_;                           // in `frame_`, by tile
  std::vector<std::pair<std::size_t, std::size_t>> order_;  // of tiles, each after its blocks
};

}  // namespace

std::unique_ptr<Renderer> make_cpu_renderer(unsigned threads) {
  return std::make_unique<CpuRenderer>(threads);
}

}  // namespace lodestream::render
