#include "options/request.hpp"

#include <algorithm>

#include "engine/options/values.hpp"

namespace lodestream::options {

BuildOptions for_store(const Request& request) {
  BuildOptions options = request.build;
  options.threads = request.view.threads;
  options.overwrite = request.overwrite;
  options.memory = request.memory.value_or(options.memory);
  options.up = request.view.up;
  return options;
}

BuildOptions for_cache(const Request& request) {
  constexpr std::uint64_t kLeastWithinBudget = 128 << 20;
  const std::uint64_t budget = request.view.budget ? *request.view.budget : default_budget();
  BuildOptions options = for_store(request);
  options.memory = std::min(options.memory, std::max(budget, kLeastWithinBudget));
  options.up.reset();  // a picture only turns the camera, so the store serves it as it is
  return options;
}

ViewOptions view_over(const ViewOptions& file, const Request& request) {
  const auto given = [&](const char* name) { return request.given.contains(name); };
  ViewOptions view = request.view;
  if (!given("--background")) view.background = file.background;
  view.authored_background = !given("--background");
  if (!view.up) view.up = file.up;
  if (!view.clip) view.clip = file.clip;
  if (!view.trail) view.trail = file.trail;
  if (view.axes.empty()) view.axes = file.axes;
  for (const Slice& slice : file.slices) {
    const auto is_it = [&](const std::string& name) {
      return engine::same_name(name, slice.dimension);
    };
    if (!is_it(request.movie.play) && std::ranges::none_of(request.view.axes, is_it) &&
        std::ranges::none_of(request.view.slices, is_it, &Slice::dimension)) {
      view.slices.push_back(slice);
    }
  }
  view.layers = file.layers;
  for (LayerOptions& layer : view.layers) {
    const bool recolored = given("--color") || given("--color-by");
    if (recolored || given("--colormap")) layer.color.reset();
    if (recolored) layer.color_by.clear();
    if (recolored || given("--colormap")) layer.colormap.clear();
    if (recolored) layer.color_range.reset();
    if (view.color_range && !layer.color && !recolored) layer.color_range = view.color_range;
    if (given("--opacity")) layer.opacity.reset();
    if (given("--blend")) layer.blend.reset();
    if (given("--exposure")) layer.exposure.reset();
    if (given("--absorption")) layer.absorption.reset();
    if (given("--point-size")) layer.point_size.reset();
    if (given("--line-width")) layer.line_width.reset();
    if (given("--shading")) layer.lighting.reset();
  }
  return view;
}

}  // namespace lodestream::options
