#pragma once

#include <array>
#include <memory>
#include <optional>
#include <vector>

#include <algorithm>
#include <cmath>
#include <glm/mat4x4.hpp>

#include "scene/colormap.hpp"
#include "scene/point_buffer.hpp"
#include "stream/point_values.hpp"

namespace lodestream::stream {

class NodeLoader;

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

/// The colours of values, with red in the lowest byte.
class ColorScale {
 public:
  /// The ends of `map`, which must outlive this, stand for those of `range`.
  ColorScale(const Colormap& map, const Interval& range)
      : colors_(map.colors.data()),
        low_(map.categorical ? -0.5 : range.low),
        per_unit_(map.categorical ? 1 : 256 / (range.high - range.low)),
        limit_(map.categorical ? 0x1p62 : 255) {}

  [[nodiscard]] std::uint32_t operator()(double value) const {
    constexpr std::uint32_t kUnknown = 0x808080;
    const double at = (value - low_) * per_unit_;
    if (std::isnan(at)) return kUnknown;
    return colors_[static_cast<std::int64_t>(std::clamp(at, 0.0, limit_)) & 0xFF];
  }

 private:
  const std::uint32_t* colors_;
  double low_;
  double per_unit_;
  double limit_;
};

/// A layer, with all that decides what its elements look like.
struct StyledLayer {
  std::shared_ptr<const store::Layer> layer;
  std::shared_ptr<const NodeLoader> loader;
  /// What the loader holds for all nodes together, such as textures. The budget counts it.
  std::uint64_t shared_bytes = 0;
  LayerLook look;
  std::array<WorldAxis, 3> axes;
  /// An affine map of the world, which comes after `axes`.
  glm::dmat4 transform{1};
  /// That of every node of points, but for `wide`. Its hidden axes, which any kind has, go with
  /// `hidden`.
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
  /// Otherwise the radius of a finest point, or with `Sizing::own` a typical one. Of splats, a
  /// typical deviation, in source units.
  double usual_radius = 0;
  /// How far a finest point may draw from its centre, beyond what is limited in pixels.
  double overhang = 0;

  /// Whether nothing of `node` is left by `clip`.
  [[nodiscard]] bool clipped_away(const store::Node& node) const;
  /// The coordinates that the points of `node` lie between on `axis`, in the user's units.
  [[nodiscard]] Interval extent(const store::Node& node, std::size_t axis) const;
  /// The box of the centres of those that `clip` leaves, or of all if it leaves none.
  [[nodiscard]] Box world_box(const store::Node& node) const;
  /// The most by which `transform` lengthens an axis.
  [[nodiscard]] double magnification() const;
  /// Sets the origin and basis of a buffer of `node` whose coordinates are the numbers of the
  /// position field, less `start`.
  void place(const store::Node& node, const glm::dvec3& start, Buffer& buffer) const;
  /// What `load` will allocate for `node` at most.
  [[nodiscard]] std::size_t bytes_for(const store::Node& node) const;
  /// The elements of `node` that are shown, in the form that is drawn; null if none is.
  [[nodiscard]] std::unique_ptr<Buffer> load(const store::Node& node, ValueReader& reader) const;
  /// The indices of the points of `node` that are shown, or nothing if all are.
  [[nodiscard]] std::optional<std::vector<std::uint32_t>> select(const store::Node& node,
                                                                 ValueReader& reader) const;
  /// The same, listed even if all are.
  [[nodiscard]] std::vector<std::uint32_t> shown(const store::Node& node,
                                                 ValueReader& reader) const;
  /// The axis of the position that world axis `axis` shows, if it shows one.
  [[nodiscard]] std::optional<int> position_axis(std::size_t axis) const;
};

}  // namespace lodestream::stream
