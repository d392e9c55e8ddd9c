// From the arrays of a piece to the buffer that is drawn, for each kind of element.
#pragma once

#include <algorithm>
#include <limits>

#include "scene/mesh_buffer.hpp"
#include "stream/luxar/vertices.hpp"

namespace lodestream::luxar {

/// What all pieces of one increment need.
struct Common {
  /// Lines: a bit for each vertex, set if a segment ends there.
  Pages ends;
  std::shared_ptr<const TextureSet> textures;
};

struct Packer {
  /// The most that a buffer of `count` elements of this increment takes.
  std::size_t (*bytes_for)(const LeafStyle&, const Geometry&, std::size_t count);
  /// Null if the piece shows nothing. The buffer has yet to be placed, and given its look.
  std::unique_ptr<Buffer> (*pack)(const Piece&, const Common&);
  /// These two may be null. The piece has all rows of the increment that are to be read.
  std::size_t (*common_bytes)(const LeafStyle&, const Geometry&) = nullptr;
  Common (*read_common)(const Piece&) = nullptr;
};

[[nodiscard]] Packer point_packer();
[[nodiscard]] Packer splat_packer();
[[nodiscard]] Packer line_packer();
[[nodiscard]] Packer mesh_packer();

[[nodiscard]] inline Packer packer_of(ElementKind kind) {
  constexpr std::array kPackers = {point_packer, splat_packer, line_packer, mesh_packer};
  return kPackers[static_cast<std::size_t>(kind)]();
}

[[nodiscard]] inline float brightest(const glm::vec4& color) {
  return std::max({color.r, color.g, color.b});
}

/// Whether only the product of colour and alpha counts, so that a colour's brightness can be moved
/// into its alpha, which is a float.
[[nodiscard]] inline bool only_gives_light(const LayerLook& look) {
  return look.glows() || look.blend == Blend::max;
}

/// A `Buffer::color_scale` that holds all of `colors`.
[[nodiscard]] inline float scale_of(std::span<const glm::vec4> colors) {
  float most = 1e-20F;
  for (const glm::vec4& color : colors) most = std::max(most, brightest(color));
  return most;
}

/// Red in the lowest of three bytes. @pre `scale` is at least the brightest channel, and above 0.
[[nodiscard]] inline std::uint32_t color_bytes(const glm::vec4& color, float scale) {
  const auto byte = [step = 255 / scale](float light) {
    return static_cast<std::uint32_t>(light * step + 0.5F);  // NOLINT(*-incorrect-roundings)
  };
  return byte(color.r) | byte(color.g) << 8 | byte(color.b) << 16;
}

[[nodiscard]] inline std::uint32_t sharpness_byte(float sharpness) {
  const float usable = sharpness >= 0 ? std::min(sharpness, 1.0F) : sharpness < 0 ? 0 : 0.5F;
  return static_cast<std::uint32_t>(usable * kSharpest + 0.5F);  // NOLINT(*-incorrect-roundings)
}

inline constexpr float kEndless = std::numeric_limits<float>::infinity();
inline constexpr BlockBounds kNoBounds{
    {kEndless, kEndless, kEndless}, {-kEndless, -kEndless, -kEndless}, 0};

inline void include(BlockBounds& bounds, const glm::vec3& place, float radius) {
  for (int axis = 0; axis < 3; ++axis) {
    bounds.min[axis] = std::min(bounds.min[axis], place[axis]);
    bounds.max[axis] = std::max(bounds.max[axis], place[axis]);
  }
  bounds.radius = std::max(bounds.radius, radius);
}

}  // namespace lodestream::luxar
