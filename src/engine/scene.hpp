#pragma once

#include <memory>
#include <vector>

#include "base/file.hpp"
#include "lodestream/scene.hpp"
#include "store/layer.hpp"

namespace lodestream {

struct Scene::Data {
  /// Never empty. The first gives the scene its stretch and its up direction.
  std::vector<std::shared_ptr<const store::Layer>> layers;
  std::vector<File> cache_claims;

  struct Origin {
    std::size_t source = 0;
    std::string name;
  };
  /// One for each layer, or none if each is a source of its own, under the name in its store.
  std::vector<Origin> origins{};

  [[nodiscard]] Origin origin(std::size_t layer) const {
    return origins.empty() ? Origin{layer, layers[layer]->manifest().name} : origins[layer];
  }
};

}  // namespace lodestream
