// Projects and lights the triangles of a block. Compiled once for each instruction set.
#if defined(LODESTREAM_RENDER_MESH_CORNERS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LODESTREAM_RENDER_MESH_CORNERS_INL
#undef LODESTREAM_RENDER_MESH_CORNERS_INL
#else
#define LODESTREAM_RENDER_MESH_CORNERS_INL
#endif

#include "render/cpu/brush-inl.hpp"
#include "render/cpu/mesh/large_triangle.hpp"

HWY_BEFORE_NAMESPACE();
namespace lodestream::render::HWY_NAMESPACE {

using FloatMask = hn::Mask<Floats>;

HWY_INLINE Colors unpack(hn::Vec<Words> colors) {
  const auto channel = [](hn::Vec<Words> bytes) HWY_ATTR {
    return hn::ConvertTo(Floats(), hn::BitCast(Ints(), hn::And(bytes, hn::Set(Words(), 0xFF))));
  };
  return {channel(colors), channel(hn::ShiftRight<8>(colors)), channel(hn::ShiftRight<16>(colors))};
}

/// @pre Each channel rounds to a byte.
HWY_INLINE hn::Vec<Words> pack(const Colors& colors) {
  const auto byte = [](FloatVec channel) HWY_ATTR {
    return hn::BitCast(Words(), hn::ConvertInRangeTo(Ints(), hn::Add(channel, all(0.5F))));
  };
  return hn::Or3(byte(colors.red), hn::ShiftLeft<8>(byte(colors.green)),
                 hn::ShiftLeft<16>(byte(colors.blue)));
}

/// A `Corner` in each lane.
struct Corners {
  FloatVec x;
  FloatVec y;
  FloatVec depth;
  FloatVec color;  ///< its bits

  HWY_INLINE static Corners from(const Corner* corners) {
    Corners lanes;
    hn::LoadInterleaved4(Floats(), &corners->x, lanes.x, lanes.y, lanes.depth, lanes.color);
    return lanes;
  }
  HWY_INLINE void store(Corner* corners) const {
    hn::StoreInterleaved4(x, y, depth, color, Floats(), &corners->x);
  }
  [[nodiscard]] HWY_INLINE FloatMask unprojected() const { return hn::IsNegative(color); }
};

/// A triangle in each lane, and the pixel centres of an area that its box holds, ends included.
struct Triangles {
  Corners a;
  Corners b;
  Corners c;
  FloatVec left;
  FloatVec right;
  FloatVec top;
  FloatVec bottom;
  FloatVec size;      ///< the longer side of its whole box
  FloatMask clipped;  ///< its box then means nothing
  FloatMask seen;     ///< it may draw on the area
};

/// The corners of one block at a time.
class BlockCorners {
 public:
  explicit BlockCorners(const RasterView& view) : view_(view) {}

  void project(const ProjectedItem& item, const MeshBlock& block) {
    const auto& buffer = item.as<MeshBuffer>();
    if (&item != item_) turn_ = turn_of_normals(buffer, *view_.camera);
    item_ = &item;
    count_ = block.triangles;
    project_vertices(buffer, block);
    const auto* triangles = buffer.triangles + block.first_triangle;
    for (std::size_t i = 0, count = count_; i < count; ++i) {
      const auto [a, b, c] = triangles[i];
      corners_[0][i] = vertices_[a];
      corners_[1][i] = vertices_[b];
      corners_[2][i] = vertices_[c];
    }
    // Lanes past the last triangle are worked on too, and must hold numbers.
    for (auto& corners : corners_)
      std::fill(&corners[count_], &corners[count_] + kLanes, Corner{0, 0, 1, 0});
    if (buffer.format.lighting == Lighting::flat && !item.look->optics) light_faces(buffer, block);
  }

  [[nodiscard]] std::array<Corner, 3> triangle(std::size_t i) const {
    return {corners_[0][i], corners_[1][i], corners_[2][i]};
  }

