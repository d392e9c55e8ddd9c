#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include "base/file.hpp"
#include "lodestream/scene.hpp"
#include "store/layer.hpp"

namespace lodestream {

namespace engine {
class AuthoredScene;
}

struct Scene::Data {
  /// Empty only if `authored` is not. The first gives the scene its stretch and its up direction.
  std::vector<std::shared_ptr<const store::Layer>> layers;
  std::vector<File> cache_claims;
  /// The scene that this one was made from, if that has the claims.
  std::optional<Scene> claimant{};

  struct Origin {
    std::size_t source = 0;
    std::string name;
  };
  /// One for each layer, or none if each is a source of its own, under the name in its store.
  std::vector<Origin> origins{};

  struct Authored {
    std::size_t source = 0;
    /// Sources that name the same store share it.
    std::shared_ptr<const engine::AuthoredScene> store;
    /// Those that the source takes, under the names that it gives them. Their `source` is 0.
    std::vector<LayerInfo> layers;
    /// The index in the store of the layer that the source asks for by name, if it does.
    std::optional<std::size_t> only{};
  };
  /// In the order of their sources. In a stream and its draw items, their layers follow `layers`.
  std::vector<Authored> authored{};

  [[nodiscard]] std::size_t source_count() const {
    return 1 + std::max(layers.empty() ? 0 : origin(layers.size() - 1).source,
                        authored.empty() ? 0 : authored.back().source);
  }

  [[nodiscard]] Origin origin(std::size_t layer) const {
    return origins.empty() ? Origin{layer, layers[layer]->manifest().name} : origins[layer];
  }
};

}  // namespace lodestream
