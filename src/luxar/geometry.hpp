#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "luxar/channel.hpp"

namespace lodestream::luxar {

/// A range on each dimension, in a node's own coordinates. Both are empty if it is unknown.
struct Extents {
  std::vector<double> min;
  std::vector<double> max;

  [[nodiscard]] bool empty() const { return min.empty(); }
};

/// The extents of each run of `run` rows, as a minimum and a maximum for each dimension in turn.
struct RowIndex {
  Channel bounds;  ///< may be absent
  std::uint64_t run = 0;
};

struct TextureFormat {
  /// "raw": a row of `Geometry::texture` is a row of texels, and row 0 lies at v = 0. Otherwise it
  /// has the bytes of a "png", "jpeg", "webp" or "ktx2" file, whose top row lies at v = 0.
  std::string encoding;
  std::uint64_t width = 0;
  std::uint64_t height = 0;
  std::uint64_t channels = 0;  ///< 1, 3 or 4
  bool srgb = true;
  bool nearest = false;
  bool repeats_u = true;
  bool repeats_v = false;
};

/// The arrays of a leaf, or of one increment of its ladder. Those marked per vertex have as many
/// rows as `positions`, and any that its kind does not require may be absent.
struct Geometry {
  std::string path;
  std::uint64_t count = 0;  ///< points, splats, segments or triangles
  Extents bounds;           ///< of the centres
  double max_size = 0;      ///< the largest radius or width, or about the largest deviation
  /// The share of its leaf's light that is there once this and the increments before are.
  std::optional<double> energy;

  // Per vertex.
  Channel positions;          ///< a column for each dimension
  Channel colors;             ///< 3 or 4 columns, for `read_colors`; white if absent
  Channel scalars;            ///< for the colormap
  Channel radii;              ///< points; 0.5 if absent
  Channel widths;             ///< lines, required
  Channel sharpnesses;        ///< points and lines; 0.5 if absent
  Channel amplitudes;         ///< splats, required
  Channel label_ids;          ///< splats
  Channel cholesky_diagonal;  ///< splats: these three are for `read_cholesky`
  Channel cholesky_off_diagonal;
  Channel cholesky_packed;
  Channel normals;  ///< meshes, 3 columns
  Channel uvs;      ///< meshes, 2 columns

  Channel indices;  ///< segments or triangles, for `read_indices`
  Channel texture;  ///< for `read_colors` if it is raw
  TextureFormat texture_format;

  RowIndex vertex_index;
  RowIndex segment_index;

  /// Those per vertex that are present.
  [[nodiscard]] std::vector<const Channel*> vertex_channels() const;
};

/// Like `Channel::read`, with integer colours divided by the largest value of their type.
void read_colors(const Channel& colors, Rows rows, std::span<float> into);

/// The lower triangle of each splat's L, row by row: L00, L10, L11, L20... Its covariance is L L^T.
/// @pre `into` has D (D + 1) / 2 places a row.
void read_cholesky(const Geometry& splats, Rows rows, std::span<float> into);

/// The vertices of segments or triangles. @throws Error for one that the geometry does not have.
void read_indices(const Geometry& geometry, Rows rows, std::span<std::uint32_t> into);

/// Asks a remote storage for these rows of every per-vertex array, all in one round trip.
void prefetch_vertices(const zarr::Storage& storage, const Geometry& geometry,
                       std::span<const Rows> rows);

}  // namespace lodestream::luxar
