// Buffers as one camera sees them: all that the renderers share ahead of rasterisation.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "render/renderer.hpp"
#include "scene/line_buffer.hpp"
#include "scene/splat_buffer.hpp"

namespace lodestream {
struct MeshBuffer;
}

namespace lodestream::render {

/// A rectangle of pixels, without its right and bottom edges.
struct Rect {
  int left = 0;
  int top = 0;
  int right = 0;
  int bottom = 0;

  [[nodiscard]] bool empty() const { return left >= right || top >= bottom; }
};

/// A diameter in pixels is a radius * `per_radius` / depth + `extra`, kept within the limits.
struct PointSize {
  float per_radius = 0;
  float least = 1;
  float most = 1;
  float extra = 0;
};

/// A buffer as one camera sees it.
struct ProjectedItem {
  const Buffer* buffer = nullptr;
  const LayerLook* look = nullptr;
  /// From a buffer's coordinates, with 1 appended, to x * depth, y * depth and depth. In an
  /// orthographic view the first two give x and y.
  std::array<std::array<float, 4>, 3> rows{};
  PointSize size{};
  /// Opaque points bulge towards the eye.
  bool balls = false;
  /// Eye-dome lighting is for other layers only.
  bool unlit = false;
  /// Its colours are for the screen, but the picture is blended as linear light.
  bool to_light = false;
  /// The area of a final pixel, in those that are drawn.
  float pixel_area = 1;
  /// The dither values that it draws on, out of 2^32. A count of 0 stands for all.
  std::uint32_t dither_first = 0;
  std::uint32_t dither_count = 0;
  /// What its light, or its alpha, is multiplied by.
  float gain = 1;
  /// As in `DrawItem`.
  std::uint32_t tint = 0;
  /// Above 0, light does not fade with distance: a radius of 1 counts as this many pixels.
  float fixed_light = 0;
  /// In the buffer's coordinates: where the eye is, or in an orthographic view its direction.
  std::optional<glm::vec3> eye{};

  template <class KindOfBuffer>
  [[nodiscard]] const KindOfBuffer& as() const {
    return static_cast<const KindOfBuffer&>(*buffer);
  }
};

struct RasterView {
  float near_plane = 0;
  float focal_length = 1;
  bool orthographic = false;
  int width = 0;
  int height = 0;
  /// As in `Look`.
  std::span<const Slab> slabs;
  std::span<const Range> windows;
  const Camera* camera = nullptr;
};

[[nodiscard]] RasterView view_of(const Camera& camera, const Look& look);

/// Fills `projected` with those of `items` that can draw anything.
void project(std::span<const DrawItem> items, const Camera& camera, const Look& look,
             std::vector<ProjectedItem>& projected);

/// Opaque points and triangles are drawn against a depth buffer, and all else as sprites.
[[nodiscard]] inline bool is_in_depth_buffer(const ProjectedItem& item) {
  return item.look->blend == Blend::opaque &&
         (item.buffer->kind == ElementKind::points || item.buffer->kind == ElementKind::mesh);
}

/// Whether a layer is laid over what is behind it, rather than giving light.
[[nodiscard]] inline bool veils(const LayerLook& look) {
  return look.blend == Blend::normal || look.blend == Blend::opaque;
}

[[nodiscard]] inline bool hides(Blend blend) {
  return blend == Blend::normal || blend == Blend::opaque || blend == Blend::volumetric;
}

/// The size of the points whose looks have a spacing. Absent, there is no eye-dome lighting.
[[nodiscard]] std::optional<PointSize> eye_dome_size(std::span<const ProjectedItem> items,
                                                     const Camera& camera, const Look& look);

/// The least distance in pixels at which eye-dome lighting looks for neighbours.
[[nodiscard]] int least_eye_dome_step(int height);

/// The light of `Grade::backdrop`, or none.
[[nodiscard]] std::array<float, 3> backdrop_of(const Look& look);

/// What `Renderer::measure_light` returns for a picture with this light in each pixel.
[[nodiscard]] std::vector<double> lights_among(std::span<const float> pixels);

/// In standard deviations.
[[nodiscard]] inline float reach_of(const LayerLook& look) {
  return look.optics ? look.optics->truncation : float{kSplatReach};
}

/// What `window` shows of tracks, in the units of their planes.
struct TrackCut {
  TrackCut(const LineClock& clock, const Range& window) {
    const bool trails = window[0] == window[1];
    low = clock.in_plane(window[0] - (trails ? clock.trail : 0));
    high = clock.in_plane(window[1]);
    if (trails && low < high) fade_per_time = 1 / (high - low);
  }

  float low;
  float high;
  float fade_per_time = 0;
};

/// The rows that take a normal of a buffer to right, down and forward.
using NormalTurn = std::array<std::array<float, 3>, 3>;
[[nodiscard]] NormalTurn turn_of_normals(const Buffer& buffer, const Camera& camera);

/// The part of a mesh that is drawn.
[[nodiscard]] BlockBounds shown_box(const MeshBuffer& buffer, const RasterView& view);
/// The same, with room for the rounding of what lies in `own`.
[[nodiscard]] BlockBounds with_slack(BlockBounds shown, const BlockBounds& own);

}  // namespace lodestream::render
