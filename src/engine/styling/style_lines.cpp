#include <algorithm>
#include <cmath>

#include "engine/styling/channels.hpp"
#include "engine/styling/kinds.hpp"
#include "scene/line_record.hpp"
#include "stream/lines/line_loader.hpp"

namespace lodestream::engine {
namespace {

// Bright hues all round the circle.
Colormap track_colors() {
  Colormap map{.categorical = true};
  for (std::size_t i = 0; i < map.colors.size(); ++i) {
    const double hue = 6 * static_cast<double>(i) / static_cast<double>(map.colors.size());
    const double saturation = i % 2 == 0 ? 0.8 : 0.55;
    for (int channel = 0; channel < 3; ++channel) {
      const double away = std::abs(std::remainder(hue - 2 * channel, 6));
      const double value = 1 - saturation * std::clamp(away - 1, 0.0, 1.0);
      map.colors[i] |= static_cast<std::uint32_t>(std::lround(255 * value)) << (8 * channel);
    }
  }
  return map;
}

std::optional<LineClock> clock_of(const StyleRequest& request) {
  for (std::size_t i = 0; i < request.dimensions.all().size(); ++i) {
    const LayerDimension* own = request.dimensions.in_layer(request.layer, i);
    if (own == nullptr || own->periods.empty() || request.layout.displays(i)) continue;
    const Dimension& time = request.dimensions[i];
    const double length = time.range.high - time.range.low;
    return LineClock{i, time.range.low, length > 0 ? 1 / length : 1, time.trail.value_or(0)};
  }
  return std::nullopt;
}

}  // namespace

void style_lines(stream::StyledLayer& style, const StyleRequest& request) {
  // A thin line that is a pixel off looks wrong, where a surface of points does not.
  constexpr double kDetailOfLines = 1.5;
  // In pictures of more rows than these, lines are wider than a pixel.
  constexpr int kRowsPerUsualWidth = 720;
  constexpr int kRowsPerLeastWidth = 1080;
  const store::LayerManifest& layer = style.layer->manifest();
  if (!is_line_schema(layer.schema))
    zarr::fail_damaged(style.layer->location(), "its fields are not those of lines");
  const Field* track = layer.schema.find(field_names::kTrack);
  if (track != nullptr && request.options.colormap.empty() && !request.options.color_range &&
      !find_channel(layer, request.options.color_by)) {
    style.channel = stream::Channel::of(layer.schema, *track, 0);
    style.colormap = track_colors();
  }
  style.error_scale = kDetailOfLines;
  const bool radii = layer.schema.radius() != nullptr && !style.look.line_width;
  const int rows = radii ? kRowsPerLeastWidth : kRowsPerUsualWidth;
  style.loader =
      stream::make_line_loader({.width = 1.0 / rows, .radii = radii, .clock = clock_of(request)});
}

}  // namespace lodestream::engine
