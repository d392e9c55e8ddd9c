#pragma once

#include <memory>
#include <vector>

#include "engine/scene.hpp"
#include "lodestream/view_options.hpp"
#include "stream/point_loader.hpp"

namespace lodestream::engine {

/// A scene as some `ViewOptions` show it.
struct Styling {
  std::vector<std::shared_ptr<const stream::StyledLayer>> layers;
  /// World coordinates are source coordinates times this.
  glm::dvec3 stretch{1};
  glm::dvec3 up{0, 0, 1};
  double spacing_unit = 1;
  /// Points in world coordinates that outline what is shown, without strays. Never empty.
  std::vector<glm::dvec3> outline;
};

/// Finds the attributes that `options` name, and judges from each layer's sample what they leave
/// open: the range of the colormap, the largest point, and what the camera should frame.
[[nodiscard]] Styling style_scene(const Scene::Data& scene, const ViewOptions& options,
                                  Monitor& monitor);

}  // namespace lodestream::engine
