#include "render/cpu/mesh/large_triangle.hpp"

#include <cmath>
#include <glm/glm.hpp>

namespace lodestream::render {
namespace {

constexpr int kSubpixelBits = std::countr_zero(unsigned{kSubpixels});

// `x`, `y` and `depth` are as `ProjectedItem::rows` give them.
struct ClipVertex {
  double x;
  double y;
  double depth;
  LargeTriangle::Values values;
};

struct GridVertex {
  std::int64_t x;
  std::int64_t y;
  float depth;
  const LargeTriangle::Values* values;
};

LargeTriangle::Values values_of(const Corner& corner, const MeshSurface& surface,
                                std::size_t triangle, std::size_t vertex) {
  LargeTriangle::Values values{};
  for (std::size_t i = 0; i < 3; ++i)
    values[i] = static_cast<float>(corner.color >> (8 * i) & 0xFF);
  for (std::size_t i = 0; i < 2 && surface.texture != nullptr; ++i) {
    values[LargeTriangle::kUv + i] = surface.buffer.uv[i][vertex];
  }
  for (std::size_t i = 0; i < 3 && surface.cut; ++i) {
    values[LargeTriangle::kPosition + i] = surface.buffer.position[i][vertex];
  }
  if (surface.optics == nullptr) return values;
  const MeshBuffer& buffer = surface.buffer;
  values[LargeTriangle::kAlpha] = buffer.alpha[vertex];
  const std::size_t at = buffer.format.lighting == Lighting::flat ? triangle : vertex;
  for (std::size_t i = 0; i < 9 && buffer.format.lighting != Lighting::none; ++i)
    values[LargeTriangle::kNormal + i / 3] +=
        surface.turn[i / 3][i % 3] * static_cast<float>(buffer.normal[i % 3][at]);
  return values;
}

bool set_up_piece(const std::array<GridVertex, 3>& v, const Rect& area, LargeTriangle& to) {
  const auto pixel = [](std::int64_t steps) { return static_cast<int>(steps >> kSubpixelBits); };
  to.pixels = {std::max(area.left, pixel(std::min({v[0].x, v[1].x, v[2].x}) + kSubpixels - 1)),
               std::max(area.top, pixel(std::min({v[0].y, v[1].y, v[2].y}) + kSubpixels - 1)),
               std::min(area.right, pixel(std::max({v[0].x, v[1].x, v[2].x})) + 1),
               std::min(area.bottom, pixel(std::max({v[0].y, v[1].y, v[2].y})) + 1)};
  const std::int64_t twice_area =
      (v[1].x - v[0].x) * (v[2].y - v[0].y) - (v[1].y - v[0].y) * (v[2].x - v[0].x);
  if (to.pixels.empty() || twice_area == 0) return false;
  const std::int64_t sign = twice_area > 0 ? 1 : -1;
  to.clockwise = twice_area > 0;
  for (std::size_t i = 0; i < 3; ++i) {
    const GridVertex& a = v[(i + 1) % 3];
    const GridVertex& b = v[(i + 2) % 3];
    const std::int64_t across = sign * (a.y - b.y);
    const std::int64_t down = sign * (b.x - a.x);
    const std::int64_t exact = sign * (a.x * b.y - a.y * b.x);
    // A pixel centre that lies on an edge belongs to the triangle on its right, or else below it.
    const bool owned = across > 0 || (across == 0 && down > 0);
    const std::int64_t start = (exact - (owned ? 0 : 1)) >> kSubpixelBits;
    to.edges[i] = {across, down, start,
                   static_cast<float>(exact - start * kSubpixels) / kSubpixels};
    to.depths[i] = v[i].depth;
    to.values[i] = *v[i].values;
  }
  const auto side = [&](std::size_t i, std::size_t axis) {
    return to.values[i][LargeTriangle::kUv + axis] - to.values[0][LargeTriangle::kUv + axis];
  };
  to.uv_area = std::abs(side(1, 0) * side(2, 1) - side(1, 1) * side(2, 0)) *
               (kSubpixels * kSubpixels) / static_cast<float>(sign * twice_area);
  return true;
}

struct Polygon {
  std::array<ClipVertex, 8> vertices;
  std::size_t count = 0;

