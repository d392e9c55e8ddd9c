// Paints opaque triangles on a tile. Compiled once for each instruction set.
#if defined(LODESTREAM_RENDER_MESH_OPAQUE_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LODESTREAM_RENDER_MESH_OPAQUE_INL
#undef LODESTREAM_RENDER_MESH_OPAQUE_INL
#else
#define LODESTREAM_RENDER_MESH_OPAQUE_INL
#endif

#include <utility>

#include "render/cpu/mesh/fill-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lodestream::render::HWY_NAMESPACE {

/// Small triangles take a lane each, and step through the pixels of their boxes together. They list
/// the fragments that they cover, and a plain loop tests the depth of those.
class OpaqueMeshPainter {
 public:
  OpaqueMeshPainter(const Tile& tile, const RasterView& view)
      : tile_(tile), view_(view), corners_(view) {}

  void paint(const ProjectedItem& item, std::size_t block) {
    const Floats d;
    const MeshSurface surface(item, block, view_);
    corners_.project(item, surface.block);
    std::size_t large = 0;
    for (std::size_t i = 0; i < surface.block.triangles; i += kLanes) {
      const Triangles t = corners_.triangles(i, tile_.area);
      const auto small = hn::AndNot(
          t.clipped,
          hn::And(
              t.seen,
              hn::Le(t.size, all(surface.cut || surface.optics != nullptr ? -1 : kLargestSmall))));
      const auto others = hn::RebindMask(Ints(), hn::AndNot(small, t.seen));
      if (!hn::AllFalse(Ints(), others))
        large += append(hn::Iota(Ints(), i), others, &large_[large]);
      if (hn::AllFalse(d, small)) continue;
      if (surface.texture != nullptr) {
        list_fragments<true>(item, surface, i, t, small);
      } else {
        list_fragments<false>(item, surface, i, t, small);
      }
      if (listed_ >= kBatch) paint_fragments(surface);
    }
    paint_fragments(surface);
    for (const int i : std::span(large_).first(large)) {
      const std::size_t count =
          set_up(corners_.triangle(i), surface, i, view_, tile_.area, pieces_);
      for (const LargeTriangle& piece : std::span(pieces_).first(count))
        paint_large(item, surface, piece);
    }
  }

 private:
  // Up to this side, in pixels, floats hold the edge functions exactly.
  static constexpr int kLargestSmall = 11;
  static constexpr std::size_t kBatch = 256;
  static constexpr std::size_t kRoom = kBatch + kLanes * (kLargestSmall + 2) * (kLargestSmall + 1);

  // An edge function, from the first pixel of a box.
  struct Edge {
    HWY_INLINE Edge(const Corners& a, const Corners& b, FloatVec sign)
        : across(hn::Xor(hn::Sub(a.y, b.y), sign)),
          down(hn::Xor(hn::Sub(b.x, a.x), sign)),
          start(hn::Xor(hn::MulSub(a.x, b.y, hn::Mul(a.y, b.x)), sign)) {
      // The same rule as for large triangles.
      const auto owned = hn::Gt(hn::IfThenElse(hn::Eq(across, all(0)), down, across), all(0));
      least = hn::IfThenZeroElse(owned, all(1.0F / (kSubpixels * kSubpixels)));
    }

    [[nodiscard]] HWY_INLINE FloatVec at(FloatVec x, FloatVec y) const {
      return hn::MulAdd(across, x, hn::MulAdd(down, y, start));
    }

    FloatVec across;
    FloatVec down;
    FloatVec start;
    FloatVec least;
  };

  template <class V, class M, class T>
  static HWY_INLINE std::size_t append(V values, M which, T* to) {
    const hn::DFromV<V> d;
    hn::StoreU(hn::Compress(values, hn::RebindMask(d, which)), d, to);
    return hn::CountTrue(d, hn::RebindMask(d, which));
  }

  static HWY_INLINE FloatMask owns(const ProjectedItem& item, hn::Vec<Ints> x, hn::Vec<Ints> y) {
    const Words u;
    const auto dither = hn::Add(hn::Mul(hn::BitCast(u, x), hn::Set(u, kDitherX)),
                                hn::Mul(hn::BitCast(u, y), hn::Set(u, kDitherY)));
    return hn::RebindMask(Floats(), hn::Lt(hn::Sub(dither, hn::Set(u, item.dither_first)),
                                           hn::Set(u, item.dither_count)));
  }

  // By axis and corner, for the triangles from `first`.
  using Uvs = std::array<std::array<std::array<float, kLanes>, 3>, 2>;

  static void gather_uvs(const MeshSurface& surface, std::size_t first, Uvs& uvs) {
    const MeshBlock& block = surface.block;
    for (std::size_t i = 0; i < kLanes; ++i) {
      const std::size_t triangle = std::min<std::size_t>(first + i, block.triangles - 1);
      const auto vertices = surface.buffer.triangles[block.first_triangle + triangle];
      for (std::size_t k = 0; k < 3; ++k) {
        uvs[0][k][i] = surface.buffer.uv[0][block.first_vertex + vertices[k]];
        uvs[1][k][i] = surface.buffer.uv[1][block.first_vertex + vertices[k]];
      }
    }
  }

