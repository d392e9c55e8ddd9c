#include "luxar/geometry.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <stdexcept>

namespace lodestream::luxar {

std::vector<const Channel*> Geometry::vertex_channels() const {
  std::vector channels{&positions,
                       &colors,
                       &scalars,
                       &radii,
                       &widths,
                       &sharpnesses,
                       &amplitudes,
                       &label_ids,
                       &cholesky_diagonal,
                       &cholesky_off_diagonal,
                       &cholesky_packed,
                       &normals,
                       &uvs};
  std::erase_if(channels, [](const Channel* channel) { return !*channel; });
  return channels;
}

void read_colors(const Channel& colors, Rows rows, std::span<float> into) {
  colors.read(rows, into);
  if (colors.origin().kind == 'f') return;
  const float most = std::exp2(8.0F * colors.origin().size - (colors.origin().kind == 'i')) - 1;
  for (float& value : into) value /= most;
}

void read_cholesky(const Geometry& splats, Rows rows, std::span<float> into) {
  if (!splats.cholesky_diagonal) return splats.cholesky_packed.read(rows, into);
  const std::size_t size = splats.cholesky_diagonal.columns();
  std::vector<float> diagonal(rows.size() * size);
  std::vector<float> others(rows.size() * size * (size - 1) / 2);
  if (into.size() != diagonal.size() + others.size()) throw std::out_of_range("read_cholesky");
  splats.cholesky_diagonal.read(rows, diagonal);
  if (size > 1) splats.cholesky_off_diagonal.read(rows, others);
  auto out = into.begin();
  auto other = others.begin();
  for (auto last = diagonal.begin(); last != diagonal.end();) {
    for (std::size_t row = 0; row < size; ++row) {
      for (std::size_t column = 0; column < row; ++column) *out++ = *other++;
      *out++ = *last++;
    }
  }
}

void read_indices(const Geometry& geometry, Rows rows, std::span<std::uint32_t> into) {
  geometry.indices.read(rows, into);
  std::uint32_t highest = 0;
  for (const std::uint32_t index : into) highest = std::max(highest, index);
  if (!into.empty() && highest >= geometry.positions.rows()) {
    zarr::fail_damaged(geometry.indices.name(), fmt::format("it uses vertex {} of only {}", highest,
                                                            geometry.positions.rows()));
  }
}

void prefetch_vertices(const zarr::Storage& storage, const Geometry& geometry,
                       std::span<const Rows> rows) {
  if (!storage.is_remote()) return;
  std::vector<Channel::Part> parts;
  for (const Channel* channel : geometry.vertex_channels()) {
    for (const Rows& range : rows) parts.push_back({channel, range});
  }
  Channel::prefetch(storage, parts);
}

}  // namespace lodestream::luxar