  // Keeps what has a `distance` of 0 or more. An edge is always cut from its inner end, so that
  // both triangles at it get the very same vertex.
  template <class Distance>
  void clip(const Distance& distance) {
    const Polygon whole = *this;
    count = 0;
    for (std::size_t i = 0; i < whole.count; ++i) {
      const ClipVertex& from = whole.vertices[i];
      const ClipVertex& to = whole.vertices[(i + 1) % whole.count];
      const bool inside = distance(from) >= 0;
      if (inside && count < vertices.size()) vertices[count++] = from;
      if (inside == (distance(to) >= 0) || count == vertices.size()) continue;
      ClipVertex& cut = vertices[count++] = inside ? from : to;
      const ClipVertex& outer = inside ? to : from;
      const double share = distance(cut) / (distance(cut) - distance(outer));
      cut.x += share * (outer.x - cut.x);
      cut.y += share * (outer.y - cut.y);
      cut.depth += share * (outer.depth - cut.depth);
      for (std::size_t k = 0; k < cut.values.size(); ++k) {
        cut.values[k] += static_cast<float>(share) * (outer.values[k] - cut.values[k]);
      }
    }
  }
};

std::size_t set_up_clipped(const std::array<Corner, 3>& corners,
                           const std::array<LargeTriangle::Values, 3>& values,
                           const RasterView& view, const Rect& area, TrianglePieces& pieces) {
  const auto scale = [&](double depth) { return view.orthographic ? 1 : depth; };
  Polygon polygon{};
  for (const auto& [x, y, depth, color] : corners) {
    ClipVertex& vertex = polygon.vertices[polygon.count] = {x, y, depth, values[polygon.count]};
    ++polygon.count;
    if ((color & Corner::kUnprojected) != 0) continue;
    vertex.x = (x + 0.5) * scale(depth);
    vertex.y = (y + 0.5) * scale(depth);
  }
  polygon.clip([&](const ClipVertex& v) { return v.depth - view.near_plane; });
  for (const double side : {-1, 1}) {
    polygon.clip([&](const ClipVertex& v) { return kFarthestPixel * scale(v.depth) + side * v.x; });
    polygon.clip([&](const ClipVertex& v) { return kFarthestPixel * scale(v.depth) + side * v.y; });
  }
  std::array<GridVertex, 8> on_grid{};
  for (std::size_t i = 0; i < polygon.count; ++i) {
    const ClipVertex& v = polygon.vertices[i];
    const double x = v.x / scale(v.depth) - 0.5;
    const double y = v.y / scale(v.depth) - 0.5;
    if (!(std::abs(x) + std::abs(y) < 4 * kFarthestPixel)) return 0;  // floats have overflowed
    on_grid[i] = {std::llround(x * kSubpixels), std::llround(y * kSubpixels),
                  std::max(view.near_plane, static_cast<float>(v.depth)), &v.values};
  }
  std::size_t count = 0;
  for (std::size_t i = 2; i < polygon.count; ++i) {
    count += set_up_piece({on_grid[0], on_grid[i - 1], on_grid[i]}, area, pieces[count]) ? 1 : 0;
  }
  return count;
}

}  // namespace

MeshSurface::MeshSurface(const ProjectedItem& item, std::size_t index, const RasterView& view)
    : buffer(item.as<MeshBuffer>()),
      block(buffer.blocks[index]),
      shown(with_slack(shown_box(buffer, view), buffer.bounds[index])) {
  if (item.look->optics) {
    optics = &*item.look->optics;
    turn = turn_of_normals(buffer, *view.camera);
    opaque = item.look->blend == Blend::opaque;
    mirrored = glm::determinant(buffer.basis) < 0;
  }
  if (block.texture != 0) texture = &buffer.textures->textures[block.texture - 1];
  const BlockBounds& own = buffer.bounds[index];
  for (std::size_t axis = 0; axis < 3; ++axis) {
    cut = cut || own.min[axis] < shown.min[axis] || own.max[axis] > shown.max[axis];
  }
}

std::size_t set_up(const std::array<Corner, 3>& corners, const MeshSurface& surface,
                   std::size_t index, const RasterView& view, const Rect& area,
                   TrianglePieces& pieces) {
  const auto& vertices = surface.buffer.triangles[surface.block.first_triangle + index];
  std::array<LargeTriangle::Values, 3> values;
  for (std::size_t i = 0; i < 3; ++i) {
    values[i] = values_of(corners[i], surface, surface.block.first_triangle + index,
                          surface.block.first_vertex + vertices[i]);
  }
  if (((corners[0].color | corners[1].color | corners[2].color) & Corner::kUnprojected) != 0) {
    return set_up_clipped(corners, values, view, area, pieces);
  }
  const auto on_grid = [&](std::size_t i) {
    return GridVertex{static_cast<std::int64_t>(corners[i].x * kSubpixels),
                      static_cast<std::int64_t>(corners[i].y * kSubpixels), corners[i].depth,
                      &values[i]};
  };
  return set_up_piece({on_grid(0), on_grid(1), on_grid(2)}, area, pieces[0]) ? 1 : 0;
}

}  // namespace lodestream::render
