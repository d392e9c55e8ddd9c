#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "lodestream/types.hpp"

namespace lodestream {

/// Red, green and blue.
using Color = std::array<std::uint8_t, 3>;

/// Shows only the elements whose `attribute` has one of `values`.
struct Where {
  std::string attribute;
  std::vector<Value> values;

  bool operator==(const Where&) const = default;
};

/// Where a dimension that is not displayed is cut: at a value, or over a range.
struct Slice {
  std::string dimension;
  Value value;

  bool operator==(const Slice&) const = default;
};

/// Moves a layer, in its source coordinates: it is scaled and then rotated about `pivot`, and then
/// translated. Colours, filters, clipping and slices go by the coordinates from before.
struct Transform {
  Vector scale{1, 1, 1};
  /// Degrees about x, then y, then z, by the right-hand rule. It is rigid whatever the voxel size.
  Vector rotate{};
  Vector pivot{};
  Vector translate{};
  /// In place of all those: the rows of a matrix that multiplies (x, y, z, 1).
  std::optional<std::array<std::array<double, 4>, 3>> matrix{};

  bool operator==(const Transform&) const = default;
};

/// How one layer differs from the rest. What is absent or empty is as `ViewOptions` has it, where
/// each is described.
struct LayerOptions {
  /// The picture, its framing and its budget are as if a hidden layer were not in the scene.
  bool visible = true;
  Transform transform{};
  std::optional<Color> color{};
  std::string color_by{};
  std::string colormap{};
  std::optional<Range> color_range{};
  std::optional<double> opacity{};
  std::optional<Blend> blend{};
  std::optional<double> exposure{};
  std::optional<double> absorption{};
  std::optional<double> point_size{};
  std::optional<double> line_width{};
  /// For opaque points, `none` turns off eye-dome lighting, unless another layer of them has it.
  std::optional<Lighting> lighting{};
  /// On top of `ViewOptions::where`.
  std::vector<Where> where{};
  std::optional<std::uint32_t> level{};

  bool operator==(const LayerOptions&) const = default;
};

enum class Device : std::uint8_t { automatic, cpu, gpu };

/// What is shown of a scene, how it looks, and what that may cost.
struct ViewOptions {
  /// Pixels, from 1 to 16384 each.
  int width = 1920;
  int height = 1080;
  /// From 1 to 8: draws this many times as wide and high, 16384 pixels at most, and averages.
  /// Levels are chosen, and pixels counted, as without it.
  int supersample = 1;

  /// The most bytes of geometry in memory, loads under way included. Frame buffers come on top.
  /// With less than a view wants, it is drawn coarser. Absent: `default_budget()`.
  std::optional<std::uint64_t> budget;
  /// Draw the finest level everywhere, as far as the budget goes.
  bool finest = false;
  /// Draw this level everywhere, as far as the budget goes; 1 is the coarsest.
  std::optional<std::uint32_t> level;
  /// 2 chooses levels as if the picture were twice as wide, and costs about four times as much.
  double detail = 1;

  /// The two or three dimensions to display; two are seen flat. Empty: those of the position.
  std::vector<std::string> axes;
  /// The direction that is up, among the displayed axes. Absent: that of the store.
  std::optional<Axis> up;
  /// A discrete dimension that neither these nor `where` name shows its first step. A continuous
  /// one is cut in the middle if points have radii, and is otherwise shown whole.
  std::vector<Slice> slices;

  /// An attribute, `x`, `y`, `z`, `height` or `rgb`. A part of an attribute with several is written
  /// `normal[0]`. Empty: the elements' own colours, where they have any.
  std::string color_by;
  /// Empty: `classes` for classification, `labels` for text, `height` for a coordinate, and
  /// otherwise `viridis`.
  std::string colormap;
  /// The values at the ends of the colormap. Absent: the middle 98% of those of all the layers that
  /// are coloured by the same thing.
  std::optional<Range> color_range;
  /// One colour for everything, in place of the three above.
  std::optional<Color> color;
  /// Absent: transparent, and pixels get a fourth byte for alpha.
  std::optional<Color> background = Color{};
  /// A black `background` gives way to that of a Luxar store.
  bool authored_background = true;
  /// The diameter of points in pixels, from 1 to 256. Absent: it follows their radius or spacing.
  std::optional<double> point_size;
  /// The width of lines in pixels, up to 256. Absent: it follows their radius, if they have one.
  std::optional<double> line_width;
  /// How far tracks reach back from the present, in the units of their time.
  std::optional<double> trail;
  /// Absent: `normal` for splats and lines, and `opaque` for points and meshes.
  std::optional<Blend> blend;
  /// From 0 to 1. Below 1, `opaque` becomes `normal`.
  double opacity = 1;
  /// For `volumetric`: the light that an element absorbs, over that which it gives.
  double absorption = 1;
  /// For meshes.
  Lighting lighting = Lighting::smooth;
  /// For opaque points.
  bool eye_dome_lighting = true;
  /// Multiplies the light in every blend but `opaque` and `normal`. `additive` and `luminous` are
  /// exposed automatically besides.
  double exposure = 1;

  /// An element must pass all of them, unless no layer of its kind has the attribute.
  std::vector<Where> where;
  /// Only the elements inside are shown, and the default camera frames them.
  std::optional<Bounds> clip;

  /// By `LayerInfo::source`. Those left out have no options of their own.
  std::vector<LayerOptions> layers;

  /// Draws a bar of a round length, true at the depth of the camera's target, in this unit.
  /// Empty: that of the data, if it is known.
  std::optional<std::string> scale_bar;
  /// Draws what the colours mean.
  bool color_bar = false;
  /// Draws where each dimension that is not displayed is cut.
  bool time_stamp = false;

  Device device = Device::automatic;
  /// 0 for one a core. The picture is the same for any number.
  unsigned threads = 0;
};

/// Where a camera is and what it looks at, in the source's coordinates on the displayed axes.
/// A flat view is centred on `target`, and shows as much as the camera would see there.
struct Pose {
  Vector position{};
  Vector target{};
  std::optional<Vector> up{};  ///< absent: the scene's
  double fov = 45;             ///< vertical, in degrees
  /// Without perspective, and as wide as the view would be at `target` with it. The first keyframe
  /// of a path decides for all.
  bool orthographic = false;

  bool operator==(const Pose&) const = default;
};

/// A quarter of the memory that the process may use, and 2 GiB at most.
[[nodiscard]] std::uint64_t default_budget();

}  // namespace lodestream
