#include "engine/styling/restyling.hpp"

#include <algorithm>
#include <tuple>

#include "engine/options/options.hpp"

namespace lodestream::engine {
namespace {

// Of a layer's options, those that choose its elements and their places and colours.
auto contents_of(const ViewOptions& options, std::size_t source) {
  const LayerOptions own = options_of(options, source);
  const ViewOptions all = with_own(options, own);
  const auto clip =
      all.clip ? std::optional(std::pair(all.clip->min, all.clip->max)) : std::nullopt;
  return std::tuple(own.transform, all.axes, all.up, all.trail, clip, all.where, all.color,
                    all.color_by, all.colormap, all.color_range, all.line_width.has_value());
}

// Those that choose its blend and its shading.
auto manner_of(const ViewOptions& options, std::size_t source) {
  const LayerOptions own = options_of(options, source);
  const ViewOptions all = with_own(options, own);
  // The size of glowing points goes into the automatic exposure.
  const bool glows = LayerLook{.blend = all.blend.value_or(Blend::normal)}.glows();
  return std::tuple(own.visible, all.blend, all.opacity < 1, all.lighting, all.eye_dome_lighting,
                    glows ? all.point_size : std::nullopt);
}

auto frame_of(const ViewOptions& options) {
  return std::tuple(options.width, options.height, options.supersample, options.finest,
                    options.detail, options.slices, options.background.has_value(),
                    options.scale_bar, options.color_bar, options.time_stamp, options.threads,
                    options.device);
}

// What a style takes from the other layers of its scene, and what its blend asks of its buffers.
auto settled_in(const stream::StyledLayer& style, const ViewOptions& options) {
  std::vector<double> numbers = {style.spacing_unit};
  if (!style.own_colors || std::ranges::count(style.layer->manifest().color_depths, 0) > 0) {
    numbers.insert(numbers.end(), {style.range.low, style.range.high});
  }
  for (const stream::WorldAxis& axis : style.axes) {
    numbers.insert(numbers.end(), {axis.stretch, axis.range.low, axis.range.high});
  }
  for (const auto& hidden : style.hidden)
    numbers.insert(numbers.end(), {hidden.origin, hidden.scale});
  for (const HiddenAxis& axis : style.format.hidden) numbers.push_back(double(axis.slab));
  const ElementKind kind = style.layer->schema().kind;
  return std::tuple(numbers, style.colormap.colors, style.filters.size(), style.format.light,
                    style.format.sizing, kind == ElementKind::splats && style.look.sums(),
                    kind == ElementKind::mesh ? style.look.lighting : Lighting::smooth,
                    kind == ElementKind::lines ? options.height : 0);
}

}  // namespace

LayerOptions options_of(const ViewOptions& options, std::size_t source) {
  return source < options.layers.size() ? options.layers[source] : LayerOptions();
}

bool same_styling(const ViewOptions& a, const ViewOptions& b) {
  // One past the last stands for the sources that neither has options for.
  for (std::size_t i = 0; i <= std::max(a.layers.size(), b.layers.size()); ++i) {
    if (contents_of(a, i) != contents_of(b, i) || manner_of(a, i) != manner_of(b, i)) return false;
  }
  return frame_of(a) == frame_of(b) &&
         (a.background == b.background || !(a.scale_bar || a.color_bar || a.time_stamp));
}

bool same_drawing(const ViewOptions& a, const ViewOptions& b, std::size_t source) {
  const auto numbers_of = [source](const ViewOptions& options) {
    const ViewOptions all = with_own(options, options_of(options, source));
    return std::tuple(all.opacity, all.exposure, all.absorption, all.point_size, all.line_width,
                      all.background, all.authored_background);
  };
  return numbers_of(a) == numbers_of(b);
}

bool same_buffers(const Styled& a, const Styled& b) {
  // Buffers keep their textures alive, and the new style has its own.
  return a.style.layer == b.style.layer && a.style.shared_bytes == 0 &&
         contents_of(a.options, a.source) == contents_of(b.options, b.source) &&
         settled_in(a.style, a.options) == settled_in(b.style, b.options);
}

}  // namespace lodestream::engine
