#include "formats/mesh/assimp.hpp"

#include <assimp/BaseImporter.h>
#include <assimp/GltfMaterial.h>
#include <assimp/MemoryIOWrapper.h>
#include <assimp/importerdesc.h>
#include <assimp/scene.h>

#include <assimp/DefaultLogger.hpp>
#include <assimp/Importer.hpp>
#include <cmath>
#include <mutex>
#include <stdexcept>

namespace lodestream::formats::mesh {
namespace {

class GivenFiles final : public Assimp::IOSystem {
 public:
  explicit GivenFiles(const AssimpModule::Files& files) : files_(files) {}

  bool Exists(const char* name) const override { return files_(name) != nullptr; }
  [[nodiscard]] char getOsSeparator() const override { return '/'; }
  Assimp::IOStream* Open(const char* name, const char* /*mode*/) override {
    const std::string* bytes = files_(name);
    if (bytes == nullptr) return nullptr;
    return new Assimp::MemoryIOStream(reinterpret_cast<const std::uint8_t*>(bytes->data()),
                                      bytes->size());
  }
  void Close(Assimp::IOStream* stream) override { delete stream; }

 private:
  const AssimpModule::Files& files_;
};

// assimp drops faces whose indices are out of range, and says so only to the logger of the process.
class DroppedFaces final : public Assimp::LogStream {
 public:
  DroppedFaces() {
    Assimp::DefaultLogger::create("", Assimp::Logger::NORMAL, 0)->attachStream(this);
  }
  DroppedFaces(const DroppedFaces&) = delete;
  DroppedFaces& operator=(const DroppedFaces&) = delete;
  ~DroppedFaces() override {
    Assimp::DefaultLogger::get()->detachStream(this);
    Assimp::DefaultLogger::kill();
  }

  void write(const char* message) override {
    any = any || std::string_view(message).find("out-of-range indices") != std::string_view::npos;
  }

  bool any = false;
};

void keep_only_gltf(Assimp::Importer& importer) {
  for (std::size_t i = importer.GetImporterCount(); i-- > 0;) {
    if (std::string_view(importer.GetImporterInfo(i)->mName).starts_with("glTF2")) continue;
    const std::unique_ptr<Assimp::BaseImporter> other(importer.GetImporter(i));
    importer.UnregisterLoader(other.get());
  }
}

struct Mapping {
  unsigned set = 0;
  aiUVTransform transform;

