#include "stream/node_loader.hpp"

namespace lodestream::stream {

Sketch NodeLoader::sketch(const StyledLayer& style, const store::Node& node,
                          std::span<const std::uint32_t> indices, ValueReader& reader) const {
  const auto coordinates = [&](const WorldAxis& axis) {
    return axis.channel ? reader.user_values(*style.layer, node, *axis.channel)
                        : std::vector<double>(node.count, axis.range.low);
  };
  const std::array axes = {coordinates(style.axes[0]), coordinates(style.axes[1]),
                           coordinates(style.axes[2])};
  const glm::dvec3 stretch(style.axes[0].stretch, style.axes[1].stretch, style.axes[2].stretch);
  const std::vector<double> values = reader.user_values(*style.layer, node, style.channel);
  Sketch sketch;
  for (const std::uint32_t i : indices) {
    sketch.places.push_back(glm::dvec3(axes[0][i], axes[1][i], axes[2][i]) * stretch);
    if (std::isfinite(values[i])) sketch.values.push_back(values[i]);
  }
  return sketch;
}

}  // namespace lodestream::stream
