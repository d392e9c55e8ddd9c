#include "render/gpu/gpu_renderer.hpp"

#include <algorithm>
#include <bit>

#include "base/workers.hpp"
#include "render/constants.hpp"
#include "render/gpu/passes.hpp"
#include "render/gpu/trial.hpp"

namespace lodestream::render {
namespace gpu {
namespace {

// Its planes are numbered, and its looks at 1, until it is cut into bands.
Frame frame_of(const Cast& cast, const Camera& camera, const Look& look, const RasterView& view) {
  const Grade grade = look.grade.value_or(Grade());
  const auto [red, green, blue] = backdrop_of(look);
  Frame frame{.backdrop = {red, green, blue, grade.backdrop ? 1.0F : 0},
              .width = view.width,
              .height = view.height,
              .near_plane = view.near_plane,
              .focal_length = view.focal_length,
              .orthographic = view.orthographic ? 1U : 0,
              .film = kNoPlane,
              .sums = kNoPlane,
              .peaks = kNoPlane,
              .tile_columns = groups_for<u32>(view.width, kTileSide),
              .background = static_cast<u32>(look.background[0] | look.background[1] << 8 |
                                             look.background[2] << 16),
              .alpha = look.alpha ? 1U : 0,
              .curve = static_cast<u32>(grade.curve),
              .gain = grade.gain,
              .offset = grade.offset,
              .gamma = grade.gamma};
  if (const auto size = eye_dome_size(cast.projected, camera, look)) {
    frame.eye_dome_size = std::bit_cast<vec4f>(*size);
    frame.eye_dome_step = least_eye_dome_step(view.height);
  }
  u32 planes = 0;
  bool shines_through = false;
  for (const ProjectedItem& item : cast.projected) {
    if (is_in_depth_buffer(item)) {
      frame.looks = 1;
      continue;
    }
    const Blend blend = item.look->blend;
    u32& plane = hides(blend) ? frame.film : blend == Blend::max ? frame.peaks : frame.sums;
    if (plane == kNoPlane) plane = planes++;
    shines_through |= blend == Blend::additive;
    frame.sprite_size =
        std::max(frame.sprite_size, kSpriteSizes[static_cast<std::size_t>(item.buffer->kind)]);
  }
  frame.closes = frame.film != kNoPlane && !shines_through ? 1 : 0;
  return frame;
}

u32 planes_of(const Frame& frame) {
  return 3 - static_cast<u32>(
                 std::ranges::count(std::array{frame.film, frame.sums, frame.peaks}, kNoPlane));
}

u32 pixels_of(const Frame& band) {
  return static_cast<u32>(band.width * (band.bottom - band.top));
}

Frame band_of(Frame frame, int top, int rows) {
  frame.top = top;
  frame.bottom = std::min(top + rows, frame.height);
  const int margin = frame.eye_dome_step != 0 ? kEyeDomeReach : 0;
  frame.opaque_top = std::max(top - margin, 0);
  frame.opaque_bottom = std::min(frame.bottom + margin, frame.height);
  frame.looks *= static_cast<u32>(frame.width * (frame.opaque_bottom - frame.opaque_top));
  frame.tiles = frame.tile_columns * groups_for<u32>(frame.bottom - top, kTileSide);
  for (u32* plane : {&frame.film, &frame.sums, &frame.peaks}) {
    if (*plane != kNoPlane) *plane *= pixels_of(frame);
  }
  return frame;
}

class GpuRenderer final : public Renderer {
 public:
  GpuRenderer(Device& device, unsigned threads, const Capacity& capacity)
      : name_("gpu: " + device.name()),
        workers_(threads),
        pool_(std::make_shared<Pool>(device, capacity.arena_bytes)),
        capacity_(capacity),
        workshop_(device) {}

  [[nodiscard]] std::string_view device() const override { return name_; }
  [[nodiscard]] DeviceMemory* memory() override { return pool_.get(); }