  // assimp restates KHR_texture_transform about the centre of an image that is upside down, which
  // is not the same if it both turns and scales. This goes back to the extension's own terms.
  [[nodiscard]] glm::vec2 apply(const aiVector3D& uv) const {
    const glm::vec2 scale(transform.mScaling.x, transform.mScaling.y);
    const float cos = std::cos(-transform.mRotation);
    const float sin = std::sin(-transform.mRotation);
    const glm::vec2 offset(
        transform.mTranslation.x - 0.5F * scale.x * (sin - cos + 1),
        0.5F * scale.y * (sin + cos - 1) + 1 - scale.y - transform.mTranslation.y);
    const glm::vec2 at = scale * glm::vec2(uv.x, 1 - uv.y);
    return {cos * at.x + sin * at.y + offset.x, 1 - (cos * at.y - sin * at.x + offset.y)};
  }
};

GltfScene::Material material_of(const aiMaterial& from, Mapping& mapping) {
  GltfScene::Material material;
  aiColor4D color(1, 1, 1, 1);
  from.Get(AI_MATKEY_COLOR_DIFFUSE, color);
  material.color = {color.r, color.g, color.b};
  aiString path;
  std::array<aiTextureMapMode, 3> modes{};
  if (from.GetTexture(aiTextureType_DIFFUSE, 0, &path, nullptr, &mapping.set, nullptr, nullptr,
                      modes.data()) != aiReturn_SUCCESS) {
    return material;
  }
  if (path.C_Str()[0] == '*') {
    material.embedded = static_cast<int>(std::strtol(path.C_Str() + 1, nullptr, 10));
  } else {
    material.uri = path.C_Str();
  }
  for (std::size_t axis = 0; axis < 2; ++axis) {
    if (modes[axis] == aiTextureMapMode_Clamp) material.sampler.wrap[axis] = Wrap::clamp;
    if (modes[axis] == aiTextureMapMode_Mirror) material.sampler.wrap[axis] = Wrap::mirror;
  }
  from.Get(AI_MATKEY_UVTRANSFORM(aiTextureType_DIFFUSE, 0), mapping.transform);
  aiString mode;
  float cutoff = 0.5F;
  from.Get(AI_MATKEY_GLTF_ALPHAMODE, mode);
  from.Get(AI_MATKEY_GLTF_ALPHACUTOFF, cutoff);
  if (mode == aiString("BLEND")) material.sampler.cutoff = 64;
  if (mode == aiString("MASK") && cutoff > 0) {
    const float alpha = 255 * cutoff / std::max(color.a, 1e-6F);
    material.sampler.cutoff = static_cast<std::uint8_t>(std::ceil(std::min(255.0F, alpha)));
  }
  return material;
}

GltfScene::Mesh mesh_of(const aiMesh& from, const Mapping& mapping, GltfScene& scene) {
  GltfScene::Mesh mesh;
  mesh.material = from.mMaterialIndex;
  for (const aiFace& face : std::span(from.mFaces, from.mNumFaces)) {
    if (face.mNumIndices == 3) {
      mesh.triangles.push_back({face.mIndices[0], face.mIndices[1], face.mIndices[2]});
    } else {
      scene.has_other_primitives = true;
    }
  }
  for (unsigned i = 0; i < from.mNumVertices && !mesh.triangles.empty(); ++i) {
    mesh.positions.emplace_back(from.mVertices[i].x, from.mVertices[i].y, from.mVertices[i].z);
    if (from.HasNormals()) {
      mesh.normals.emplace_back(from.mNormals[i].x, from.mNormals[i].y, from.mNormals[i].z);
    }
    if (from.HasVertexColors(0)) {
      mesh.colors.emplace_back(from.mColors[0][i].r, from.mColors[0][i].g, from.mColors[0][i].b);
    }
    if (from.HasTextureCoords(mapping.set)) {
      mesh.uvs.push_back(mapping.apply(from.mTextureCoords[mapping.set][i]));
    }
  }
  return mesh;
}

void add_instances(const aiNode& node, GltfScene& scene) {
  for (const unsigned mesh : std::span(node.mMeshes, node.mNumMeshes)) {
    scene.instances.push_back({mesh, scene.node_count});
  }
  ++scene.node_count;
  for (const aiNode* child : std::span(node.mChildren, node.mNumChildren)) {
    add_instances(*child, scene);
  }
}

GltfScene read_gltf(const std::string& name, const AssimpModule::Files& files) {
  static std::mutex logger_mutex;
  const std::scoped_lock lock(logger_mutex);
  DroppedFaces dropped;  // NOLINT(misc-const-correctness): the logger writes to it
  Assimp::Importer importer;
  keep_only_gltf(importer);
  importer.SetIOHandler(new GivenFiles(files));
  const aiScene* from = importer.ReadFile(name, 0);
  if (dropped.any) throw std::runtime_error("an index of a face is out of range");
  if (from == nullptr) throw std::runtime_error(importer.GetErrorString());
  GltfScene scene;
  for (const aiTexture* image : std::span(from->mTextures, from->mNumTextures)) {
    scene.images.emplace_back(reinterpret_cast<const char*>(image->pcData), image->mWidth);
  }
  std::vector<Mapping> mappings(from->mNumMaterials);
  for (std::size_t i = 0; i < mappings.size(); ++i) {
    scene.materials.push_back(material_of(*from->mMaterials[i], mappings[i]));
  }
  for (const aiMesh* mesh : std::span(from->mMeshes, from->mNumMeshes)) {
    scene.meshes.push_back(mesh_of(*mesh, mappings.at(mesh->mMaterialIndex), scene));
  }
  if (from->mRootNode != nullptr) add_instances(*from->mRootNode, scene);
  return scene;
}

}  // namespace

extern "C" [[gnu::visibility("default")]] const AssimpModule kLodestreamAssimp{read_gltf};

}  // namespace lodestream::formats::mesh
