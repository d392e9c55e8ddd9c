#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "scene/colormap.hpp"
#include "scene/point_buffer.hpp"
#include "stream/point_values.hpp"

namespace lodestream::stream {

/// A layer, with all that decides what its points look like once loaded.
struct StyledLayer {
  std::shared_ptr<const store::Layer> layer;
  /// World coordinates are source coordinates times this.
  glm::dvec3 stretch{1};

  /// Points take their own colour, if their file has any.
  bool own_colors = true;
  /// The others take that of `channel` in `colormap`, whose ends stand for those of `range`.
  Channel channel;
  Colormap colormap;
  Interval range;

  std::vector<Filter> filters;
  /// In source coordinates.
  std::optional<Box> clip;
  /// What the store's errors are multiplied by in selecting levels.
  double error_scale = 1;

  /// A drawn point's spacing byte is the least of the stored one and `widest_spacing`, plus
  /// `spacing_shift`. A coarse point may be as wide as its cell in any case.
  std::uint8_t widest_spacing = 255;
  int spacing_shift = 0;

  /// The box of `node` in source coordinates, less what is clipped away. It may be empty.
  [[nodiscard]] Box clipped_box(const store::Node& node) const;
  /// What `load_points` will allocate for `node` at most.
  [[nodiscard]] std::size_t bytes_for(const store::Node& node) const;
  /// The indices of the points of `node` that are shown, or nothing if all are.
  [[nodiscard]] std::optional<std::vector<std::uint32_t>> select(const store::Node& node,
                                                                 ValueReader& reader) const;
};

/// Reads the points of `node` that are shown into the form that is drawn.
[[nodiscard]] PointBuffer load_points(const StyledLayer& style, const store::Node& node,
                                      ValueReader& reader);

}  // namespace lodestream::stream
