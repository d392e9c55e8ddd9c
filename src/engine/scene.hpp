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
};

}  // namespace lodestream
