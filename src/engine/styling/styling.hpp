#pragma once

#include <memory>
#include <vector>

#include "engine/slicing/dimensions.hpp"
#include "engine/styling/framing.hpp"
#include "output/overlay.hpp"
#include "scene/grade.hpp"
#include "stream/feed.hpp"
#include "stream/styled_layer.hpp"

namespace lodestream::engine {

/// A continuous dimension that is not displayed, as the planes of buffers have it.
struct HiddenDimension {
  std::size_t dimension = 0;
  stream::Interval range;
  /// What distances from the start of `range` are multiplied by.
  double scale = 1;
  /// Of a cut at a value, through points that have no extent along it.
  double thickness = 0;
};

/// A scene as some `ViewOptions` show it.
struct Styling {
  std::vector<std::shared_ptr<const stream::StyledLayer>> layers;
  double spacing_unit = 1;
  /// One for each of `Layout::hidden`.
  std::vector<HiddenDimension> hidden;
  /// Points in world coordinates that outline what is shown in any slice, without strays.
  /// Never empty.
  std::vector<glm::dvec3> outline;
  bool eye_dome_lighting = false;
  /// Empty unless a colour bar is asked for.
  std::vector<output::ColorKey> color_keys;

  // Of authored stores.
  std::vector<std::shared_ptr<const stream::Feed>> feeds;
  /// For each feed, the blend and colouring that it has come to, as far as they are known.
  std::vector<LayerOptions> feed_looks;
  /// In the world; empty if there is no such store.
  Box authored_box;
  /// That of the first.
  std::optional<Grade> grade;
  /// Present if there are no native layers.
  std::optional<Opening> opening;
};

/// Finds the attributes that `options` name, and judges from each layer's sample what they leave
/// open: the range of the colormap, the size of points, and what the camera should frame.
/// Every layer of `scene` is shown, whatever its options say.
[[nodiscard]] Styling style_scene(const Scene::Data& scene, const Dimensions& dimensions,
                                  const Layout& layout, const ViewOptions& options,
                                  Monitor& monitor);

}  // namespace lodestream::engine
