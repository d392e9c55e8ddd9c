// How a triangle is a record: three vertices of one layout, then what belongs to the triangle.
// docs/store-format.md is the specification.
#pragma once

#include <algorithm>
#include <array>
#include <optional>

#include "scene/schema.hpp"

namespace lodestream {

namespace field_names {
/// The fields of the second and third vertex have the names of the first's, after these.
inline constexpr std::array<std::string_view, 3> kCornerPrefixes = {"", "corner2_", "corner3_"};
/// Three `i8`: a direction of length 127.
inline constexpr std::string_view kNormal = "normal";
/// Two `f32`, from the bottom left of the texture.
inline constexpr std::string_view kUv = "uv";
/// One `u16`: the texture, from 1, or 0 for none.
inline constexpr std::string_view kTexture = "texture";
/// A `u16` for each corner. Those of some triangles that meet in one place sum to 0, modulo 2^16,
/// only if no other triangle meets them there.
inline constexpr std::string_view kShare = "corner_share";
/// A `u8` for each corner: the number of its vertex within the triangle's block.
inline constexpr std::string_view kVertex = "corner_vertex";
}  // namespace field_names

/// The most vertices, and the most triangles, in a block.
inline constexpr std::size_t kMeshBlockSize = 256;
/// The most bytes in a vertex.
inline constexpr std::size_t kMostVertexSize = 256;

/// The colour of a surface that has none.
inline constexpr std::array<std::uint8_t, 3> kNeutralColor = {222, 216, 204};

/// The fields of a schema of triangles, which must outlive it.
struct MeshLayout {
  /// Nothing if `schema` is not laid out as triangles are.
  [[nodiscard]] static std::optional<MeshLayout> of(const Schema& schema) {
    const auto typed = [&](std::string_view name, ScalarType type, std::uint32_t components) {
      const Field* field = schema.find(name);
      const bool fits = field != nullptr && field->type == type && field->components == components;
      return fits ? field : nullptr;
    };
    MeshLayout layout{.position = &schema.position(),
                      .normal = typed(field_names::kNormal, ScalarType::i8, 3),
                      .color = typed(field_names::kColor, ScalarType::u8, 3),
                      .uv = typed(field_names::kUv, ScalarType::f32, 2),
                      .texture = typed(field_names::kTexture, ScalarType::u16, 1),
                      .share = typed(field_names::kShare, ScalarType::u16, 3),
                      .vertex = typed(field_names::kVertex, ScalarType::u8, 3)};
    if (layout.normal == nullptr || layout.share == nullptr || layout.vertex == nullptr ||
        (layout.uv == nullptr) != (layout.texture == nullptr) ||
        layout.position->type < ScalarType::f32) {
      return std::nullopt;
    }
    layout.vertex_fields = static_cast<std::size_t>(layout.share - layout.position) / 3;
    layout.vertex_size = layout.share->offset / 3;
    for (std::size_t i = 0; i < 3 * layout.vertex_fields; ++i) {
      const Field& field = schema.fields[i];
      const Field& first = schema.fields[i % layout.vertex_fields];
      if (field.type != first.type || field.components != first.components ||
          field.offset != first.offset + i / layout.vertex_fields * layout.vertex_size ||
          first.offset + first.components * size_of(first.type) > layout.vertex_size) {
        return std::nullopt;
      }
    }
    const bool of_vertices = std::ranges::all_of(
        std::array{layout.normal, layout.color, layout.uv, layout.texture},
        [&](const Field* f) { return f == nullptr || layout.is_of_vertex(*f); });
    return of_vertices ? std::optional(layout) : std::nullopt;
  }

  /// @pre `schema` is that of a mesh which has been read or opened.
  [[nodiscard]] static MeshLayout of_mesh(const Schema& schema) {
    return of(schema).value_or(MeshLayout{});
  }

  [[nodiscard]] bool is_of_vertex(const Field& field) const {
    return &field < position + vertex_fields;
  }
  /// Whether a field of the first vertex is the user's own.
  [[nodiscard]] bool is_attribute(const Field& field) const {
    return is_of_vertex(field) && &field != position && &field != normal && &field != color &&
           &field != uv && &field != texture;
  }
  /// The field that has for `corner` what `field` has for the first.
  [[nodiscard]] const Field* at_corner(const Field* field, std::size_t corner) const {
    return is_of_vertex(*field) ? field + corner * vertex_fields : field;
  }

  [[nodiscard]] std::size_t position_size() const {
    return position->type == ScalarType::f32 ? sizeof(glm::vec3) : sizeof(glm::dvec3);
  }
  [[nodiscard]] glm::dvec3 position_of(const std::byte* of_vertex) const {
    if (position->type == ScalarType::f32) return read<glm::vec3>(of_vertex);
    return read<glm::dvec3>(of_vertex);
  }
  void set_position(std::byte* of_vertex, const glm::dvec3& to) const {
    const glm::vec3 narrow = to;
    const void* from = position->type == ScalarType::f32 ? &narrow : static_cast<const void*>(&to);
    std::memcpy(of_vertex, from, position_size());
  }

  template <class T>
  [[nodiscard]] static T read(const std::byte* at) {
    T value;
    std::memcpy(&value, at, sizeof value);
    return value;
  }

  /// Those of the first vertex. `color`, and `uv` with `texture`, may be null.
  const Field* position = nullptr;
  const Field* normal = nullptr;
  const Field* color = nullptr;
  const Field* uv = nullptr;
  const Field* texture = nullptr;
  const Field* share = nullptr;
  const Field* vertex = nullptr;
  std::size_t vertex_fields = 0;
  std::size_t vertex_size = 0;
};

/// Whether `field` is one of a mesh that only repeats another for a further corner, or says how the
/// triangles fit together: no attribute of the user's.
[[nodiscard]] inline bool is_mesh_detail(const Schema& schema, const Field& field) {
  if (schema.kind != ElementKind::mesh) return false;
  const MeshLayout layout = MeshLayout::of_mesh(schema);
  return !layout.is_of_vertex(field) && &field <= layout.vertex;
}

}  // namespace lodestream