  template <bool kTextured>
  HWY_INLINE void list_fragments(const ProjectedItem& item, const MeshSurface& surface,
                                 std::size_t first, const Triangles& t, FloatMask live) {
    const Floats d;
    const Ints n;
    const auto from_box = [&](const Corners& v) HWY_ATTR {
      return Corners{hn::Sub(v.x, t.left), hn::Sub(v.y, t.top), v.depth, v.color};
    };
    const Corners a = from_box(t.a);
    const Corners b = from_box(t.b);
    const Corners c = from_box(t.c);
    const auto twice_area = hn::MulSub(hn::Sub(b.x, a.x), hn::Sub(c.y, a.y),
                                       hn::Mul(hn::Sub(b.y, a.y), hn::Sub(c.x, a.x)));
    live = hn::And(live, hn::Ne(twice_area, all(0)));
    const auto sign = hn::And(twice_area, hn::SignBit(d));
    const Edge facing_a(b, c, sign);
    const Edge facing_b(c, a, sign);
    const Edge facing_c(a, b, sign);
    const auto nearness_b = view_.orthographic ? all(1) : hn::Div(a.depth, b.depth);
    const auto nearness_c = view_.orthographic ? all(1) : hn::Div(a.depth, c.depth);
    const Colors color_a = unpack(hn::BitCast(Words(), a.color));
    const Colors color_b = unpack(hn::BitCast(Words(), b.color));
    const Colors color_c = unpack(hn::BitCast(Words(), c.color));
    [[maybe_unused]] Uvs uvs;
    [[maybe_unused]] FloatVec uv_area;
    const auto uv = [&](std::size_t axis, std::size_t k)
                        HWY_ATTR { return load(uvs[axis][k].data()); };
    if constexpr (kTextured) {
      gather_uvs(surface, first, uvs);
      const auto side = [&](std::size_t axis, std::size_t k)
                            HWY_ATTR { return hn::Sub(uv(axis, k), uv(axis, 0)); };
      uv_area = hn::Abs(
          hn::Div(hn::MulSub(side(0, 1), side(1, 2), hn::Mul(side(1, 1), side(0, 2))), twice_area));
    }

    const auto last_x = hn::Sub(t.right, t.left);
    const auto last_y = hn::Sub(t.bottom, t.top);
    const auto corner =
        hn::MulAdd(hn::Sub(t.top, all(static_cast<float>(tile_.area.top))), all(Tile::kStride),
                   hn::Sub(t.left, all(static_cast<float>(tile_.area.left))));
    const bool dithered = item.dither_count != 0;
    std::size_t listed = listed_;
    for (auto x = all(0), y = all(0); !hn::AllFalse(d, live);) {
      const auto of_a = facing_a.at(x, y);
      const auto of_b = facing_b.at(x, y);
      const auto of_c = facing_c.at(x, y);
      auto covered = hn::And(hn::And(live, hn::Ge(of_a, facing_a.least)),
                             hn::And(hn::Ge(of_b, facing_b.least), hn::Ge(of_c, facing_c.least)));
      if (dithered) {
        covered = hn::And(covered, owns(item, hn::ConvertTo(n, hn::Add(t.left, x)),
                                        hn::ConvertTo(n, hn::Add(t.top, y))));
      }
      const Weights weights(of_a, hn::Mul(of_b, nearness_b), hn::Mul(of_c, nearness_c));
      const auto mix = [&](FloatVec Colors::* channel) HWY_ATTR {
        return hn::IfThenElseZero(
            covered, weights.mix(color_a.*channel, color_b.*channel, color_c.*channel));
      };
      append(pack({mix(&Colors::red), mix(&Colors::green), mix(&Colors::blue)}), covered,
             &colors_[listed]);
      append(weights.mix(a.depth, b.depth, c.depth), covered, &depths_[listed]);
      if constexpr (kTextured) {
        append(weights.mix(uv(0, 0), uv(0, 1), uv(0, 2)), covered, &us_[listed]);
        append(weights.mix(uv(1, 0), uv(1, 1), uv(1, 2)), covered, &vs_[listed]);
        append(uv_area, covered, &uv_areas_[listed]);
      }
      const auto place =
          hn::IfThenElseZero(covered, hn::MulAdd(y, all(Tile::kStride), hn::Add(corner, x)));
      listed += append(hn::ConvertInRangeTo(n, place), covered, &places_[listed]);
      const auto row_ends = hn::Ge(x, last_x);
      x = hn::IfThenZeroElse(row_ends, hn::Add(x, all(1)));
      y = hn::MaskedAddOr(y, row_ends, y, all(1));
      live = hn::And(live, hn::Le(y, last_y));
    }
    listed_ = listed;
  }

