#include <cmath>

#include "engine/styling/kinds.hpp"
#include "scene/splat_buffer.hpp"
#include "scene/splat_shape.hpp"
#include "scene/statistics.hpp"
#include "stream/node_loader.hpp"

namespace lodestream::engine {

void style_splats(stream::StyledLayer& style, const StyleRequest& request) {
  style.loader = stream::make_splat_loader();
  const store::Layer& layer = *style.layer;
  std::array<std::vector<double>, 3> logs;
  for (std::uint32_t axis = 0; axis < 3; ++axis) {
    const Field& field = *layer.schema().find(field_names::kLogScale);
    logs[axis] = request.reader.user_values(layer, layer.sample(),
                                            stream::Channel::of(layer.schema(), field, axis));
  }
  std::vector<double> thicknesses;
  std::vector<double> lengths;
  for (std::size_t i = 0; i < logs[0].size(); ++i) {
    const glm::dvec3 deviations = glm::exp(glm::dvec3(logs[0][i], logs[1][i], logs[2][i]));
    lengths.push_back(std::max({deviations.x, deviations.y, deviations.z}));
    thicknesses.push_back(std::sqrt(3.0) * splat_volume(deviations) / splat_area(deviations));
  }
  // Light is summed along rays through the splats, in units of a typical one's thickness.
  style.usual_radius = quantile(thicknesses, 0.5);
  const glm::dvec3& stretch = layer.schema().stretch;
  style.overhang = kSplatReach * quantile(lengths, 0.5) *
                   std::max({stretch.x, stretch.y, stretch.z}) * style.magnification();
}

}  // namespace lodestream::engine
