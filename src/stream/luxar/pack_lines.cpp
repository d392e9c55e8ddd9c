#include <cmath>

#include "scene/line_buffer.hpp"
#include "stream/luxar/packing.hpp"

namespace lodestream::luxar {
namespace {

constexpr double kRadiusPerWidth = 2 * 0.6590102;

LineFormat line_format() {
  return {.radii = true, .alphas = true};
}

// The part of a segment that is shown, in shares of its length.
struct Part {
  std::uint32_t segment = 0;
  std::array<float, 2> shares{0, 1};
};

bool clip(std::span<const Cut> cuts, const Vertices& vertices, std::size_t a, std::size_t b,
          Part& part) {
  for (const Cut& cut : cuts) {
    const double start = vertices.coordinate(a, cut.dimension) - cut.at;
    const double change = vertices.coordinate(b, cut.dimension) - cut.at - start;
    if (change == 0 && std::abs(start) <= cut.reach + 1e-6 * std::abs(cut.at)) continue;
    if (!std::isnormal(change)) return false;
    const double one = (-cut.reach - start) / change;
    const double other = (cut.reach - start) / change;
    part.shares = {static_cast<float>(std::max<double>(part.shares[0], std::min(one, other))),
                   static_cast<float>(std::min<double>(part.shares[1], std::max(one, other)))};
  }
  return part.shares[0] < part.shares[1];
}

Common read_line_common(const Piece& piece) {
  constexpr std::uint64_t kRowsAtOnce = 1 << 18;
  Common common{.ends = Pages(piece.geometry.positions.rows() / 8 + 1), .textures = {}};
  auto* const bits = common.ends.as<std::uint8_t>();
  std::vector<std::uint32_t> indices;
  for (const Rows& rows : piece.rows) {
    for (std::uint64_t first = rows.begin; first < rows.end; first += kRowsAtOnce) {
      const Rows some{first, std::min(first + kRowsAtOnce, rows.end)};
      indices.resize(2 * some.size());
      read_indices(piece.geometry, some, indices);
      for (std::size_t i = 1; i < indices.size(); i += 2)
        bits[indices[i] / 8] |= 1U << indices[i] % 8;
    }
  }
  return common;
}

std::unique_ptr<Buffer> pack_lines(const Piece& piece, const Common& common) {
  std::vector<std::uint32_t> indices;
  std::vector<std::uint32_t> originals;
  const Vertices vertices(piece, indices, &originals);
  const std::vector<float> widths = vertices.read(piece.geometry.widths);
  const auto is_usable = [&](std::uint32_t i) {
    return vertices.passes(i) && widths[i] >= 0 && widths[i] < kEndless;
  };
  std::vector<Part> parts;
  for (std::size_t i = 0; i < indices.size(); i += 2) {
    Part part{static_cast<std::uint32_t>(i / 2)};
    if (is_usable(indices[i]) && is_usable(indices[i + 1]) &&
        clip(piece.section.cuts, vertices, indices[i], indices[i + 1], part)) {
      parts.push_back(part);
    }
  }
  if (parts.empty()) return nullptr;
  const std::vector<glm::vec4> colors = vertices.colors();
  const std::vector<float> sharpnesses = vertices.read(piece.geometry.sharpnesses, 0.5F);

  auto buffer = std::make_unique<LineBuffer>();
  buffer->format = line_format();
  buffer->count = parts.size();
  buffer->memory = Pages(buffer->format.bytes_for(parts.size()), Pages::Touch::now);
  const LayerLook& look = *piece.leaf.look;
  const bool folds = only_gives_light(look);
  if (!folds) buffer->color_scale = scale_of(colors);
  const auto per_width =
      static_cast<float>(look.line_width ? 0 : kRadiusPerWidth / piece.scene.spacing_unit);
  for (std::size_t first = 0; first < parts.size(); first += kBlockSegments) {
    LineBlock& block = buffer->blocks()[first / kBlockSegments];
    BlockBounds bounds = kNoBounds;
    for (std::size_t k = 0; k < kBlockSegments; ++k) {
      const auto& [segment, shares] = parts[std::min(first + k, parts.size() - 1)];
      const std::uint32_t a = indices[std::size_t{2} * segment];
      const std::uint32_t b = indices[std::size_t{2} * segment + 1];
      const float scale = folds ? std::max({brightest(colors[a]), brightest(colors[b]), 1e-20F})
                                : buffer->color_scale;
      for (std::size_t end = 0; end < 2; ++end) {
        const glm::vec3 place = glm::mix(vertices.place(a), vertices.place(b), shares[end]);
        const glm::vec4 color = glm::mix(colors[a], colors[b], shares[end]);
        const float radius =
            std::min(per_width * std::lerp(widths[a], widths[b], shares[end]), 1e12F);
        for (int axis = 0; axis < 3; ++axis) block.ends[end][axis][k] = place[axis];
        block.colors[end][k] = color_bytes(color, scale);
        buffer->plane(0, end)[first + k] = radius;
        buffer->plane(buffer->format.pair_of_alphas(), end)[first + k] =
            color.a * (folds ? scale : 1);
        include(bounds, place, radius);
      }
      const std::uint32_t start = originals[std::size_t{2} * segment];
      const bool goes_on =
          shares[0] == 0 && (common.ends.as<std::uint8_t>()[start / 8] >> start % 8 & 1) != 0;
      block.colors[0][k] |= goes_on ? 0 : 1U << 24;
      block.colors[1][k] |= sharpness_byte(0.5F * (sharpnesses[a] + sharpnesses[b])) << 24;
    }
    buffer->bounds()[first / kBlockSegments] = bounds;
  }
  return buffer;
}

}  // namespace

Packer line_packer() {
  return {.bytes_for = [](const LeafStyle&, const Geometry&,
                          std::size_t count) { return line_format().bytes_for(count); },
          .pack = pack_lines,
          .read_common = read_line_common};
}

}  // namespace lodestream::luxar
