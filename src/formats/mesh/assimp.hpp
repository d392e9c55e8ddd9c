// All that uses assimp is in a shared library, which is loaded when first needed: assimp is large,
// and has symbols of the same names as libzip's.
#pragma once

#include <functional>
#include <glm/vec2.hpp>
#include <glm/vec3.hpp>
#include <string>
#include <vector>

#include "scene/mesh_texture.hpp"

namespace lodestream::formats::mesh {

struct GltfScene {
  struct Material {
    glm::dvec3 color{1};  ///< linear
    std::string uri;      ///< of its base colour texture, or empty
    int embedded = -1;    ///< or the index of that among `images`
    Sampler sampler;
  };

  /// Any list of the vertices but `positions` may be empty.
  struct Mesh {
    std::vector<glm::vec3> positions;
    std::vector<glm::vec3> normals;
    std::vector<glm::vec3> colors;  ///< linear
    std::vector<glm::vec2> uvs;     ///< those of its material's texture, from the bottom left
    std::vector<std::array<std::uint32_t, 3>> triangles;
    std::size_t material = 0;
  };

  struct Instance {
    std::size_t mesh;
    std::size_t node;  ///< in the order in which a walk from the top first meets them
  };

  std::vector<std::string> images;
  std::vector<Material> materials;
  std::vector<Mesh> meshes;
  std::vector<Instance> instances;
  /// With one above those of the document, unless that has a single root.
  std::size_t node_count = 0;
  bool has_other_primitives = false;
};

struct AssimpModule {
  /// The bytes of a file by its name, or null. They must last until `read_gltf` returns.
  using Files = std::function<const std::string*(const std::string&)>;

  /// Reads the file `name`, and opens nothing but through `files`. @throws std::runtime_error
  GltfScene (*read_gltf)(const std::string& name, const Files& files);
};

}  // namespace lodestream::formats::mesh
