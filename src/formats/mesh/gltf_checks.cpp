#include "formats/mesh/gltf_checks.hpp"

#include <nlohmann/json.hpp>
#include <set>
#include <stdexcept>

#include "formats/text.hpp"

namespace lodestream::formats::mesh {
namespace {

using nlohmann::json;

constexpr std::uint64_t kFloatComponent = 5126;

void check_nodes(const Reading& reading, const json& nodes, const json& scenes) {
  constexpr int kDeepest = 500;
  const std::size_t none = nodes.size();
  std::vector<std::size_t> parents(nodes.size(), none);
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    for (const json& child : list_in(nodes[i], "children")) {
      if (!child.is_number_unsigned() || child >= none || parents[child] != none) {
        reading.refuse("a child of node {} is out of range or has two parents; export it again", i);
      }
      parents[child] = i;
    }
  }
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    int depth = 0;
    for (std::size_t at = i; at != none; at = parents[at]) {
      if (++depth > kDeepest) {
        reading.refuse("node {} is in a cycle, or over {} deep; export it again", i, kDeepest);
      }
    }
  }
  for (const json& scene : scenes) {
    std::set<std::size_t> roots;
    for (const json& root : list_in(scene, "nodes")) {
      if (!root.is_number_unsigned() || root >= none || parents[root] != none ||
          !roots.insert(root.get<std::size_t>()).second) {
        reading.refuse("is not valid glTF: its nodes do not form a tree; export it again");
      }
    }
  }
}

std::uint64_t component_size(const json& accessor) {
  constexpr std::array<std::uint64_t, 7> kSizes{1, 1, 2, 2, 0, 4, 4};
  const std::uint64_t index = whole_in(accessor, "componentType") - 5120;
  if (index >= kSizes.size() || kSizes[index] == 0) {
    throw std::invalid_argument("a componentType is unknown");
  }
  return kSizes[index];
}

// `user` names a buffer view, and reads `count` elements of `size` bytes from it.
void check_range(const json& document, const json& user, std::uint64_t count, std::uint64_t size) {
  const json& view = document.at("bufferViews").at(whole_in(user, "bufferView"));
  const std::uint64_t stride = view.contains("byteStride") ? whole_in(view, "byteStride") : 0;
  if (count == 0) return;
  if ((stride != 0 && stride < size) || stride > 0xFFFF ||
      whole_in(user, "byteOffset") + (count - 1) * std::max(stride, size) + size >
          whole_in(view, "byteLength")) {
    throw std::invalid_argument("an accessor does not fit its buffer view");
  }
}

// Returns its count. `name` is that of an attribute, or "indices".
std::uint64_t check_accessor(const Reading& reading, const json& document, const json& user,
                             const std::string& name) {
  const json& accessor = document.at("accessors").at(whole_in(user, name));
  const std::uint64_t count = whole_in(accessor, "count");
  const json& type = accessor.at("type");
  const bool is_float = whole_in(accessor, "componentType") == kFloatComponent;
  const int parts = type == "VEC4" ? 4 : type == "VEC3" ? 3 : type == "VEC2" ? 2 : type == "SCALAR";
  const bool fits = name == "indices"               ? parts == 1 && !is_float
                    : name == "COLOR_0"             ? parts >= 3
                    : name.starts_with("TEXCOORD_") ? parts == 2
                                                    : parts == 3 && is_float;
  if (!fits) {
    reading.refuse("the {} of a mesh has the wrong type or count; export it again", excerpt(name));
  }
  const std::uint64_t size = parts * component_size(accessor);
  if (accessor.contains("bufferView")) check_range(document, accessor, count, size);
  if (accessor.contains("sparse")) {
    const json& sparse = accessor["sparse"];
    if (!sparse.at("indices").contains("bufferView") ||
        !sparse.at("values").contains("bufferView")) {
      reading.refuse("a sparse accessor lacks its indices or values; export it again");
    }
    const std::uint64_t changed = whole_in(sparse, "count");
    check_range(document, sparse["indices"], changed, component_size(sparse["indices"]));
    check_range(document, sparse["values"], changed, size);
  }
  return count;
}

