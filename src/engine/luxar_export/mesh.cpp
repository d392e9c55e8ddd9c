#include <algorithm>
#include <glm/matrix.hpp>

#include "engine/luxar_export/elements.hpp"

namespace lodestream::engine::luxar_export {
namespace {

constexpr std::uint32_t kLongestSide = 16384;

// A colormap is two rows high, and JPEG would mix them.
bool needs_png(const Texture& texture) {
  return texture.sampler.cutoff > 0 || texture.size.height <= 2;
}

glm::dvec3 position_of(const MeshBuffer& mesh, std::size_t vertex) {
  const auto in = [&](const std::array<float*, 3>& planes) {
    return glm::dvec3(planes[0][vertex], planes[1][vertex], planes[2][vertex]);
  };
  return mesh.format.remainders ? in(mesh.position) + in(mesh.remainder) : in(mesh.position);
}

// Some triangles of a buffer, with the vertices that they use.
struct Patch {
  std::vector<std::uint32_t> vertices;  // of the buffer
  std::vector<std::uint32_t> faces;     // into `vertices`
};

// By texture. Nothing cuts a triangle in the viewer, so its middle decides whether it is clipped.
std::map<std::uint16_t, Patch> patches_of(const MeshBuffer& mesh) {
  constexpr std::uint32_t kUnused = ~0U;
  const BlockBounds& shown = mesh.shown;
  const Box box{{shown.min[0], shown.min[1], shown.min[2]},
                {shown.max[0], shown.max[1], shown.max[2]}};
  const bool mirrored = glm::determinant(mesh.basis) < 0;
  std::map<std::uint16_t, Patch> patches;
  for (const MeshBlock& block : std::span(mesh.blocks, mesh.blocks_used)) {
    std::array<std::uint32_t, kMeshBlockSize> numbers;
    numbers.fill(kUnused);
    for (auto corners : std::span(mesh.triangles + block.first_triangle, block.triangles)) {
      glm::dvec3 sum(0);
      for (const std::uint8_t corner : corners)
        sum += position_of(mesh, block.first_vertex + corner);
      if (!box.contains(sum / 3.0)) continue;
      if (mirrored) std::swap(corners[1], corners[2]);
      Patch& patch = patches[mesh.format.uvs ? block.texture : 0];
      for (const std::uint8_t corner : corners) {
        if (numbers[corner] == kUnused) {
          numbers[corner] = static_cast<std::uint32_t>(patch.vertices.size());
          patch.vertices.push_back(block.first_vertex + corner);
        }
        patch.faces.push_back(numbers[corner]);
      }
    }
  }
  return patches;
}

void add_normals(const MeshBuffer& mesh, const Patch& patch, Leaf& leaf) {
  // The cofactors turn normals as the basis turns the surface, even if it flattens it.
  const glm::dmat3& basis = mesh.basis;
  const glm::dmat3 turn = (glm::determinant(basis) < 0 ? -1.0 : 1.0) *
                          glm::dmat3(glm::cross(basis[1], basis[2]), glm::cross(basis[2], basis[0]),
                                     glm::cross(basis[0], basis[1]));
  std::vector<std::uint8_t> codes;
  for (const std::uint32_t i : patch.vertices) {
    glm::dvec3 normal = turn * glm::dvec3(mesh.normal[0][i], mesh.normal[1][i], mesh.normal[2][i]);
    const double length = glm::length(normal);
    normal = std::isnormal(length) ? normal / length : glm::dvec3(0, 0, 1);
    for (int axis = 0; axis < 3; ++axis)
      codes.push_back(static_cast<std::uint8_t>(127.5 + 127 * normal[axis]));
  }
  constexpr double kOfLastCode = 128.0 / 127;
  const Json encoding = {{"name", "linear_perchannel_u8"},
                         {"col_lo", Json::list({-1, -1, -1})},
                         {"col_hi", Json::list({kOfLastCode, kOfLastCode, kOfLastCode})},
                         {"bits", 8},
                         {"original_dtype", "float32"}};
  leaf.add({"normals", ScalarType::u8, {3}, encoding}, codes);
}

void add_patch(const LayerExport& layer, const store::Node& node, const MeshBuffer& mesh,
               const Patch& patch, bool textured, Leaf& leaf) {
  Positions positions(layer, node, mesh, patch.vertices.size());
  std::vector<std::uint8_t> colors;
  std::vector<float> uvs;
  for (std::size_t row = 0; const std::uint32_t i : patch.vertices) {
    positions.set(row++, position_of(mesh, i));
    for (std::size_t k = 0; k < 3; ++k)
      colors.push_back(mesh.format.colors ? mesh.color[k][i] : mesh.plain_color[k]);
    if (textured) uvs.insert(uvs.end(), {mesh.uv[0][i], mesh.uv[1][i]});
  }
  leaf.add_indices(patch.faces, positions.rows());
  leaf.add_positions(positions.rows());
  leaf.add_colors(colors);
  if (textured) leaf.add({"uvs", ScalarType::f32, {2}}, uvs);
  if (mesh.format.lighting == Lighting::smooth) add_normals(mesh, patch, leaf);
}

// A level with a sixteenth of the triangles gets a texture of half the size.
Json add_texture(const Texture& texture, const Cut& cut, Images& images, Leaf& leaf) {
  const auto longest = [&](std::uint32_t level) {
    return std::max(texture.size.at_level(level).width, texture.size.at_level(level).height);
  };
  std::uint32_t level = 0;
  for (double share = cut.share; level + 1 < texture.levels; share *= 4, ++level) {
    if (longest(level) <= kLongestSide && (share > 0.1 || longest(level) <= 512)) break;
  }
  leaf.add({"texture", ScalarType::u8}, images.file(texture, level));
  const ImageSize size = texture.size.at_level(level);
  const auto [across, down] = texture.sampler.wrap;
  Json json = {{"texture_encoding", needs_png(texture) ? "png" : "jpeg"},
               {"texture_width", std::size_t{size.width}},
               {"texture_height", std::size_t{size.height}},
               {"texture_channels", needs_png(texture) ? 4 : 3},
               {"texture_color_space", "srgb"},
               {"alpha_cutoff", texture.sampler.cutoff / 255.0}};
  // Without a mode, the viewer repeats across and clamps down.
  if (down != Wrap::clamp || across == Wrap::clamp)
    json.add({{"texture_wrap", down == Wrap::clamp ? "clamp" : "repeat"}});
  return json;
}

}  // namespace

std::span<const std::byte> Images::file(const Texture& texture, std::uint32_t level) {
  std::unique_lock lock(mutex_);
  Entry& entry = entries_[{&texture, level}];
  lock.unlock();
  std::call_once(entry.made, [&] {
    const ImageSize size = texture.size.at_level(level);
    const std::span source(texture.texels + texture.starts[level], size.texels());
    std::vector<std::uint32_t> texels(source.begin(), source.end());
    for (std::uint32_t& texel : texels) texel |= texture.sampler.cutoff == 0 ? 0xFF000000 : 0;
    entry.file = encode_image(texels.data(), size, needs_png(texture));
  });
  return entry.file;
}

std::vector<Group> write_mesh(const LayerExport& layer, const Cut& cut,
                              const zarr::Destination& folder, Tools& tools, const NodeDone& done) {
  folder.create_folder();
  std::map<std::uint16_t, Leaf> leaves;
  std::shared_ptr<const TextureSet> textures;
  for (const std::uint32_t id : cut.nodes) {
    const store::Node node = layer.style.layer->node(id);
    const std::unique_ptr<Buffer> buffer = layer.style.load(node, tools.reader);
    if (const auto* mesh = dynamic_cast<const MeshBuffer*>(buffer.get())) {
      textures = mesh->textures;
      for (const auto& [texture, patch] : patches_of(*mesh)) {
        const auto entry = leaves.try_emplace(texture, folder.child(std::to_string(texture)),
                                              ElementKind::mesh, layer.columns(), cut, tools.codec);
        add_patch(layer, node, *mesh, patch, texture > 0, entry.first->second);
      }
    }
    done(node);
  }
  const Lighting lighting = layer.style.look.lighting;
  std::vector<Group> groups;
  for (auto& [texture, leaf] : leaves) {
    // In linear light, this shading is close to ours.
    Json attributes = {{"double_sided", true},
                       {"ambient", 0.04},
                       {"shade_exponent", 2.7},
                       {"specular", 0},
                       {"shading", lighting == Lighting::smooth ? "smooth"
                                   : lighting == Lighting::flat ? "flat"
                                                                : "none"}};
    if (lighting == Lighting::smooth) attributes.add({{"normal_dims", Json::list({0, 1, 2})}});
    if (texture > 0)
      attributes.add(add_texture(textures->textures[texture - 1], cut, layer.images, leaf));
    groups.push_back(leaf.finish(std::move(attributes)));
  }
  return groups;
}

}  // namespace lodestream::engine::luxar_export