  void draw(const Camera& camera, const Look& look, std::span<const DrawItem> items,
            std::span<std::uint8_t> pixels) override {
    start(camera, look, items)(pixels);
  }

  [[nodiscard]] Developing start(const Camera& camera, const Look& look,
                                 std::span<const DrawItem> items) override {
    const RasterView view = view_of(camera, look);
    project(items, camera, look, cast_.projected);
    cast_.describe(view, pool_->textures());
    workers_.for_each(cast_.projected.size(), [&](std::size_t item, unsigned) {
      cover_blocks(cast_.projected[item], view, &cast_.covers[cast_.first_covers[item]]);
    });
    workshop_.begin(cast_, pool_->textures().memory(), capacity_.within(pool_->ceiling()));

    const Frame whole = frame_of(cast_, camera, look, view);
    const u32 most_pixels = workshop_.capacity().pixels / std::max(planes_of(whole), 1U);
    const int rows = std::max(static_cast<int>(most_pixels) / view.width, 1);
    std::vector<Delivery> bands;
    for (int top = 0; top < view.height; top += rows)
      bands.push_back(draw_band(band_of(whole, top, rows), look.grade.has_value()));
    const std::size_t band_bytes = std::size_t{look.alpha ? 4U : 3U} * view.width * rows;
    return [bands = std::move(bands), band_bytes](std::span<std::uint8_t> pixels) {
      for (std::span rest = std::as_writable_bytes(pixels); const Delivery& band : bands) {
        const std::span own = rest.first(std::min(band_bytes, rest.size()));
        band(own);
        rest = rest.subspan(own.size());
      }
    };
  }

  // These are a few coarse nodes, once for a scene. On the CPU they need no room on the device and
  // no pipelines, and the exposure is the same whichever device draws.
  [[nodiscard]] std::vector<double> measure_light(const Camera& camera, const Look& look,
                                                  std::span<const DrawItem> items) override {
    return make_cpu_renderer(workers_.count())->measure_light(camera, look, items);
  }

 private:
  [[nodiscard]] Delivery draw_band(const Frame& band, bool graded) {
    const u32 pixels = pixels_of(band);
    workshop_.set_frame(band);
    if (band.looks != 0) draw_opaque(cast_, band, workshop_);
    if (planes_of(band) > 0) {
      workshop_.clear(Binding::canvas, std::uint64_t{4} * pixels * planes_of(band));
      draw_sprites(cast_, band, workshop_);
    }
    const u32 groups = groups_for(pixels, kDevelopThreads);
    workshop_.reserve(Binding::lists, groups * kDevelopThreads);
    workshop_.dispatch({"develop.wgsl", "main", {.graded = graded}}, u32{}, groups);
    return workshop_.fetch(0, band.alpha != 0 ? pixels : groups_for(3 * pixels, 4U));
  }

  std::string name_;
  Workers workers_;
  std::shared_ptr<Pool> pool_;
  Capacity capacity_;
  Workshop workshop_;
  Cast cast_;
};

}  // namespace

std::unique_ptr<Renderer> make_renderer(Device& device, unsigned threads,
                                        const Capacity& capacity) {
  return std::make_unique<GpuRenderer>(device, threads, capacity);
}

}  // namespace gpu

std::unique_ptr<Renderer> make_gpu_renderer(unsigned threads) {
  return gpu::make_renderer(gpu::Device::shared(true), threads);
}

std::unique_ptr<Renderer> make_best_renderer(unsigned threads) {
  if (!gpu::Device::may_exist()) return make_cpu_renderer(threads);
  try {
    gpu::Device& device = gpu::Device::shared(false);
    if (device.passes([&] { return gpu::draws_as_the_cpu_does(*gpu::make_renderer(device, 1)); }))
      return gpu::make_renderer(device, threads);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the CPU always works
  }
  return make_cpu_renderer(threads);
}

}  // namespace lodestream::render
