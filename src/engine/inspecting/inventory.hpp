#pragma once

// What a panel of layers needs to know of each source.

#include <optional>
#include <string>
#include <vector>

#include "engine/viewing/stage.hpp"
#include "lodestream/scene_file.hpp"

namespace lodestream::engine {

struct AttributeInfo {
  std::string name;
  /// Over the layer's sample.
  std::optional<Range> range{};
  std::vector<std::string> labels{};
};

/// All the layers of a source as one, which has no name if they are several.
struct SourceInfo {
  LayerInfo whole;
  /// Those that it can be coloured and filtered by.
  std::vector<AttributeInfo> attributes;
};

/// The same picture, with a source for each layer of an authored store, in the result and in
/// `file`, which `scene` was opened from. A store stays whole if it shows no layer, or if a scene
/// file could not hold them all.
[[nodiscard]] Scene split_into_layers(const Scene& scene, SceneFile& file);

/// Reads the samples of the layers. @throws Error
[[nodiscard]] std::vector<SourceInfo> inventory_of(const Scene& scene);

/// The same picture, but with each source's look in its own options and none in the whole.
[[nodiscard]] ViewOptions spread_over_sources(const ViewOptions& options, const Scene& scene);

/// The blend and the colouring that a source has come to on `stage`, as far as they are known.
[[nodiscard]] LayerOptions options_in_force(const Stage& stage, std::size_t source);

/// Those that `Colormap::named` knows.
[[nodiscard]] std::vector<std::string> colormap_names();

}  // namespace lodestream::engine
