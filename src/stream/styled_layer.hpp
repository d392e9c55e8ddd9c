#pragma once

#include <array>
#include <memory>
#include <optional>
#include <vector>

#include "scene/colormap.hpp"
#include "scene/point_buffer.hpp"
#include "stream/point_values.hpp"

namespace lodestream::stream {

/// The greatest coordinate in a buffer that is not wide.
inline constexpr double kNarrowSteps = 65535;

/// How a layer's points get their coordinate on one axis of the world.
struct WorldAxis {
  /// Absent if the layer lacks the dimension. All its points then lie at `range.low`.
  std::optional<Channel> channel{};
  /// Of the whole layer, in the user's units.
  Interval range{};
  /// For a discrete dimension: where each slice lies.
  std::vector<double> of_slice{};
  /// World coordinates are the user's times this.
  double stretch = 1;
};

/// How a layer's points get their plane for a hidden axis: (user's value - origin) * scale.
struct HiddenChannel {
  Channel channel;
  double origin = 0;
  double scale = 1;
};

/// A layer, with all that decides what its points look like once loaded.
struct StyledLayer {
  std::shared_ptr<const store::Layer> layer;
  std::array<WorldAxis, 3> axes;
  /// That of every node, but for `wide`. Its hidden axes go with `hidden`.
  PointFormat format;
  std::vector<HiddenChannel> hidden;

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

  /// The scene's, in world units.
  double spacing_unit = 1;
  /// With `Sizing::spacing`, a point's byte is the least of the stored one and `widest_spacing`,
  /// plus `spacing_shift`. A coarse point may be as wide as its cell in any case.
  std::uint8_t widest_spacing = 255;
  int spacing_shift = 0;
  /// Otherwise the radius of a finest point, or with `Sizing::own` a typical one.
  double usual_radius = 0;
  /// How far a finest point may draw from its centre, beyond what is limited in pixels.
  double overhang = 0;

  /// Whether nothing of `node` is left by `clip`.
  [[nodiscard]] bool clipped_away(const store::Node& node) const;
  /// The coordinates that the points of `node` lie between on `axis`, in the user's units.
  [[nodiscard]] Interval extent(const store::Node& node, std::size_t axis) const;
  /// The box of the centres of those that `clip` leaves, or of all if it leaves none.
  [[nodiscard]] Box world_box(const store::Node& node) const;
  [[nodiscard]] PointFormat format_of(const store::Node& node) const;
  /// What `load_points` will allocate for `node` at most.
  [[nodiscard]] std::size_t bytes_for(const store::Node& node) const;
  /// The indices of the points of `node` that are shown, or nothing if all are.
  [[nodiscard]] std::optional<std::vector<std::uint32_t>> select(const store::Node& node,
                                                                 ValueReader& reader) const;
  /// The axis of the position that world axis `axis` shows, if it shows one.
  [[nodiscard]] std::optional<int> position_axis(std::size_t axis) const;
};

}  // namespace lodestream::stream
