// What the host and the shaders both know. Places in a binding count in words of 4 bytes.
#pragma once

#include <array>
#include <cstdint>

namespace lodestream::render::gpu {

// The types of WGSL.
// NOLINTBEGIN(readability-identifier-naming)
using f32 = float;
using i32 = std::int32_t;
using u32 = std::uint32_t;
using vec4f = std::array<float, 4>;
// NOLINTEND(readability-identifier-naming)

// Each struct is a list of fields, from which both languages declare it. Vectors come first, so
// that both lay it out alike.

// clang-format off
/// A band of the picture.
#define LODESTREAM_FRAME(X) \
  X(vec4f, eye_dome_size) /* a PointSize */ \
  X(vec4f, backdrop) /* as light, and 1 if there is one */ \
  X(i32, width) X(i32, height) X(i32, top) X(i32, bottom) X(i32, opaque_top) \
  X(i32, opaque_bottom) \
  X(i32, eye_dome_step) /* 0 for no such lighting */ \
  X(f32, near_plane) X(f32, focal_length) X(u32, orthographic) \
  X(u32, looks) /* their plane in `opaque`; 0 if nothing is opaque */ \
  X(u32, film) X(u32, sums) \
  X(u32, peaks) /* their planes in `canvas`, in vectors */ \
  X(u32, closes) /* nothing shows through a film that has closed */ \
  X(u32, tile_columns) X(u32, tiles) X(u32, sprite_size) X(u32, background) X(u32, alpha) \
  X(u32, curve) X(f32, gain) X(f32, offset) X(f32, gamma)

/// A `ProjectedItem`, and where the planes of its buffer are: 0 for one that it lacks.
#define LODESTREAM_ITEM(X) \
  X(vec4f, row_x) X(vec4f, row_y) X(vec4f, row_z) X(vec4f, size) \
  X(vec4f, eye) /* and 1 if it has one */ \
  X(vec4f, track) /* a TrackCut */ \
  X(vec4f, turn_x) X(vec4f, turn_y) X(vec4f, turn_z) X(vec4f, shown_min) X(vec4f, shown_max) \
  X(u32, flags) X(u32, blend) X(u32, tint) X(u32, dither_first) \
  X(u32, dither_last) /* from the first */ \
  X(f32, gain) X(f32, absorption) X(f32, color_scale) X(f32, pixel_area) X(f32, fixed_light) \
  X(f32, near_fade) X(f32, truncation) X(f32, ambient) X(f32, shade_exponent) X(f32, specular) \
  X(f32, shininess) X(f32, alpha_cutoff) X(u32, count) X(u32, start) \
  X(u32, stride) /* from one plane of floats to the next */ \
  X(u32, first_cut) X(u32, cuts) X(u32, hidden) X(u32, radii) \
  X(u32, weights) /* the light of points, the peak of splats, the weights of lines */ \
  X(u32, alphas) X(u32, times) X(u32, peak) X(u32, harmonics) X(u32, harmonic_count) \
  X(u32, blocks) X(u32, triangles) X(u32, positions) X(u32, remainders) X(u32, uvs) \
  X(u32, normals) X(u32, normal_stride) X(u32, colors) X(u32, plain_color) X(u32, textures)

#define LODESTREAM_OPAQUE_JOB(X) \
  X(u32, first_task) \
  X(u32, plane) /* 0 for depths, or else that of the looks */

/// Depths are given by their bits. Keys count from the nearest.
#define LODESTREAM_PROJECT_JOB(X) \
  X(u32, first_task) X(u32, keys) X(u32, boxes) X(u32, floor) X(u32, ceiling) X(u32, nearest) \
  X(u32, farthest)

#define LODESTREAM_SCAN_JOB(X) \
  X(u32, rows) X(u32, length) X(u32, totals)

/// The first pass takes `count` keys, and notes at `kept` how many it has left for the others.
#define LODESTREAM_SORT_JOB(X) \
  X(u32, source) X(u32, destination) X(u32, count) X(u32, kept) X(u32, shift) X(u32, groups) \
  X(u32, table) X(u32, totals)

#define LODESTREAM_DEAL_JOB(X) \
  X(u32, first_task) X(u32, order) X(u32, boxes) X(u32, starts) X(u32, pairs) X(u32, ranges)

#define LODESTREAM_STRUCTS(X) \
  X(Frame, LODESTREAM_FRAME) X(Item, LODESTREAM_ITEM) X(OpaqueJob, LODESTREAM_OPAQUE_JOB) \
  X(ProjectJob, LODESTREAM_PROJECT_JOB) X(ScanJob, LODESTREAM_SCAN_JOB) \
  X(SortJob, LODESTREAM_SORT_JOB) X(DealJob, LODESTREAM_DEAL_JOB)
// clang-format on

#define LODESTREAM_FIELD(type, name) type name{};
#define LODESTREAM_STRUCT(name, FIELDS) \
  struct alignas(16) name {             \
    FIELDS(LODESTREAM_FIELD)            \
  };
LODESTREAM_STRUCTS(LODESTREAM_STRUCT)
#undef LODESTREAM_STRUCT
#undef LODESTREAM_FIELD

/// The work of one workgroup. Each kernel says what its words are.
using Task = std::array<u32, 4>;

// clang-format off
#define LODESTREAM_CONSTANTS(X) \
  /* The flags of an item. */ \
  X(kOptics, 1 << 0) \
  X(kAsLight, 1 << 1) /* ProjectedItem::to_light */ \
  X(kUnlit, 1 << 2) X(kBalls, 1 << 3) X(kWide, 1 << 4) \
  X(kBare, 1 << 5) /* points of which the brightest wins, and which nothing can hide */ \
  X(kFactored, 1 << 6) X(kAntialiased, 1 << 7) X(kFixedWidth, 1 << 8) X(kFlat, 1 << 9) \
  X(kCut, 1 << 10) X(kOneSided, 1 << 11) X(kMirrored, 1 << 12) \
  /* Those of a task, beside its block. */ \
  X(kBulging, 1 << 16) X(kHasFloor, 1 << 17) X(kHasCeiling, 1 << 18) \
  /* Those of a texture, above its cutoff and two bits for each wrap. */ \
  X(kNearest, 1 << 12) X(kSrgb, 1 << 13) X(kTextureWords, 20) \
  X(kWidestSmall, 32) /* of the opaque points that take one thread, in pixels */ \
  X(kTileSide, 16) X(kNoPlane, ~0U) X(kNoKey, ~0U) X(kDigits, 256) \
  X(kSplatThreads, 256) /* for a run of neighbouring blocks */ \
  X(kSortSpan, 2048) /* the keys of a workgroup */ \
  X(kDealThreads, 64) X(kPairsOfAThread, 16) X(kDevelopThreads, 256) \
  /* In `lists`. */ \
  X(kKeptSpritesAt, 0) X(kKeptPairsAt, 1) X(kClosedTilesAt, 2)
// clang-format on

#define LODESTREAM_CONSTANT(name, value) inline constexpr u32 name = value;
LODESTREAM_CONSTANTS(LODESTREAM_CONSTANT)
#undef LODESTREAM_CONSTANT

template <class T>
[[nodiscard]] constexpr T groups_for(T count, T each) {
  return (count + each - 1) / each;
}

}  // namespace lodestream::render::gpu
