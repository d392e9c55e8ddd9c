#include "engine/viewing/exposure.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/slicing/slicer.hpp"
#include "engine/styling/overview.hpp"
#include "engine/styling/windows.hpp"
#include "scene/statistics.hpp"

namespace lodestream::engine {
namespace {

constexpr std::size_t kNodesInAPicture = 8;
// Coarse points are too far apart for a thin cut, so one this thick, of the range, stands in for
// it.
constexpr double kThickCut = 0.1;

// Half of all the light is to lie in pixels brighter than `kMiddle`, as far as that leaves the
// brightest few pixels between a good level and one that washes them out.
double exposure_for(std::vector<double> lights) {
  constexpr double kMiddle = 1.5;
  constexpr double kLeastBright = 2;
  constexpr double kMostBright = 12;
  const double bright = quantile(lights, 0.995);
  const double total = std::reduce(lights.begin(), lights.end());
  double middle = bright;
  while (middle > bright * kMiddle / kMostBright) {
    const double above =
        std::transform_reduce(lights.begin(), lights.end(), 0.0, std::plus(),
                              [=](double light) { return light > middle ? light : 0; });
    if (above > total / 2) break;
    middle *= 0.9;
  }
  return std::max(kMiddle / middle, kLeastBright / bright);
}

// `position`, with each cut at a value moved to `share` of the way through what `layer` has.
Position probe(const Dimensions& dimensions, std::size_t layer, Position position, double share) {
  for (std::size_t d = 0; d < position.size(); ++d) {
    const LayerDimension* own = dimensions.in_layer(layer, d);
    if (own == nullptr || !position[d].at_value) continue;
    const auto slice = static_cast<std::size_t>(share * static_cast<double>(own->of_slice.size()));
    const double value = own->of_slice.empty()
                             ? std::lerp(dimensions[d].range.low, dimensions[d].range.high, share)
                             : own->of_slice[slice];
    position[d] = {value, value, true};
  }
  return position;
}

// Widens the cuts at a value, and returns the share of the light in them that is due.
double thicken_cuts(const Dimensions& dimensions, const Layout& layout, const Styling& styling,
                    const stream::StyledLayer& style, Position& position) {
  double share = 1;
  for (const HiddenAxis& axis : style.format.hidden) {
    Window& window = position[layout.hidden[axis.slab]];
    const auto [low, high] = dimensions[layout.hidden[axis.slab]].range;
    const HiddenDimension& hidden = styling.hidden[axis.slab];
    const double thick = kThickCut * (high - low);
    // Cuts through a ball have, on average, two thirds of its greatest area.
    const double thin = axis.soft
                            ? 4.0 / 3 * style.usual_radius / (style.spacing_unit * hidden.scale)
                            : hidden.thickness;
    if (!window.at_value || thin >= thick) continue;
    window = {window.low - thick / 2, window.high + thick / 2};
    share *= thin / thick;
  }
  return share;
}

// The nodes of one coarse picture.
struct Sampling {
  struct Part {
    std::uint32_t layer;
    store::Node node;
    float weight;
  };
  std::vector<Part> parts;
  Position cut;
  std::uint64_t bytes = 0;
};

// With `most` nodes of each layer that glows, for the `probe` at `share`.
Sampling sampling_at(const Dimensions& dimensions, const Layout& layout, const Styling& styling,
                     const Position& position, double share, std::size_t most) {
  Sampling sampling{{}, position};
  for (std::uint32_t layer = 0; layer < styling.layers.size(); ++layer) {
    const stream::StyledLayer& style = *styling.layers[layer];
    if (!style.look.glows()) continue;
    Position own = probe(dimensions, layer, position, share);
    const std::vector<std::uint32_t> slices = slices_at(dimensions, layer, own);
    const std::vector<store::Node> nodes = few_nodes(style, slices, most);
    const std::size_t slices_to_a_node = (slices.size() + most - 1) / most;
    auto weight = static_cast<double>(slices_to_a_node);
    if (std::ranges::any_of(nodes, [](const store::Node& node) { return node.child_count > 0; })) {
      weight *= thicken_cuts(dimensions, layout, styling, style, own);
    }
    for (const HiddenAxis& axis : style.format.hidden)
      sampling.cut[layout.hidden[axis.slab]] = own[layout.hidden[axis.slab]];
    for (const store::Node& node : nodes) {
      sampling.parts.push_back({layer, node, static_cast<float>(weight)});
      sampling.bytes += style.bytes_for(node);
    }
  }
  return sampling;
}

}  // namespace

double automatic_exposure(const Dimensions& dimensions, const Layout& layout,
                          const Styling& styling, const Position& position, const Camera& camera,
                          render::Look look, render::Renderer& renderer, const Room& room) {
  const int probes = std::ranges::any_of(position, &Window::at_value) ? 3 : 1;
  stream::ValueReader reader;
  look.glow_exposure = 1;
  for (LayerLook& layer : look.layers) layer.exposure = layer.opacity = 1;
  double log_sum = 0;
  int lit = 0;
  for (int i = 0; i < probes; ++i) {
    Sampling sampling;
    std::size_t most = std::max<std::size_t>(kNodesInAPicture / styling.layers.size(), 1);
    do {
      sampling = sampling_at(dimensions, layout, styling, position, (i + 0.5) / probes, most);
    } while (sampling.bytes > room.bytes && --most > 0);
    if (sampling.bytes > room.bytes) continue;
    if (room.clear) room.clear(sampling.bytes);

    std::vector<std::unique_ptr<Buffer>> buffers;
    std::vector<DrawItem> items;
    for (const auto& [layer, node, weight] : sampling.parts) {
      const Buffer* buffer = buffers.emplace_back(styling.layers[layer]->load(node, reader)).get();
      if (buffer != nullptr) items.push_back({buffer, 0, weight, layer});
    }
    set_cuts(styling, sampling.cut, look);
    std::vector<double> lights = renderer.measure_light(camera, look, items);
    if (lights.empty()) continue;
    log_sum += std::log(exposure_for(std::move(lights)));
    ++lit;
  }
  return lit > 0 ? std::exp(log_sum / lit) : 1;
}

}  // namespace lodestream::engine