  void paint_fragments(const MeshSurface& surface) {
    const std::size_t count = std::exchange(listed_, 0);
    for (std::size_t i = 0; surface.texture != nullptr && i < count; i += kLanes) {
      auto kept = hn::FirstN(Floats(), count - i);
      const auto listed = [&](const float* from)
                              HWY_ATTR { return hn::IfThenElseZero(kept, load(from)); };
      Colors colors = unpack(hn::Load(Words(), &colors_[i]));
      apply_texture(*surface.texture, listed(&us_[i]), listed(&vs_[i]), listed(&uv_areas_[i]),
                    colors, kept);
      hn::Store(pack(colors), Words(), &colors_[i]);
      hn::Store(hn::IfThenElse(kept, load(&depths_[i]), hn::Inf(Floats())), Floats(), &depths_[i]);
    }
    std::uint64_t* HWY_RESTRICT pixels = pixel_at(0, 0);
    for (std::size_t i = 0; i < count; ++i) {
      const std::uint64_t value =
          std::uint64_t{std::bit_cast<std::uint32_t>(depths_[i])} << 32 | colors_[i] | kLitAlready;
      pixels[places_[i]] = std::min(pixels[places_[i]], value);
    }
  }

  // From the corner of the tile.
  [[nodiscard]] std::uint64_t* pixel_at(int x, int y) const {
    return tile_.opaque_pixels() + tile_.index_of(tile_.area.left + x, tile_.area.top + y);
  }

  HWY_NOINLINE void paint_large(const ProjectedItem& item, const MeshSurface& surface,
                                const LargeTriangle& triangle) const {
    constexpr int kSide = Canvas::kSide;
    constexpr int kRows = kLanes / kSide;  // of a part
    const hn::CappedTag<std::int64_t, kSide> wide;
    const auto row_of = [&](int row, int column, std::size_t part, int within) {
      const int y = row * kSide + static_cast<int>(part) * kRows + within;
      return reinterpret_cast<std::int64_t*>(pixel_at(column * kSide, y));
    };
    const auto is_hidden = [&](int row, int column, std::size_t part, FloatMask covered,
                               FloatVec depth) HWY_ATTR {
      if (surface.texture == nullptr && surface.optics == nullptr)
        return false;  // looking would cost more than painting
      alignas(64) std::array<float, 2 * kLanes> old;
      for (int y = 0; y < kRows; ++y) {
        std::memcpy(&old[std::size_t{2} * kSide * y], row_of(row, column, part, y),
                    kSide * sizeof(std::int64_t));
      }
      FloatVec looks;
      FloatVec depths;
      hn::LoadInterleaved2(Floats(), old.data(), looks, depths);
      return hn::AllFalse(Floats(), hn::AndNot(hn::Gt(depth, depths), covered));
    };
    const auto put = [&](int row, int column, std::size_t part, FloatMask covered, Colors colors,
                         FloatVec /*alpha*/, FloatVec depth) HWY_ATTR {
      if (surface.optics != nullptr) {
        colors = each(colors, [](FloatVec light) HWY_ATTR {
          return hn::Mul(shade_of_light(hn::Mul(light, all(1.0F / 255))), all(255));
        });
      }
      const Ints n;
      const Words u;
      if (item.dither_count != 0) {
        const auto lane = hn::Iota(n, part * kLanes);
        const auto x =
            hn::Add(hn::And(lane, hn::Set(n, 3)), hn::Set(n, tile_.area.left + column * kSide));
        const auto y = hn::Add(hn::ShiftRight<2>(lane), hn::Set(n, tile_.area.top + row * kSide));
        covered = hn::And(covered, owns(item, x, y));
      }
      alignas(64) std::array<std::int64_t, kLanes> values;
      hn::StoreInterleaved2(hn::Or(pack(colors), hn::Set(u, kLitAlready)),
                            hn::BitCast(u, hn::IfThenElse(covered, depth, hn::Inf(Floats()))), u,
                            reinterpret_cast<std::uint32_t*>(values.data()));
      for (int y = 0; y < kRows; ++y) {
        for (std::size_t x = 0; x < kSide; x += hn::Lanes(wide)) {
          std::int64_t* at = row_of(row, column, part, y) + x;
          const auto own = hn::Load(wide, &values[std::size_t{kSide} * y + x]);
          hn::Store(hn::Min(hn::Load(wide, at), own), wide, at);
        }
      }
    };
    fill(triangle, surface, view_, tile_.area, is_hidden, put);
  }

  const Tile tile_;
  const RasterView& view_;
  BlockCorners corners_;
  TrianglePieces pieces_;
  std::array<int, kMeshBlockSize + kLanes> large_;
  std::size_t listed_ = 0;
  alignas(64) std::array<int, kRoom> places_;  // from the tile's first pixel
  alignas(64) std::array<std::uint32_t, kRoom> colors_;
  alignas(64) std::array<float, kRoom> depths_;
  alignas(64) std::array<float, kRoom> us_;
  alignas(64) std::array<float, kRoom> vs_;
  alignas(64) std::array<float, kRoom> uv_areas_;
};

}  // namespace lodestream::render::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
