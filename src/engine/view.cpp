#include "engine/view.hpp"

#include <algorithm>
#include <cmath>

#include "base/bytes.hpp"
#include "base/fail.hpp"
#include "base/workers.hpp"

namespace lodestream {

std::uint64_t default_budget() {
  return lod::default_budget(available_memory());
}

namespace engine {
namespace {

constexpr int kLongestSide = 16384;
constexpr double kWidestPoint = 256;
constexpr unsigned kMostThreads = 1024;

// A coarse level is refined once its cells are this many pixels wide.
constexpr double kTolerance = 1.5;

render::Look look_for(const Styling& styling, const ViewOptions& options) {
  return {.point_size = options.point_size,
          .spacing_unit = styling.spacing_unit,
          .eye_dome_lighting = options.eye_dome_lighting,
          .background = options.background.value_or(std::array<std::uint8_t, 3>{}),
          .alpha = !options.background};
}

stream::Settings stream_settings(const ViewOptions& options, const render::Look& look,
                                 std::uint64_t budget) {
  stream::Settings settings;
  settings.budget = budget;
  settings.policy.tolerance_px = kTolerance;
  settings.policy.detail = options.detail;
  settings.policy.finest = options.finest;
  settings.policy.margin_px = 0.5 * look.widest_point(options.height);
  if (options.level) settings.level = *options.level - 1;
  // Twice the cores, so that slow storage does not leave them idle.
  settings.loader_threads =
      std::min(2 * (options.threads != 0 ? options.threads : available_threads()), 16U);
  return settings;
}

}  // namespace

void check(const ViewOptions& options) {
  const auto require = [](bool holds, const char* rule) {
    if (!holds) throw UsageError(rule);
  };
  require(std::min(options.width, options.height) >= 1 &&
              std::max(options.width, options.height) <= kLongestSide,
          "--size must be from 1 to 16384 pixels each way");
  require(options.detail > 0 && std::isfinite(options.detail), "--detail must be above 0");
  require(options.level.value_or(1) >= 1, "--level counts from 1, the coarsest");
  require(options.point_size.value_or(1) >= 1 && options.point_size.value_or(1) <= kWidestPoint,
          "--point-size must be auto, or from 1 to 256 pixels");
  require(options.threads <= kMostThreads, "--threads must be 1024 at most");
  require(!options.clip || !Box{to_glm(options.clip->min), to_glm(options.clip->max)}.empty(),
          "--clip takes the lower corner first: X0,Y0,Z0,X1,Y1,Z1");
  for (const Where& where : options.where) {
    for (const auto& [low, high] : where.ranges) {
      require(low <= high, "--where takes the lower end of a range first: NAME=A:B");
    }
  }
  if (!options.colormap.empty()) std::ignore = Colormap::named(options.colormap);
  if (options.device == Device::gpu) fail("there is no GPU renderer; pass --device cpu");
}

View::View(const Scene& scene, const ViewOptions& options, Monitor& monitor)
    : styling(style_scene(scene.data(), options, monitor)),
      look(look_for(styling, options)),
      budget(options.budget ? *options.budget : default_budget()),
      stream(styling.layers, stream_settings(options, look, budget)),
      renderer(render::make_cpu_renderer(options.threads)) {
  std::uint32_t levels = 0;
  for (const auto& layer : scene.data().layers) levels = std::max(levels, layer->manifest().levels);
  if (options.level > levels) {
    monitor.warn(
        fmt::format("there is no level {}; showing the finest, {}", *options.level, levels));
  }
}

}  // namespace engine
}  // namespace lodestream
