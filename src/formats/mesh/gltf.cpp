// assimp reads glTF. Before it does, the document is checked, and the files that it may have are
// read for it.
#include <glm/glm.hpp>
#include <glm/gtc/quaternion.hpp>
#include <nlohmann/json.hpp>

#include "base/companions.hpp"
#include "base/fail.hpp"
#include "base/json_limits.hpp"
#include "base/numbers.hpp"
#include "formats/mesh/assimp.hpp"
#include "formats/mesh/gltf_checks.hpp"
#include "formats/mesh/model.hpp"
#include "formats/text.hpp"

namespace lodestream::formats::mesh {
namespace {

using nlohmann::json;
using Per = Column::Per;

struct GlbHeader {
  std::uint32_t magic, version, file_size, document_size, chunk_type;
};

bool is_binary(const File& file) {
  std::array<char, 4> magic{};
  if (file.size() >= magic.size()) file.read(0, writable_bytes_of(magic));
  return magic == std::array{'g', 'l', 'T', 'F'};
}

// Discarded if the file has no such thing.
json document_of(const File& file) {
  std::uint64_t start = 0;
  std::uint64_t size = file.size();
  if (GlbHeader header{}; is_binary(file) && size >= sizeof header) {
    file.read(0, writable_bytes_of(header));
    start = sizeof header;
    size =
        header.file_size <= size ? std::min<std::uint64_t>(header.document_size, size - start) : 0;
  }
  std::string text(size, ' ');
  file.read(start, std::as_writable_bytes(std::span(text)));
  refuse_utf16(text, file.path());
  if (exceeds_json_limits(text)) {
    fail("{}: is nested more than {} deep; export it again", file.path().string(), kMaxJsonDepth);
  }
  return json::parse(text, nullptr, false);
}

// Empty if the entry has its data with it.
std::string uri_of(const json& entry) {
  if (!entry.contains("uri") || !entry["uri"].is_string()) return {};
  const auto& uri = entry["uri"].get_ref<const std::string&>();
  return uri.starts_with("data:") ? "" : uri;
}

std::string name_of(std::string_view uri) {
  std::string name;
  for (std::size_t i = 0; i < uri.size(); ++i) {
    const auto byte = uri[i] == '%' && i + 2 < uri.size()
                          ? number_in<std::uint8_t>(uri.substr(i + 1, 2), 16)
                          : std::nullopt;
    name += byte ? static_cast<char>(*byte) : uri[i];
    if (byte) i += 2;
  }
  return name;
}

glm::dmat4 transform_of(const json& node) {
  glm::dmat4 matrix;
  if (node.contains("matrix")) {
    for (int i = 0; i < 16; ++i) matrix[i / 4][i % 4] = node["matrix"].at(i);
    return matrix;
  }
  const auto [x, y, z, w] = node.value("rotation", std::array{0.0, 0.0, 0.0, 1.0});
  const auto scale = node.value("scale", std::array{1.0, 1.0, 1.0});
  const auto shift = node.value("translation", std::array{0.0, 0.0, 0.0});
  matrix = glm::mat4_cast(glm::normalize(glm::dquat(w, x, y, z)));
  for (int axis = 0; axis < 3; ++axis) {
    matrix[axis] *= scale[axis];
    matrix[3][axis] = shift[axis];
  }
  return matrix;
}

void add_transforms(const json& document, const json& indices, const glm::dmat4& above,
                    std::vector<glm::dmat4>& transforms) {
  for (const json& index : indices) {
    const json& node = document.at("nodes").at(index.get<std::size_t>());
    const glm::dmat4 transform = above * transform_of(node);
    transforms.push_back(transform);
    add_transforms(document, list_in(node, "children"), transform, transforms);
  }
}

// Those of the nodes of a `GltfScene`. assimp's own are floats, too coarse for map coordinates.
std::vector<glm::dmat4> transforms_of(const json& document) {
  if (list_in(document, "scenes").empty()) return {glm::dmat4(1)};
  const json& roots = list_in(document["scenes"].at(whole_in(document, "scene")), "nodes");
  std::vector<glm::dmat4> transforms(roots.size() == 1 ? 0 : 1, glm::dmat4(1));
  add_transforms(document, roots, glm::dmat4(1), transforms);
  return transforms;
}

// assimp crashes on some valid forms of what is not wanted of it, such as a skin without matrices.
void keep_what_is_drawn(json& document) {
  const auto each_in = [](json& object, const char* key, const auto& use) {
    if (list_in(object, key).empty()) return;
    for (json& entry : object[key]) use(entry);
  };
  for (const char* key : {"animations", "cameras", "skins"}) document.erase(key);
  each_in(document, "nodes", [](json& node) {
    for (const char* key : {"camera", "extensions", "extras", "skin", "weights"}) node.erase(key);
  });
  // Images are known by their bytes, and assimp crashes on a media type that has no slash.
  each_in(document, "images", [](json& image) {
    image["mimeType"] = "image/png";
    if (!image.contains("uri") || !image["uri"].is_string()) return;
    auto& uri = image["uri"].get_ref<std::string&>();
    if (uri.starts_with("data:")) uri.replace(0, uri.find_first_of(";,"), "data:image/png");
  });
  each_in(document, "meshes", [&](json& mesh) {
    each_in(mesh, "primitives", [](json& primitive) {
      primitive.erase("targets");
      std::erase_if(primitive["attributes"].get_ref<json::object_t&>(),
                    [](const auto& entry) { return !is_drawn(entry.first); });
    });
  });
}

// `file`, which has a document, with `document` in its place.
std::string with_document(const File& file, const json& document) {
  std::string text = document.dump();
  if (!is_binary(file)) return text;
  text.append(-text.size() % 4, ' ');
  std::string whole = file.read_text(file.size());
  auto header = load<GlbHeader>(reinterpret_cast<const std::byte*>(whole.data()));
  whole.replace(sizeof header, (std::size_t{header.document_size} + 3) / 4 * 4, text);
  header.file_size = static_cast<std::uint32_t>(whole.size());
  header.document_size = static_cast<std::uint32_t>(text.size());
  std::memcpy(whole.data(), &header, sizeof header);
  return whole;
}

GltfScene read_scene(const Reading& reading, std::vector<glm::dmat4>& transforms) {
  const File file = File::open(reading.path);
  double bytes = 3 * static_cast<double>(file.size());
  reading.require_room(0, 0, bytes);
  const std::string name = is_binary(file) ? "*.glb" : "*.gltf";
  std::map<std::string, std::string> files;
  try {
    json document = document_of(file);
    for (const json& buffer : list_in(document, "buffers")) {
      const std::string uri = uri_of(buffer);
      if (uri.empty() || files.contains(uri)) continue;
      const auto place = resolve(reading.path, name_of(uri));
      if (std::error_code ignored; !place || !std::filesystem::is_regular_file(*place, ignored)) {
        reading.refuse("its buffer \"{}\" is {}; put it beside the model, under a plain name",
                       excerpt(uri), place ? "missing" : "outside the model's folder");
      }
      const File own = File::open(*place);
      reading.require_room(0, 0, bytes += 2 * static_cast<double>(own.size()));
      if (own.size() < buffer.at("byteLength")) {
        reading.refuse("its buffer \"{}\" is truncated; get a whole copy", excerpt(uri));
      }
      files[uri] = own.read_text(own.size());
    }
    check_gltf(reading, document, bytes);
    transforms = transforms_of(document);
    keep_what_is_drawn(document);
    files[name] = with_document(file, document);
  } catch (const json::exception& error) {
    reading.refuse("is not valid glTF ({}); export it again", to_utf8(error.what()));
  } catch (const std::invalid_argument& error) {
    reading.refuse("is not valid glTF: {}; export it again", error.what());
  }
  static const auto& module =
      *Library("liblodestream_assimp.so", "glTF files").find<AssimpModule>("kLodestreamAssimp");
  try {
    return module.read_gltf(name, [&](const std::string& wanted) {
      const auto found = files.find(wanted);
      return found != files.end() ? &found->second : nullptr;
    });
  } catch (const std::runtime_error& error) {
    const std::string_view cause = error.what();
    reading.refuse("is not valid glTF: {}; export it again",
                   to_utf8(cause.substr(0, std::min<std::size_t>(cause.find('\n'), 200))));
  }
}

Color from_linear(glm::dvec3 color) {
  for (int i = 0; i < 3; ++i) {
    color[i] =
        color[i] <= 0.0031308 ? 12.92 * color[i] : 1.055 * std::pow(color[i], 1 / 2.4) - 0.055;
  }
  return to_color(color);
}

// The number of each material's texture, or 0.
std::vector<std::uint16_t> add_textures(const Reading& reading, const GltfScene& scene) {
  std::vector<std::uint16_t> numbers;
  for (const auto& [color, uri, embedded, sampler] : scene.materials) {
    if (embedded >= 0 && embedded < std::ssize(scene.images)) {
      numbers.push_back(
          reading.add_texture(fmt::format("image {}", embedded), scene.images[embedded], sampler));
    } else {
      numbers.push_back(uri.empty() ? 0 : reading.add_texture(name_of(uri), sampler));
    }
  }
  return numbers;
}

}  // namespace

Model read_gltf(const Reading& reading) {
  std::vector<glm::dmat4> transforms;
  const GltfScene scene = read_scene(reading, transforms);
  if (!scene.instances.empty() && scene.node_count != transforms.size()) {
    reading.refuse("is not valid glTF: its nodes do not form a tree; export it again");
  }
  const std::vector<std::uint16_t> textures = add_textures(reading, scene);
  if (scene.has_other_primitives) reading.warn("its points and lines are left out");
  std::uint64_t vertices = 0;
  std::uint64_t triangles = 0;
  bool textured = false;
  bool colored = false;
  for (const GltfScene::Instance& instance : scene.instances) {
    const GltfScene::Mesh& mesh = scene.meshes.at(instance.mesh);
    vertices += mesh.positions.size();
    triangles += mesh.triangles.size();
    textured = textured || (textures[mesh.material] != 0 && !mesh.uvs.empty());
    colored = colored || textured || !mesh.colors.empty() ||
              scene.materials[mesh.material].color != glm::dvec3(1);
  }
  reading.require_room(vertices, triangles, 16 * static_cast<double>(vertices));

  Model model;
  model.up = Axis::y;
  model.positions.reserve(vertices);
  model.triangles.reserve(triangles);
  Column normal = Column::standard(field_names::kNormal, Per::vertex);
  Column color = Column::standard(field_names::kColor, Per::vertex);
  Column uv = Column::standard(field_names::kUv, Per::vertex);
  Column texture = Column::standard(field_names::kTexture, Per::vertex);
  for (const auto& [index, node] : scene.instances) {
    const glm::dmat4& transform = transforms[node];
    const GltfScene::Mesh& mesh = scene.meshes[index];
    const glm::dvec3 tint = scene.materials[mesh.material].color;
    const Color plain = from_linear(tint);
    const glm::dmat3 turn = glm::transpose(glm::inverse(glm::dmat3(transform)));
    const bool mirrored = glm::determinant(glm::dmat3(transform)) < 0;
    const auto first = static_cast<std::uint32_t>(model.positions.size());
    for (const auto [a, b, c] : mesh.triangles) {
      if (std::max({a, b, c}) >= mesh.positions.size()) {
        reading.refuse("an index of a face is out of range; export it again");
      }
      model.triangles.push_back(
          {first + a, first + (mirrored ? c : b), first + (mirrored ? b : c)});
    }
    for (std::size_t i = 0; i < mesh.positions.size(); ++i) {
      model.positions.emplace_back(transform * glm::dvec4(mesh.positions[i], 1));
      normal.add(mesh.normals.empty() ? Normal{} : to_normal(turn * glm::dvec3(mesh.normals[i])));
      if (colored) {
        color.add(mesh.colors.empty() ? plain : from_linear(tint * glm::dvec3(mesh.colors[i])));
      }
      if (!textured) continue;
      const std::uint16_t own = mesh.uvs.empty() ? 0 : textures[mesh.material];
      texture.add(own);
      uv.add(own != 0 ? mesh.uvs[i] : glm::vec2(0));
    }
  }
  for (Column* column : {&normal, &color, &uv, &texture}) {
    if (!column->values.empty()) model.columns.push_back(std::move(*column));
  }
  return model;
}

std::vector<std::string> names_in_gltf(const std::filesystem::path& path) {
  const json document = document_of(File::open(path));
  std::vector<std::string> names;
  for (const char* key : {"buffers", "images"}) {
    for (const json& entry : list_in(document, key)) names.push_back(name_of(uri_of(entry)));
  }
  std::erase(names, "");
  return names;
}

}  // namespace lodestream::formats::mesh
