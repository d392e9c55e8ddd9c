// What loading hands to drawing, whatever the kind of element.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <glm/mat3x3.hpp>
#include <glm/vec3.hpp>
#include <memory>
#include <optional>

#include "base/pages.hpp"
#include "lodestream/types.hpp"

namespace lodestream {

struct LayerLook;

/// The place of a buffer's elements in the memory of a device, which is freed with it.
class Residence {
 public:
  virtual ~Residence() = default;
  /// Has the elements back in `Buffer::memory` for as long as the result lives.
  /// @throws DeviceFault
  [[nodiscard]] virtual std::shared_ptr<void> borrow() const = 0;
};

/// The elements of one node, in the form that is drawn. Each kind derives its own.
struct Buffer {
  explicit Buffer(ElementKind of) : kind(of) {}
  Buffer(Buffer&&) = default;
  Buffer& operator=(Buffer&&) = default;
  virtual ~Buffer() = default;

  /// Neighbouring elements lie in blocks, which are culled and dealt to tiles as wholes.
  [[nodiscard]] virtual std::size_t block_count() const = 0;

  ElementKind kind;
  /// World coordinates are origin + basis * coordinates.
  glm::dvec3 origin{0};
  glm::dmat3 basis{1};
  /// Each element stands for several.
  bool coarse = false;
  std::size_t count = 0;
  /// If present, it takes the place of that of the layer.
  std::shared_ptr<const LayerLook> look;
  /// With `Optics`: what its colours are multiplied by, so that they can pass 1.
  float color_scale = 1;
  /// All that grows with the elements: this is what the budget counts.
  Pages memory;
  /// If present, `memory` has nothing left but the bounds of the blocks, and a mesh's `blocks`.
  std::unique_ptr<Residence> residence;
};

/// The memory that `size` bytes of a buffer take.
[[nodiscard]] inline std::size_t in_whole_pages(std::size_t size) {
  constexpr std::size_t kPage = 4096;
  return (size + kPage - 1) / kPage * kPage;
}

/// What culling needs to know of a block, in the buffer's coordinates.
struct BlockBounds {
  std::array<float, 3> min;
  std::array<float, 3> max;
  float radius;  ///< the greatest
};

/// A plane of coordinates on a continuous dimension that is not displayed.
struct HiddenAxis {
  std::size_t slab = 0;  ///< the index of its `Slab`
  /// A cut at one value goes through points as through balls.
  bool soft = false;
};

/// What is shown of such a dimension, in the units of its planes.
struct Slab {
  float low = 0;
  float high = 0;
  bool at_value = false;  ///< `low` and `high` then lie around `value`, for axes that are not soft
  float value = 0;
};

/// Colours are linear light, for a picture with a `Grade`, and elements have the soft footprints
/// and the lighting of Luxar. Lengths in pixels are those of the final picture.
struct Optics {
  /// In perspective, elements fade in from this depth to twice it.
  float near_fade = 0;
  /// Splats end at this many standard deviations.
  float truncation = 3;
  // Meshes.
  float ambient = 0;
  float shade_exponent = 1;
  float specular = 0;
  float shininess = 1;
  float alpha_cutoff = 0;
  bool double_sided = true;
};

/// With `Optics`, a point or a segment has a byte for its sharpness, in which this stands for 1.
inline constexpr float kSharpest = 254;

/// How the elements of a layer become pixels. Their colours are already in their buffers.
struct LayerLook {
  Blend blend = Blend::opaque;
  /// From 0 to 1. It is 1 if the blend is `opaque`.
  double opacity = 1;
  /// What light is multiplied by, in every blend but `opaque` and `normal`.
  double exposure = 1;
  /// For `volumetric`: the light that an element absorbs, over that which it gives.
  double absorption = 1;
  /// The diameter of every point in pixels. Absent, each follows its radius.
  std::optional<double> point_size{};
  /// With a `point_size`: the radius, in spacing units, of a point that has the whole light.
  double usual_radius = 1;
  /// The same for lines.
  std::optional<double> line_width{};
  Lighting lighting = Lighting::smooth;
  std::optional<Optics> optics{};

  /// Whether its light is summed and tone mapped.
  [[nodiscard]] bool glows() const { return blend == Blend::additive || blend == Blend::luminous; }
  /// Whether an element counts by all its light, rather than by its peak.
  [[nodiscard]] bool sums() const { return glows() || blend == Blend::volumetric; }
};

/// A buffer to draw. In a dissolve it has the share `weight` of the light, or, if it hides things,
/// the pixels whose dither value lies in [start, start + weight). The other level has the rest.
struct DrawItem {
  const Buffer* buffer = nullptr;
  float start = 0;
  float weight = 1;
  std::uint32_t layer = 0;
  /// Multiplies summed light, to make up for elements that have yet to arrive.
  float brightness = 1;
  /// Unless 0, its elements have a quarter of their own colour plus this, whose bytes are 192 at
  /// most. Red is the lowest.
  std::uint32_t tint = 0;
};

}  // namespace lodestream
