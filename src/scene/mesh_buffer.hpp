#pragma once

#include <limits>
#include <memory>
#include <vector>

#include "scene/buffer.hpp"
#include "scene/mesh_record.hpp"
#include "scene/mesh_texture.hpp"

namespace lodestream {

/// Neighbouring triangles of one texture, with the vertices that they use.
struct MeshBlock {
  std::uint32_t first_vertex;
  std::uint32_t first_triangle;
  std::uint16_t vertices;
  std::uint16_t triangles;
  std::uint16_t texture;  ///< from 1, or 0 for none
};

/// Which planes a buffer has.
struct MeshFormat {
  bool remainders = false;
  bool colors = false;
  bool alphas = false;  ///< for `Optics`
  bool uvs = false;
  /// `smooth` has a normal for each vertex, and `flat` one for each triangle.
  Lighting lighting = Lighting::smooth;
};

/// The planes of a buffer. A vector of any width may be loaded from any element of one.
struct MeshPlanes {
  BlockBounds* bounds = nullptr;
  MeshBlock* blocks = nullptr;
  std::array<std::uint8_t, 3>* triangles = nullptr;  ///< vertices, from the first of the block
  std::array<float*, 3> position{};
  std::array<float*, 3> remainder{};  ///< what `position` is too short to hold
  std::array<float*, 2> uv{};         ///< from the top left of the texture
  std::array<std::int8_t*, 3> normal{};
  std::array<std::uint8_t*, 3> color{};
  std::uint8_t* alpha = nullptr;

  /// Points them into `memory`, unless that is null, and returns the bytes that they take.
  std::size_t lay_out(std::byte* memory, const MeshFormat& format, std::size_t block_count,
                      std::size_t vertex_count, std::size_t triangle_count) {
    constexpr std::size_t kWidestVector = 64;
    std::size_t size = 0;
    const auto take = [&]<class T>(T*& plane, std::size_t count) {
      if (memory != nullptr) plane = reinterpret_cast<T*>(memory + size);
      size += (count * sizeof(T) + 3) / 4 * 4;
    };
    const auto take_each = [&](auto& planes, bool wanted, std::size_t count) {
      for (auto& plane : planes) {
        if (wanted) take(plane, count);
      }
    };
    take(bounds, block_count);
    take(blocks, block_count);
    take(triangles, triangle_count);
    take_each(position, true, vertex_count);
    take_each(remainder, format.remainders, vertex_count);
    take_each(uv, format.uvs, vertex_count);
    take_each(normal, format.lighting != Lighting::none,
              format.lighting == Lighting::flat ? triangle_count : vertex_count);
    take_each(color, format.colors, vertex_count);
    if (format.alphas) take(alpha, vertex_count);
    return in_whole_pages(size + kWidestVector);
  }
};

/// The textures of a layer, and the memory that they lie in.
struct TextureSet {
  std::vector<Texture> textures;
  Pages memory;
};

/// An axis of the position that is not displayed: a slab's value is coordinate * scale + shift.
struct MeshCut {
  std::size_t slab;
  std::size_t axis;
  double scale;
  double shift;
};

/// All buffers of a slice have one origin and basis, so that a vertex which two of them share lands
/// on the very same place in a picture.
struct MeshBuffer final : Buffer, MeshPlanes {
  static constexpr float kEndless = std::numeric_limits<float>::infinity();

  MeshBuffer() : Buffer(ElementKind::mesh) {}
  [[nodiscard]] std::size_t block_count() const override { return blocks_used; }

  MeshFormat format;
  std::size_t blocks_used = 0;
  /// Without a plane of colours. A texture is multiplied by either.
  std::array<std::uint8_t, 3> plain_color = kNeutralColor;
  std::shared_ptr<const TextureSet> textures;
  /// Only the surface in this box, and in the slabs of `cuts`, is drawn.
  BlockBounds shown{{-kEndless, -kEndless, -kEndless}, {kEndless, kEndless, kEndless}, 0};
  std::vector<MeshCut> cuts;
};

}  // namespace lodestream
