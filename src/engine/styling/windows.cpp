#include "engine/styling/windows.hpp"

#include <algorithm>

namespace lodestream::engine {
namespace {

// Whether points reach along the dimension by a radius of their own.
bool has_balls_along(std::size_t dimension, const Layout& layout, const Styling& styling) {
  return std::ranges::any_of(styling.layers, [&](const auto& style) {
    return style->format.sizing == Sizing::own &&
           std::ranges::any_of(style->format.hidden, [&](const HiddenAxis& axis) {
             return axis.soft && layout.hidden[axis.slab] == dimension;
           });
  });
}

}  // namespace

Position default_position(const Dimensions& dimensions, const Layout& layout,
                          const Styling& styling, const ViewOptions& options) {
  Position position;
  for (std::size_t i = 0; i < dimensions.all().size(); ++i) {
    const Dimension& dimension = dimensions[i];
    const auto [low, high] = dimension.range;
    const bool continuous = dimension.kind == DimensionKind::continuous;
    const double value = dimension.opening.value_or(continuous ? 0.5 * (low + high) : low);
    const bool filtered = std::ranges::any_of(options.where, [&](const Where& where) {
      return same_name(where.attribute, dimension.name);
    });
    const bool whole = layout.displays(i) || filtered || dimension.only_of_tracks ||
                       (continuous && !dimension.opening && !has_balls_along(i, layout, styling));
    position.push_back(whole ? Window{low, high} : Window{value, value, true});
  }
  return position;
}

void set_cuts(const Styling& styling, const Position& position, render::Look& look) {
  look.slabs.clear();
  for (const auto& [dimension, range, scale, thickness] : styling.hidden) {
    const Window& window = position[dimension];
    const auto in_plane = [&](double value) {
      return static_cast<float>((value - range.low) * scale);
    };
    const double rounding = 1e-7 * (range.high - range.low);
    // Midway between two planes, only the upper shows.
    const double margin = window.at_value ? 0.5 * thickness : 0;
    const double low = window.low - margin + (margin > 0 ? 4 * rounding : -rounding);
    look.slabs.push_back({in_plane(low), in_plane(window.high + margin + rounding), window.at_value,
                          in_plane(window.low)});
  }
  look.windows.clear();
  for (const Window& window : position) look.windows.push_back({window.low, window.high});
}

}  // namespace lodestream::engine
