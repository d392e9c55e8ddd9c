#pragma once

#include "scene/mesh_buffer.hpp"
#include "stream/node_loader.hpp"

namespace lodestream::stream {

/// What all nodes of a mesh are loaded with.
struct MeshLoading {
  /// Coordinates in buffers count from here.
  glm::dvec3 centre{0};
  /// Floats are too short for them.
  bool remainders = false;
  /// The mesh's own, if it is shown with them.
  std::shared_ptr<const TextureSet> textures;
};

[[nodiscard]] std::shared_ptr<const NodeLoader> make_mesh_loader(MeshLoading loading);

/// The textures of `layer`, halved until they fit `budget`, the largest first. `halved` says
/// whether any was.
[[nodiscard]] std::shared_ptr<const TextureSet> load_textures(const store::Layer& layer,
                                                              std::uint64_t budget, bool& halved);

/// One texture, whose top row is `map` and whose bottom row is the colour of no value.
[[nodiscard]] std::shared_ptr<const TextureSet> texture_of(const Colormap& map);

}  // namespace lodestream::stream
