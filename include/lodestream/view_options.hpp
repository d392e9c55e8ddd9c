#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "lodestream/types.hpp"

namespace lodestream {

/// Shows only the elements whose `attribute` has one of `values`.
struct Where {
  std::string attribute;
  std::vector<Value> values;
};

/// Where a dimension that is not displayed is cut: at a value, or over a range.
struct Slice {
  std::string dimension;
  Value value;
};

enum class Device : std::uint8_t { automatic, cpu, gpu };

/// What is shown of a scene, how it looks, and what that may cost.
struct ViewOptions {
  /// Pixels, from 1 to 16384 each.
  int width = 1920;
  int height = 1080;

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
  /// `normal[0]`. Empty: the points' own colours, and height where they have none.
  std::string color_by;
  /// Empty: `classes` for classification and text, `height` for a coordinate, otherwise `viridis`.
  std::string colormap;
  /// Red, green and blue. Absent: transparent, and pixels get a fourth byte for alpha.
  std::optional<std::array<std::uint8_t, 3>> background = std::array<std::uint8_t, 3>{};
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

  /// An element must pass all of them.
  std::vector<Where> where;
  /// Only the elements inside are shown, and the default camera frames them.
  std::optional<Bounds> clip;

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
};

/// A quarter of the memory that the process may use, and 2 GiB at most.
[[nodiscard]] std::uint64_t default_budget();

}  // namespace lodestream
