#pragma once

#include <memory>
#include <vector>

#include "engine/dimensions.hpp"
#include "stream/styled_layer.hpp"

namespace lodestream::engine {

/// A scene as some `ViewOptions` show it.
struct Styling {
  std::vector<std::shared_ptr<const stream::StyledLayer>> layers;
  double spacing_unit = 1;
  /// For each of `Layout::hidden`: what its distances are multiplied by in the planes of buffers.
  std::vector<double> hidden_scales;
  /// Points in world coordinates that outline what is shown in any slice, without strays.
  /// Never empty.
  std::vector<glm::dvec3> outline;
};

/// Finds the attributes that `options` name, and judges from each layer's sample what they leave
/// open: the range of the colormap, the size of points, and what the camera should frame.
[[nodiscard]] Styling style_scene(const Scene::Data& scene, const Dimensions& dimensions,
                                  const Layout& layout, const ViewOptions& options,
                                  Monitor& monitor);

}  // namespace lodestream::engine