  [[nodiscard]] HWY_INLINE Triangles triangles(std::size_t first, const Rect& area) const {
    Triangles t;
    const auto& a = t.a = Corners::from(&corners_[0][first]);
    const auto& b = t.b = Corners::from(&corners_[1][first]);
    const auto& c = t.c = Corners::from(&corners_[2][first]);
    const auto left = hn::Min(a.x, hn::Min(b.x, c.x));
    const auto right = hn::Max(a.x, hn::Max(b.x, c.x));
    const auto top = hn::Min(a.y, hn::Min(b.y, c.y));
    const auto bottom = hn::Max(a.y, hn::Max(b.y, c.y));
    t.left = hn::Max(hn::Ceil(left), all(static_cast<float>(area.left)));
    t.right = hn::Min(hn::Floor(right), all(static_cast<float>(area.right - 1)));
    t.top = hn::Max(hn::Ceil(top), all(static_cast<float>(area.top)));
    t.bottom = hn::Min(hn::Floor(bottom), all(static_cast<float>(area.bottom - 1)));
    t.size = hn::Max(hn::Sub(right, left), hn::Sub(bottom, top));
    t.clipped = hn::IsNegative(hn::Or3(a.color, b.color, c.color));
    t.seen = hn::And(hn::Le(t.left, t.right), hn::Le(t.top, t.bottom));
    if (HWY_UNLIKELY(!hn::AllFalse(Floats(), t.clipped))) {
      t.seen = hn::Or(hn::AndNot(t.clipped, t.seen), hn::AndNot(beside(t, area), t.clipped));
    }
    t.seen = hn::And(t.seen, hn::FirstN(Floats(), count_ - first));
    return t;
  }

 private:
  using Row = std::array<float, 3>;

  // As `ProjectedItem::rows` give them.
  [[nodiscard]] HWY_INLINE Corners before_division(const Corners& v) const {
    const auto scale = view_.orthographic ? all(1) : v.depth;
    const auto undo = [&](FloatVec at) HWY_ATTR {
      return hn::IfThenElse(v.unprojected(), at, hn::Mul(hn::Add(at, all(0.5F)), scale));
    };
    return {undo(v.x), undo(v.y), v.depth, v.color};
  }

  // Whether all corners are beyond one plane of those around what `area` shows.
  [[nodiscard]] HWY_INLINE FloatMask beside(const Triangles& t, const Rect& area) const {
    auto sides = hn::Set(Ints(), -1);
    for (const Corners* corner : {&t.a, &t.b, &t.c}) {
      const Corners v = before_division(*corner);
      const auto edge = [&](int pixel) HWY_ATTR {
        return hn::Mul(all(static_cast<float>(pixel)), view_.orthographic ? all(1) : v.depth);
      };
      auto own = hn::Zero(Ints());
      const auto mark = [&](FloatMask beyond) HWY_ATTR {
        own =
            hn::Sub(hn::ShiftLeft<1>(own), hn::VecFromMask(Ints(), hn::RebindMask(Ints(), beyond)));
      };
      mark(hn::Lt(v.depth, all(view_.near_plane)));
      mark(hn::Lt(v.x, edge(area.left - 1)));
      mark(hn::Gt(v.x, edge(area.right + 1)));
      mark(hn::Lt(v.y, edge(area.top - 1)));
      mark(hn::Gt(v.y, edge(area.bottom + 1)));
      sides = hn::And(sides, own);
    }
    return hn::RebindMask(Floats(), hn::Ne(sides, hn::Zero(Ints())));
  }

  // A soft light from above the left shoulder, on whichever side of the surface is seen. The side
  // changes over an angle of about 1 / `suddenness`, since the normals of a smooth surface turn
  // away from the eye a little before its outline. `at` is before division.
  [[nodiscard]] HWY_INLINE FloatVec light(const MeshBuffer& buffer, std::size_t first,
                                          const Corners& at, float suddenness) const {
    const auto dot = [](const Row& row, FloatVec x, FloatVec y, FloatVec z) HWY_ATTR {
      return hn::MulAdd(all(row[0]), x, hn::MulAdd(all(row[1]), y, hn::Mul(all(row[2]), z)));
    };
    const auto per_length = [](FloatVec x, FloatVec y, FloatVec z) HWY_ATTR {
      return hn::ApproximateReciprocalSqrt(
          hn::MulAdd(x, x, hn::MulAdd(y, y, hn::MulAdd(z, z, all(1e-30F)))));
    };
    const auto own_x = load(buffer.normal[0] + first);
    const auto own_y = load(buffer.normal[1] + first);
    const auto own_z = load(buffer.normal[2] + first);
    const auto x = dot(turn_[0], own_x, own_y, own_z);
    const auto y = dot(turn_[1], own_x, own_y, own_z);
    const auto z = dot(turn_[2], own_x, own_y, own_z);
    const auto to_unit = per_length(x, y, z);
    auto away = z;
    if (!view_.orthographic) {
      const auto aside = [&](FloatVec pixels, int size) HWY_ATTR {
        return hn::Mul(hn::NegMulAdd(all(0.5F * static_cast<float>(size)), at.depth, pixels),
                       all(1 / view_.focal_length));
      };
      const auto ray_x = aside(at.x, view_.width);
      const auto ray_y = aside(at.y, view_.height);
      away = hn::Mul(hn::MulAdd(x, ray_x, hn::MulAdd(y, ray_y, hn::Mul(z, at.depth))),
                     per_length(ray_x, ray_y, at.depth));
    }
    const auto side = hn::Clamp(hn::Mul(hn::Mul(away, to_unit), all(-suddenness)), all(-1), all(1));
    const auto facing = hn::Mul(hn::Mul(dot(kTowardsLight, x, y, z), to_unit), side);
    const auto half = hn::MulAdd(facing, all(0.5F), all(0.5F));
    const auto lit = hn::MulAdd(hn::Mul(half, half), all(kDiffuse), all(kAmbient));
    return hn::IfThenElse(hn::Lt(lit, all(1)), lit, all(1));
  }

