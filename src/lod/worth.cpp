// How much screen error a step from one level to the next removes.

#include <cmath>

#include "lod/viewpoint.hpp"

namespace lodestream::lod {
namespace {

// Little of a box is as near as its nearest point, least of all one that holds the eye. Its pixels
// are taken to lie this share of its longest side further off.
constexpr double kDepthInBox = 0.25;
constexpr double kMostCoverage = 8;  // Twice that of a box that fills a wide screen.

}  // namespace

double Viewpoint::exposure(NodeIndex node) const {
  const NodeState& state = states_[node];
  if (state.slot == kNone) return 0;
  const Lens& lens = *lens_;
  const double viewport = lens.width * lens.height;
  const double detail = moment_.settings.detail;
  double length = metric(node);
  double pixels = 0;
  switch (index_.nodes[node].selector) {
    case Selector::screen_area:
      length = std::min(length, lens.area_gain);
      pixels = viewport * length / lens.area_gain;
      length = std::sqrt(length);
      break;
    case Selector::coverage: {
      length = std::min(length, kMostCoverage * detail);
      const double diagonal = length / lens.coverage_gain;
      pixels = diagonal * diagonal / 2;
      break;
    }
    case Selector::footprint: {
      const Box box = lists_[state.list].full_box(state.slot);
      const double x = box.max[0] - box.min[0];
      const double y = box.max[1] - box.min[1];
      const double z = box.max[2] - box.min[2];
      const double longest = std::max({x, y, z});
      const double second = std::max(std::min(x, y), std::min(std::max(x, y), z));
      if (lens.perspective) length = 1 / (1 / length + kDepthInBox * longest / lens.footprint_gain);
      const double per_unit = length * moment_.settings.tolerance_px / detail;
      pixels = (longest * per_unit + 1) * (second * per_unit + 1);
      break;
    }
  }
  return length * std::clamp(pixels, 1.0, viewport);
}

float Viewpoint::worth(NodeIndex node, LevelNo level, Bytes bytes, double exposure) const {
  // A metric over a level's threshold, as a length, is the error on screen of the level beneath in
  // units of what is tolerated. The limits keep the locked above all the rest, within a float.
  constexpr double kMost = 1e15;
  constexpr double kLeast = 1e-12;
  constexpr double kUnlocked = 1e-14;
  constexpr double kLocked = 1e14;
  const Node& group = index_.nodes[node];
  const double threshold = record(node, level).threshold;
  double error =
      exposure / (group.selector == Selector::screen_area ? std::sqrt(threshold) : threshold);
  error = error >= 0 ? std::min(error, kMost) : 1;
  const double per_byte = std::max(error / static_cast<double>(std::max<Bytes>(bytes, 1)), kLeast);
  return static_cast<float>(per_byte * (group.locked() ? kLocked : kUnlocked));
}

}  // namespace lodestream::lod
