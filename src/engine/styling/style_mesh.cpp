#include <fmt/format.h>

#include <glm/geometric.hpp>

#include "engine/styling/channels.hpp"
#include "engine/styling/coloring.hpp"
#include "engine/styling/kinds.hpp"
#include "scene/statistics.hpp"
#include "stream/mesh/mesh_loader.hpp"

namespace lodestream::engine {
namespace {

// Positions that are doubles count from the middle of the mesh, and take two floats each if one
// would visibly move the corners of its smaller triangles.
void choose_precision(const store::Layer& layer, const MeshLayout& layout,
                      stream::ValueReader& reader, stream::MeshLoading& loading) {
  constexpr double kMostEdgesAcross = 1 << 16;
  if (layout.position->type == ScalarType::f32) return;
  const Box bounds = layer.manifest().bounds;
  loading.centre = bounds.centre();
  std::vector<double> edges(layer.sample().count);
  for (std::uint32_t axis = 0; axis < 3; ++axis) {
    const auto from = reader.user_values(layer, layer.sample(), {layout.position, axis});
    const auto to =
        reader.user_values(layer, layer.sample(), {layout.at_corner(layout.position, 1), axis});
    for (std::size_t i = 0; i < edges.size(); ++i) edges[i] += std::abs(to[i] - from[i]);
  }
  loading.remainders = bounds.longest_side() > kMostEdgesAcross * quantile(edges, 0.1);
}

}  // namespace

void style_mesh(stream::StyledLayer& style, const StyleRequest& request) {
  const store::Layer& layer = *style.layer;
  const ViewOptions& options = request.options;
  const MeshLayout layout = MeshLayout::of_mesh(layer.schema());
  // A depth buffer gives the same picture sooner, and is right where triangles cross.
  if (style.look.blend == Blend::normal && style.look.opacity == 1)
    style.look.blend = Blend::opaque;
  if (layout.color == nullptr && options.colormap.empty() &&
      !find_channel(layer.manifest(), options.color_by)) {
    set_solid_color(style, kNeutralColor);
  }

  stream::MeshLoading loading;
  choose_precision(layer, layout, request.reader, loading);
  if (style.own_colors && !options.color && layout.uv != nullptr) {
    bool halved = false;
    loading.textures = stream::load_textures(layer, request.budget / 2, halved);
    if (loading.textures) style.shared_bytes = loading.textures->memory.size();
    if (halved) {
      request.monitor.warn(fmt::format(
          "{}: its textures are shown smaller, to fit the budget; raise --budget for all of them",
          layer.manifest().name));
    }
  }
  style.loader = stream::make_mesh_loader(std::move(loading));
}

}  // namespace lodestream::engine
