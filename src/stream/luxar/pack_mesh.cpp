#include <cmath>
#include <glm/geometric.hpp>

#include "stream/luxar/packing.hpp"

namespace lodestream::luxar {
namespace {

constexpr ImageSize kRampSize{256, 1};

bool has_texture(const LeafStyle& leaf, const Geometry& mesh) {
  return mesh.texture && mesh.uvs && mesh.texture_format.encoding != "ktx2" && !leaf.color &&
         (!leaf.mapping || leaf.node->leaf.window);
}

// Values go through a colormap pixel by pixel, as through a texture.
bool has_ramp(const LeafStyle& leaf, const Geometry& mesh) {
  return leaf.mapping && !has_texture(leaf, mesh);
}

MeshFormat format_of(const LeafStyle& leaf, const Geometry& mesh) {
  const bool lacks_normals = leaf.look->lighting == Lighting::smooth && !mesh.normals;
  return {.colors = true,
          .alphas = true,
          .uvs = has_texture(leaf, mesh) || has_ramp(leaf, mesh),
          .lighting = lacks_normals ? Lighting::flat : leaf.look->lighting};
}

// Nothing tells how many vertices the triangles of a block will share.
std::size_t bytes_for(const LeafStyle& leaf, const Geometry& mesh, std::size_t count) {
  const std::size_t blocks = count / (kMeshBlockSize / 3) + 1;
  const std::size_t vertices = std::min<std::size_t>(3 * count, blocks * mesh.positions.rows());
  return MeshPlanes().lay_out(nullptr, format_of(leaf, mesh), blocks, vertices, count);
}

Texture texture_of(const LeafStyle& leaf, const Geometry& mesh) {
  if (has_ramp(leaf, mesh)) return {.size = kRampSize, .sampler = {{Wrap::clamp, Wrap::clamp}}};
  const TextureFormat& format = mesh.texture_format;
  const auto wrap = [](bool repeats) { return repeats ? Wrap::repeat : Wrap::clamp; };
  return {
      .size = {static_cast<std::uint32_t>(format.width), static_cast<std::uint32_t>(format.height)},
      .sampler = {{wrap(format.repeats_u), wrap(format.repeats_v)}},
      .nearest = format.nearest,
      .srgb = format.srgb};
}

// Returns the texels of all its levels. A colormap has one, however small it looks.
std::size_t lay_out(const LeafStyle& leaf, const Geometry& mesh, Texture& texture) {
  return has_ramp(leaf, mesh) || texture.nearest ? texture.size.texels() : texture.lay_out_levels();
}

std::size_t common_bytes(const LeafStyle& leaf, const Geometry& mesh) {
  if (!format_of(leaf, mesh).uvs) return 0;
  Texture texture = texture_of(leaf, mesh);
  const std::size_t file = has_ramp(leaf, mesh) ? 0 : mesh.texture.rows();
  return in_whole_pages(sizeof(std::uint32_t) * lay_out(leaf, mesh, texture)) + file;
}

std::uint32_t texel_of(const glm::vec4& color) {
  const auto usable = [](float value) { return value > 0 ? std::min(value, 1.0F) : 0; };
  return color_bytes({usable(color.r), usable(color.g), usable(color.b), 0}, 1) |
         static_cast<std::uint32_t>(std::lround(255 * usable(color.a))) << 24;
}

void read_texels(const Geometry& mesh, ImageSize size, std::uint32_t* texels) {
  const Channel& array = mesh.texture;
  if (mesh.texture_format.encoding != "raw") {
    std::vector<std::uint8_t> file(array.rows());
    array.read({0, array.rows()}, file);
    if (decode_image(std::as_bytes(std::span(file)), size, texels)) return;
    zarr::fail_damaged(array.name(), "it is no PNG, JPEG or WebP image of the stated size");
  }
  const std::size_t channels = mesh.texture_format.channels;
  const std::uint64_t step = std::clamp<std::uint64_t>(array.chunk_rows(), 1, 64);
  std::vector<float> values;
  for (std::uint64_t first = 0; first < size.height; first += step) {
    const Rows rows{first, std::min<std::uint64_t>(first + step, size.height)};
    values.resize(rows.size() * array.columns());
    read_colors(array, rows, values);
    for (std::size_t i = 0; i < values.size(); i += channels) {
      const float* own = &values[i];
      *texels++ =
          texel_of(channels == 1 ? glm::vec4(glm::vec3(own[0]), 1)
                                 : glm::vec4(own[0], own[1], own[2], channels == 4 ? own[3] : 1));
    }
  }
}

Common read_common(const Piece& piece) {
  const LeafStyle& leaf = piece.leaf;
  if (!format_of(leaf, piece.geometry).uvs) return {};
  auto set = std::make_shared<TextureSet>();
  Texture& texture = set->textures.emplace_back(texture_of(leaf, piece.geometry));
  set->memory = Pages(sizeof(std::uint32_t) * lay_out(leaf, piece.geometry, texture));
  auto* texels = set->memory.as<std::uint32_t>();
  if (has_ramp(leaf, piece.geometry)) {
    for (std::uint32_t i = 0; i < kRampSize.width; ++i) {
      const float share = (static_cast<float>(i) + 0.5F) / kRampSize.width;
      texels[i] =
          texel_of({mapped_color(*leaf.mapping->map, share, leaf.node->appearance.gamma), 1});
    }
  } else {
    read_texels(piece.geometry, texture.size, texels);
  }
  texture.fill_levels(texels);
  return {.ends = {}, .textures = std::move(set)};
}

// Triangles in blocks, each with its own copy of the vertices that it uses.
struct Blocks {
  std::vector<MeshBlock> blocks;
  std::vector<std::array<std::uint8_t, 3>> triangles;
  std::vector<std::uint32_t> vertices;
};

Blocks deal_into_blocks(const Piece& piece, const Vertices& vertices,
                        std::span<const std::uint32_t> indices) {
  const auto is_shown = [&](std::uint32_t i) {
    return vertices.passes(i) && std::ranges::all_of(piece.section.cuts, [&](const Cut& cut) {
             return std::abs(vertices.coordinate(i, cut.dimension) - cut.at) <= cut.reach;
           });
  };
  Blocks dealt;
  std::vector<std::int64_t> last_copy(vertices.count(), -1);
  for (std::size_t i = 0; i < indices.size(); i += 3) {
    const std::span corners = indices.subspan(i, 3);
    if (!std::ranges::all_of(corners, is_shown)) continue;
    if (dealt.blocks.empty() || dealt.blocks.back().triangles == kMeshBlockSize ||
        dealt.blocks.back().vertices + 3U > kMeshBlockSize) {
      dealt.blocks.push_back({static_cast<std::uint32_t>(dealt.vertices.size()),
                              static_cast<std::uint32_t>(dealt.triangles.size()), 0, 0, 0});
    }
    MeshBlock& block = dealt.blocks.back();
    auto& triangle = dealt.triangles.emplace_back();
    ++block.triangles;
    for (std::size_t k = 0; k < 3; ++k) {
      std::int64_t& copy = last_copy[corners[k]];
      if (copy < block.first_vertex) {
        copy = block.first_vertex + block.vertices++;
        dealt.vertices.push_back(corners[k]);
      }
      triangle[k] = static_cast<std::uint8_t>(copy - block.first_vertex);
    }
  }
  return dealt;
}

void put_normal(const glm::dvec3& normal, std::size_t at, MeshBuffer& buffer) {
  const double length = glm::length(normal);
  for (int axis = 0; axis < 3 && std::isnormal(length); ++axis)
    buffer.normal[axis][at] = static_cast<std::int8_t>(std::lround(127 * normal[axis] / length));
}

void pack_normals(const Piece& piece, const Vertices& vertices, const Blocks& dealt,
                  MeshBuffer& buffer) {
  if (buffer.format.lighting == Lighting::smooth) {
    const std::vector<float> normals = vertices.read(piece.geometry.normals);
    for (std::size_t at = 0; at < dealt.vertices.size(); ++at) {
      const float* own = &normals[std::size_t{3} * dealt.vertices[at]];
      put_normal({own[0], own[1], own[2]}, at, buffer);
    }
  }
  if (buffer.format.lighting != Lighting::flat) return;
  for (const MeshBlock& block : dealt.blocks) {
    for (std::size_t i = block.first_triangle; i < block.first_triangle + block.triangles; ++i) {
      const auto corner = [&](std::size_t k) {
        return glm::dvec3(
            vertices.place(dealt.vertices[block.first_vertex + dealt.triangles[i][k]]));
      };
      put_normal(glm::cross(corner(1) - corner(0), corner(2) - corner(0)), i, buffer);
    }
  }
}

void pack_uvs(const Piece& piece, const Vertices& vertices, const Blocks& dealt,
              MeshBuffer& buffer) {
  const bool ramp = has_ramp(piece.leaf, piece.geometry);
  const std::vector<float> values =
      ramp ? vertices.read(piece.leaf.mapping->attribute) : vertices.read(piece.geometry.uvs);
  const auto usable = [](double value) {
    return static_cast<float>(std::abs(value) < 1e9 ? value : 0);
  };
  for (std::size_t at = 0; at < dealt.vertices.size(); ++at) {
    const std::size_t i = dealt.vertices[at];
    const Range window = ramp ? piece.leaf.mapping->window : Range{0, 1};
    buffer.uv[0][at] = usable((values[ramp ? i : 2 * i] - window[0]) / (window[1] - window[0]));
    buffer.uv[1][at] = ramp ? 0.5F : usable(values[2 * i + 1]);
  }
}

std::unique_ptr<Buffer> pack_mesh(const Piece& piece, const Common& common) {
  std::vector<std::uint32_t> indices;
  const Vertices vertices(piece, indices);
  const Blocks dealt = deal_into_blocks(piece, vertices, indices);
  if (dealt.blocks.empty()) return nullptr;

  auto buffer = std::make_unique<MeshBuffer>();
  buffer->format = format_of(piece.leaf, piece.geometry);
  buffer->count = dealt.triangles.size();
  buffer->blocks_used = dealt.blocks.size();
  buffer->textures = common.textures;
  const auto lay_out_planes = [&](std::byte* memory) {
    return buffer->lay_out(memory, buffer->format, dealt.blocks.size(), dealt.vertices.size(),
                           buffer->count);
  };
  buffer->memory = Pages(lay_out_planes(nullptr), Pages::Touch::now);
  lay_out_planes(buffer->memory.data());
  std::ranges::copy(dealt.triangles, buffer->triangles);

  const std::vector<glm::vec4> colors = vertices.colors({}, !has_ramp(piece.leaf, piece.geometry));
  buffer->color_scale = scale_of(colors);
  for (std::size_t index = 0; index < dealt.blocks.size(); ++index) {
    MeshBlock& block = buffer->blocks[index] = dealt.blocks[index];
    block.texture = common.textures ? 1 : 0;
    BlockBounds bounds = kNoBounds;
    for (std::size_t at = block.first_vertex; at < block.first_vertex + block.vertices; ++at) {
      const std::uint32_t i = dealt.vertices[at];
      const glm::vec3 place = vertices.place(i);
      const std::uint32_t bytes = color_bytes(colors[i], buffer->color_scale);
      for (int axis = 0; axis < 3; ++axis) {
        buffer->position[axis][at] = place[axis];
        buffer->color[axis][at] = bytes >> (8 * axis) & 0xFF;
      }
      buffer->alpha[at] = static_cast<std::uint8_t>(texel_of(colors[i]) >> 24);
      include(bounds, place, 0);
    }
    buffer->bounds[index] = bounds;
  }
  if (buffer->format.uvs) pack_uvs(piece, vertices, dealt, *buffer);
  pack_normals(piece, vertices, dealt, *buffer);
  return buffer;
}

}  // namespace

Packer mesh_packer() {
  return {bytes_for, pack_mesh, common_bytes, read_common};
}

}  // namespace lodestream::luxar
