#include <algorithm>
#include <cmath>

#include "engine/styling/kinds.hpp"
#include "engine/styling/overview.hpp"
#include "engine/styling/placing.hpp"
#include "render/renderer.hpp"
#include "scene/statistics.hpp"
#include "stream/node_loader.hpp"

namespace lodestream::engine {
namespace {

using stream::StyledLayer;
using stream::ValueReader;

// So few points make no surface, and are drawn as separate balls. In a series they are more often
// things, such as cells, than samples of one.
constexpr std::uint64_t kFewPoints = 500;
constexpr std::uint64_t kFewPointsInASeries = 5000;
constexpr double kSparseRadiusPerSpacing = 0.3;
constexpr double kGlowRadiusPerSpacing = 0.8;
// A volume has no surface to close. Its points are drawn smaller, so that one sees into it.
constexpr double kVolumeShrink = 0.4;

// How many times farther apart the filters leave neighbouring points. A filter that takes whole
// regions, such as buildings, gives 1. One that takes points here and there, such as second
// returns, thins coarse levels as much as the finest, and they would show holes.
double thinning(const StyledLayer& style, ValueReader& reader) {
  constexpr std::uint32_t kProbes = 12;
  constexpr std::uint32_t kNeighbours = 16;
  const store::Layer& layer = *style.layer;
  std::vector<store::Node> probes;
  for (std::uint32_t probe = 0; probe < std::min(kProbes, layer.manifest().node_count); ++probe) {
    store::Node node = layer.node((2 * probe + 1) * layer.manifest().slice_count / (2 * kProbes));
    for (double place = (probe + 0.5) / kProbes; node.child_count > 0;) {
      double child = 0;
      place = std::modf(place * node.child_count, &child);
      node = layer.node(node.first_child + static_cast<std::uint32_t>(child));
    }
    if (node.count >= kNeighbours * kNeighbours) probes.push_back(node);
  }
  for (const stream::Filter& filter : style.filters) layer.expect(*filter.channel.field);
  layer.prefetch(probes);
  double passed = 0;
  double neighbours = 0;
  for (const store::Node& node : probes) {
    const std::vector<std::uint32_t> kept = reader.select(layer, node, style.filters);
    passed += static_cast<double>(kept.size());
    for (std::size_t i = 0; i < kept.size(); ++i) {
      if (i == 0 || kept[i] / kNeighbours != kept[i - 1] / kNeighbours) neighbours += kNeighbours;
    }
  }
  return passed > 0 ? std::sqrt(neighbours / passed) : 1;
}

}  // namespace

void style_points(StyledLayer& style, const StyleRequest& request) {
  ValueReader& reader = request.reader;
  const Blend blend = style.look.blend;
  style.loader = stream::make_point_loader();
  const store::Layer& layer = *style.layer;
  const store::LayerManifest& manifest = layer.manifest();
  const bool opaque = blend == Blend::opaque;
  const double enlarged = size_factor(style);
  const double thinned = style.filters.empty() ? 1 : thinning(style, reader);
  style.error_scale = std::pow(thinned, 1.5);
  style.format.light = !opaque && blend != Blend::max;

  if (const Field* radius = manifest.schema.radius();
      radius != nullptr && manifest.max_radius > 0) {
    auto radii =
        reader.user_values(layer, layer.sample(), stream::Channel::of(manifest.schema, *radius, 0));
    for (double& each : radii) each = std::sqrt(weight_of_radius(each));
    style.format.sizing = Sizing::own;
    style.usual_radius = std::max(quantile(radii, 0.5), 1e-3 * manifest.max_radius);
    style.overhang = enlarged * manifest.max_radius * (opaque ? 1 : render::kGlowPerRadius);
    return;
  }

  const auto stored = reader.spacings(layer, layer.sample());
  std::vector<double> spacings(stored.begin(), stored.end());
  const std::uint64_t fullest = layer.slices()[fullest_slice(layer)].count;
  const bool sparse = fullest < (manifest.slice_count > 1 ? kFewPointsInASeries : kFewPoints);
  // A laser scan of a wood fills space too, but its ground is to be closed.
  const bool is_scan = opaque && manifest.header_format == "las";
  const double shrink = !is_scan && is_volume(layer, reader) ? kVolumeShrink : 1;
  if (sparse || !opaque || shrink < 1) {
    // Points that are alone in their slice, or all in one place, have no spacing.
    std::erase(spacings, 0);
    constexpr double kSpacingOfLoners = kSpacingOfUnit - 5 * kSpacingSteps;
    const double code = spacings.empty() ? kSpacingOfLoners : quantile(spacings, 0.5);
    const double usual = manifest.spacing_unit * std::exp2((code - kSpacingOfUnit) / kSpacingSteps);
    style.format.sizing = sparse ? Sizing::sparse : Sizing::uniform;
    style.usual_radius = sparse
                             ? std::min(kSparseRadiusPerSpacing * usual, manifest.spacing_unit / 40)
                             : shrink * kGlowRadiusPerSpacing * usual;
    if (sparse && !opaque) style.usual_radius /= render::kGlowPerRadius;  // as wide as the balls
    style.overhang = opaque ? 0 : enlarged * render::kGlowPerRadius * style.usual_radius;
    return;
  }
  // Stray points are far from their neighbours, and would otherwise be drawn huge.
  style.widest_spacing = static_cast<std::uint8_t>(quantile(spacings, 0.995));
  style.spacing_shift = static_cast<int>(
      std::lround(kSpacingSteps * std::log2(thinned * manifest.spacing_unit / style.spacing_unit)));
}

}  // namespace lodestream::engine