  void project_vertices(const MeshBuffer& buffer, const MeshBlock& block) {
    const glm::vec3 anchor = item_->eye.value_or(glm::vec3(0));
    const auto rows = item_->rows;
    const MeshFormat format = buffer.format;
    for (std::size_t i = 0; i < block.vertices; i += kLanes) {
      const std::size_t first = block.first_vertex + i;
      const auto live = hn::FirstN(Floats(), block.vertices - i);
      const auto coordinate = [&](int axis) HWY_ATTR {
        auto from_eye = hn::Sub(hn::IfThenElseZero(live, load(buffer.position[axis] + first)),
                                all(anchor[axis]));
        if (format.remainders) from_eye = hn::Add(from_eye, load(buffer.remainder[axis] + first));
        return from_eye;
      };
      const auto own_x = coordinate(0);
      const auto own_y = coordinate(1);
      const auto own_z = coordinate(2);
      Corners v{apply(Floats(), rows[0], own_x, own_y, own_z),
                apply(Floats(), rows[1], own_x, own_y, own_z),
                apply(Floats(), rows[2], own_x, own_y, own_z), all(0)};
      const auto channel = [&](std::size_t k) HWY_ATTR {
        return format.colors ? load(buffer.color[k] + first) : all(buffer.plain_color[k]);
      };
      Colors colors = tinted({channel(0), channel(1), channel(2)}, item_->tint, 1);
      if (format.lighting == Lighting::smooth && !item_->look->optics) {
        colors = times(colors, light(buffer, first, v, kSuddennessOfSmooth));
      }
      const auto nearness = nearness_of(Floats(), view_, v.depth);
      const auto on_grid = [&](FloatVec at) HWY_ATTR {
        const auto steps =
            hn::MulAdd(hn::Mul(at, nearness), all(kSubpixels), all(-0.5F * kSubpixels));
        return hn::Mul(hn::Round(steps), all(1.0F / kSubpixels));
      };
      const auto x = on_grid(v.x);
      const auto y = on_grid(v.y);
      const auto reach = all(kFarthestPixel - 1);
      const auto usable = hn::And(hn::Ge(v.depth, all(view_.near_plane)),
                                  hn::And(hn::Lt(hn::Abs(x), reach), hn::Lt(hn::Abs(y), reach)));
      v.x = hn::IfThenElse(usable, x, v.x);
      v.y = hn::IfThenElse(usable, y, v.y);
      v.color = hn::Or(hn::BitCast(Floats(), pack(colors)),
                       hn::IfThenZeroElse(usable, hn::SignBit(Floats())));
      v.store(&vertices_[i]);
    }
  }

  void light_faces(const MeshBuffer& buffer, const MeshBlock& block) {
    for (std::size_t i = 0; i < count_; i += kLanes) {
      const auto lit = light(buffer, block.first_triangle + i,
                             before_division(Corners::from(&corners_[0][i])), kSuddennessOfFlat);
      for (auto& corners : corners_) {
        Corners v = Corners::from(&corners[i]);
        const auto color = pack(times(unpack(hn::BitCast(Words(), v.color)), lit));
        v.color = hn::CopySignToAbs(hn::BitCast(Floats(), color), v.color);
        v.store(&corners[i]);
      }
    }
  }

  const RasterView& view_;
  const ProjectedItem* item_ = nullptr;
  NormalTurn turn_{};
  std::size_t count_ = 0;
  alignas(64) std::array<Corner, kMeshBlockSize> vertices_;
  alignas(64) std::array<std::array<Corner, kMeshBlockSize + kLanes>, 3> corners_;
};

}  // namespace lodestream::render::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