void check_uri(const json& entry) {
  if (!entry.contains("uri") || !entry["uri"].is_string()) return;
  const std::string_view uri = entry["uri"].get_ref<const std::string&>();
  // With this letter, assimp marks one that it has parsed and filled with offsets.
  if (uri.starts_with('\x10')) throw std::invalid_argument("a uri starts with a control character");
  const std::size_t comma = uri.find(',');
  if (!uri.starts_with("data:") || uri.substr(0, comma).find(";base64") == std::string_view::npos)
    return;
  // assimp takes some other letters for zeros, and leaks its memory on the rest.
  bool sound = true;
  for (const char c : uri.substr(comma + 1)) {
    sound &= ((c | 32) >= 'a' && (c | 32) <= 'z') || (c >= '/' && c <= '9') || c == '+' || c == '=';
  }
  if (!sound) throw std::invalid_argument("its embedded data is not base64");
}

}  // namespace

const json& list_in(const json& object, const char* key) {
  static const json kNone = json::array();
  return object.contains(key) && object[key].is_array() ? object[key] : kNone;
}

std::uint64_t whole_in(const json& object, const std::string& key) {
  constexpr std::uint64_t kMost = std::uint64_t{1} << 40;  // so that no sum or product overflows
  if (!object.contains(key)) return 0;
  if (!object[key].is_number_unsigned() || object[key] > kMost) {
    throw std::invalid_argument(fmt::format("\"{}\" is no count or index", excerpt(key)));
  }
  return object[key];
}

bool is_drawn(std::string_view attribute) {
  return attribute == "POSITION" || attribute == "NORMAL" || attribute == "COLOR_0" ||
         attribute.starts_with("TEXCOORD_");
}

void check_gltf(const Reading& reading, const json& document, double bytes) {
  if (!document.is_object()) reading.refuse("is truncated, or is not glTF; get a whole copy");
  if (!document.at("asset").at("version").get<std::string>().starts_with('2')) {
    reading.refuse("is not glTF 2; export it again as that");
  }
  for (const json& extension : list_in(document, "extensionsRequired")) {
    const std::string name = extension;
    if (!name.starts_with("KHR_materials_") && !name.starts_with("KHR_texture_") &&
        name != "EXT_texture_webp" && name != "KHR_lights_punctual") {
      reading.refuse("needs the extension {}, which is not read; export it without", excerpt(name));
    }
  }
  for (const char* key : {"buffers", "images"}) {
    for (const json& entry : list_in(document, key)) check_uri(entry);
  }
  check_nodes(reading, list_in(document, "nodes"), list_in(document, "scenes"));
  for (const json& view : list_in(document, "bufferViews")) {
    const json& buffer = document.at("buffers").at(whole_in(view, "buffer"));
    if (whole_in(view, "byteOffset") + whole_in(view, "byteLength") >
        whole_in(buffer, "byteLength")) {
      throw std::invalid_argument("a buffer view does not fit its buffer");
    }
  }
  // assimp keeps each face on the heap, and each value as three or four floats.
  constexpr double kPerIndex = 28;
  constexpr double kPerValue = 32;
  for (const json& mesh : list_in(document, "meshes")) {
    for (const json& primitive : list_in(mesh, "primitives")) {
      const json& attributes = primitive.at("attributes");
      std::optional<std::uint64_t> vertices;
      for (const auto& [name, index] : attributes.items()) {
        if (!is_drawn(name)) continue;
        const std::uint64_t count = check_accessor(reading, document, attributes, name);
        if (std::exchange(vertices, count).value_or(count) != count) {
          reading.refuse("the {} of a mesh has the wrong type or count; export it again",
                         excerpt(name));
        }
        bytes += kPerValue * double(count);
      }
      if (!attributes.contains("POSITION")) vertices = 0;
      const std::uint64_t corners = primitive.contains("indices")
                                        ? check_accessor(reading, document, primitive, "indices")
                                        : vertices.value_or(0);
      // Of points, lines, a loop, a strip of lines, triangles, a strip of those and a fan.
      constexpr std::array<std::uint64_t, 7> kFewestCorners{0, 0, 2, 2, 0, 3, 3};
      const std::uint64_t mode = whole_in(primitive, "mode");
      if (mode >= kFewestCorners.size() || corners < kFewestCorners[mode]) {
        throw std::invalid_argument("a mesh has an unknown mode, or too few vertices for it");
      }
      if (primitive.contains("indices")) bytes += kPerIndex * double(corners);
    }
  }
  reading.require_room(0, 0, bytes);
}

}  // namespace lodestream::formats::mesh
