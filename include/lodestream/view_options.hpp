#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "lodestream/types.hpp"

namespace lodestream {

/// Shows only the elements whose `attribute` lies in one of `ranges`, ends included.
struct Where {
  std::string attribute;
  std::vector<std::array<double, 2>> ranges;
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

  /// An attribute, `x`, `y`, `z`, `height` or `rgb`. A part of an attribute with several is written
  /// `normal[0]`. Empty: the points' own colours, and height where they have none.
  std::string color_by;
  /// Empty: `classes` for classification, `height` for a coordinate, and otherwise `viridis`.
  std::string colormap;
  /// Red, green and blue. Absent: transparent, and pixels get a fourth byte for alpha.
  std::optional<std::array<std::uint8_t, 3>> background = std::array<std::uint8_t, 3>{};
  /// The diameter of points in pixels, from 1 to 256. Absent: it follows their spacing.
  std::optional<double> point_size;
  bool eye_dome_lighting = true;

  /// An element must pass all of them.
  std::vector<Where> where;
  /// Only the elements inside are shown, and the default camera frames them.
  std::optional<Bounds> clip;

  Device device = Device::automatic;
  /// 0 for one a core. The picture is the same for any number.
  unsigned threads = 0;
};

/// A quarter of the memory that the process may use, and 2 GiB at most.
[[nodiscard]] std::uint64_t default_budget();

}  // namespace lodestream
