// Finds the colours of the pixels of triangles. Compiled once for each instruction set.
#if defined(LODESTREAM_RENDER_MESH_FILL_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LODESTREAM_RENDER_MESH_FILL_INL
#undef LODESTREAM_RENDER_MESH_FILL_INL
#else
#define LODESTREAM_RENDER_MESH_FILL_INL
#endif

#include "render/cpu/mesh/corners-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lodestream::render::HWY_NAMESPACE {

/// The two texels around a coordinate, and the weight of the second.
struct TexelPair {
  hn::Vec<Ints> first;
  hn::Vec<Ints> second;
  FloatVec weight;
};

HWY_INLINE TexelPair texels_around(FloatVec at, hn::Vec<Ints> size, Wrap wrap, bool nearest) {
  const Ints n;
  if (wrap == Wrap::repeat) at = hn::Sub(at, hn::Floor(at));
  if (wrap == Wrap::mirror)
    at = hn::Abs(hn::NegMulAdd(all(2), hn::Round(hn::Mul(at, all(0.5F))), at));
  at = hn::IfThenElseZero(hn::Gt(at, all(0)), hn::Min(at, all(1)));
  auto place = hn::MulAdd(at, hn::ConvertTo(Floats(), size), all(-0.5F));
  if (nearest)
    place = hn::Min(hn::Floor(hn::Add(place, all(0.5F))),
                    hn::Sub(hn::ConvertTo(Floats(), size), all(1)));
  const auto first = hn::ConvertInRangeTo(n, hn::Floor(place));
  const auto second = hn::Add(first, hn::Set(n, 1));
  const auto last = hn::Sub(size, hn::Set(n, 1));
  const bool round = wrap == Wrap::repeat;
  return {hn::IfNegativeThenElse(first, round ? last : hn::Zero(n), first),
          hn::IfThenElse(hn::Gt(second, last), round ? hn::Zero(n) : last, second),
          hn::Sub(place, hn::Floor(place))};
}

/// Multiplies `colors` by a texture, filtered between texels and between levels, and narrows `kept`
/// to where it has a surface. `uv_area` is that of a pixel. Returns its alpha, of 255.
HWY_NOINLINE inline FloatVec apply_texture(const Texture& texture, FloatVec u, FloatVec v,
                                           FloatVec uv_area, Colors& colors, FloatMask& kept) {
  const Ints n;
  const auto texels = hn::Mul(uv_area, all(static_cast<float>(texture.size.texels())));
  const auto power =
      to_power(hn::IfThenElse(hn::Gt(texels, all(1)), hn::Min(texels, all(1e30F)), all(1)));
  const auto level = hn::IfThenElseZero(
      kept, hn::Clamp(hn::Mul(hn::Sub(power, all(kPowerOfOne)), all(0.5F / kPowerPerOctave)),
                      all(0), all(static_cast<float>(texture.levels - 1))));
  const auto of_coarser = hn::Sub(level, hn::Floor(level));
  Colors sum{all(0), all(0), all(0)};
  auto alpha = all(0);
  for (const bool coarser : {false, true}) {
    if (coarser && hn::AllTrue(Floats(), hn::Eq(of_coarser, all(0)))) break;
    const auto index = hn::ConvertInRangeTo(n, coarser ? hn::Ceil(level) : level);
    const auto share = coarser ? of_coarser : hn::Sub(all(1), of_coarser);
    const auto side = [&](std::uint32_t whole) HWY_ATTR {
      return hn::Max(hn::Shr(hn::Set(n, static_cast<int>(whole)), index), hn::Set(n, 1));
    };
    const auto width = side(texture.size.width);
    const TexelPair x = texels_around(u, width, texture.sampler.wrap[0], texture.nearest);
    const TexelPair y =
        texels_around(v, side(texture.size.height), texture.sampler.wrap[1], texture.nearest);
    const auto start = hn::GatherIndex(n, texture.starts.data(), index);
    const auto add = [&](hn::Vec<Ints> at, FloatVec weight) HWY_ATTR {
      const auto texel = hn::GatherIndex(Words(), texture.texels, at);
      Colors own = unpack(texel);
      if (HWY_UNLIKELY(texture.srgb)) {
        own = each(own, [](FloatVec byte) HWY_ATTR {
          const auto curved =
              raised(hn::MulAdd(byte, all(1 / (255 * 1.055F)), all(0.055F / 1.055F)), 2.4F);
          return hn::IfThenElse(hn::Lt(byte, all(11)), hn::Mul(byte, all(1 / 12.92F)),
                                hn::Mul(curved, all(255)));
        });
      }
      sum = {hn::MulAdd(own.red, weight, sum.red), hn::MulAdd(own.green, weight, sum.green),
             hn::MulAdd(own.blue, weight, sum.blue)};
      alpha = hn::MulAdd(unpack(hn::ShiftRight<24>(texel)).red, weight, alpha);
    };
    const auto add_row = [&](hn::Vec<Ints> row, FloatVec weight) HWY_ATTR {
      const auto first = hn::MulAdd(row, width, start);
      add(hn::Add(first, x.first), hn::NegMulAdd(weight, x.weight, weight));
      add(hn::Add(first, x.second), hn::Mul(weight, x.weight));
    };
    const auto of_second =
        hn::IfThenZeroElse(hn::RebindMask(Floats(), hn::Eq(y.first, y.second)), y.weight);
    add_row(y.first, hn::NegMulAdd(share, of_second, share));
    if (!hn::AllTrue(Floats(), hn::Eq(of_second, all(0))))
      add_row(y.second, hn::Mul(share, of_second));
  }
  colors = times({hn::Mul(colors.red, sum.red), hn::Mul(colors.green, sum.green),
                  hn::Mul(colors.blue, sum.blue)},
                 all(1.0F / 255));
  kept = hn::And(kept, hn::Ge(alpha, all(static_cast<float>(texture.sampler.cutoff) - 0.5F)));
  return alpha;
}

/// Lights `colors` as `Optics` say, from above the left shoulder, for a normal of any length that
/// goes right, down and forward. Light counts to 255.
HWY_NOINLINE inline void apply_optics(const MeshSurface& surface, FloatVec x, FloatVec y,
                                      FloatVec z, bool from_behind, Colors& colors) {
  const Optics& optics = *surface.optics;
  colors = times(colors, all(surface.buffer.color_scale));
  if (surface.buffer.format.lighting == Lighting::none) return;
  const auto length = hn::Sqrt(hn::MulAdd(x, x, hn::MulAdd(y, y, hn::MulAdd(z, z, all(1e-30F)))));
  // A facet is lit on the side that faces the plane of the eye.
  const auto side = surface.buffer.format.lighting == Lighting::flat
                        ? hn::CopySign(all(1), hn::Neg(z))
                        : all(from_behind ? -1 : 1);
  const auto to_unit = hn::Div(side, length);
  const auto half =
      hn::MulAdd(hn::Mul(apply(Floats(), kToLight, x, y, z), to_unit), all(0.5F), all(0.5F));
  const auto diffuse =
      hn::MulAdd(raised(half, optics.shade_exponent), all(1 - optics.ambient), all(optics.ambient));
  const auto gloss =
      hn::Mul(raised(hn::Mul(apply(Floats(), kHalfway, x, y, z), to_unit), optics.shininess),
              all(255 * optics.specular));
  colors = each(colors, [&](FloatVec own) HWY_ATTR { return hn::MulAdd(own, diffuse, gloss); });
}

/// The weights of the three corners at a pixel, which sum to 1.
struct Weights {
  /// From numbers in proportion to them.
  HWY_INLINE Weights(FloatVec of_a, FloatVec of_b, FloatVec of_c) {
    const auto share = hn::Div(all(1), hn::Max(hn::Add(of_a, hn::Add(of_b, of_c)), all(1e-30F)));
    b = hn::Mul(of_b, share);
    c = hn::Mul(of_c, share);
  }

  [[nodiscard]] HWY_INLINE FloatVec mix(FloatVec at_a, FloatVec at_b, FloatVec at_c) const {
    return hn::MulAdd(b, hn::Sub(at_b, at_a), hn::MulAdd(c, hn::Sub(at_c, at_a), at_a));
  }

  FloatVec b;
  FloatVec c;
};

/// Calls `put(row, column, part, covered, colors, alpha, depth)` for each part of a cell of `area`
/// that `triangle` covers any of, unless `is_hidden(row, column, part, covered, depth)`.
template <class IsHidden, class Put>
HWY_INLINE void fill(const LargeTriangle& triangle, const MeshSurface& surface,
                     const RasterView& view, const Rect& area, const IsHidden& is_hidden,
                     const Put& put) {
  constexpr int kSide = Canvas::kSide;
  const Ints n;
  const auto& [pixels, edges, depths, values, uv_area, clockwise] = triangle;
  if (surface.optics != nullptr && !surface.optics->double_sided && clockwise != surface.mirrored)
    return;
  // In perspective, a corner counts the less the farther it is.
  std::array<float, 3> nearness{1, 1, 1};
  for (std::size_t i = 1; i < 3 && !view.orthographic; ++i) nearness[i] = depths[0] / depths[i];
  const int first_column = (pixels.left - area.left) / kSide;
  const int last_column = (pixels.right - 1 - area.left) / kSide;
  for (int row = (pixels.top - area.top) / kSide; row * kSide + area.top < pixels.bottom; ++row) {
    std::array<std::int64_t, 3> at_row;
    int from = first_column;
    int to = last_column;
    for (std::size_t i = 0; i < 3; ++i) {
      const auto& [across, down, start, rest] = edges[i];
      at_row[i] = start + across * area.left + down * (area.top + row * kSide);
      if (last_column - first_column < 3 || across == 0) continue;
      // The column in which the edge's value at its best pixel passes 0.
      const std::int64_t best =
          at_row[i] + (kSide - 1) * (std::max(across, 0L) + std::max(down, 0L));
      const auto column = static_cast<int>(std::clamp(-best / (kSide * across), -1L, 64L));
      if (across > 0) from = std::max(from, column);
      if (across < 0) to = std::min(to, column);
    }
    for (int column = from; column <= to; ++column) {
      for (std::size_t part = 0; part < kParts; ++part) {
        const auto lane = hn::Iota(n, part * kLanes);
        auto outside = hn::Zero(n);
        const auto weight = [&](std::size_t i) HWY_ATTR {
          constexpr std::int64_t kFar = 1 << 30;  // more than a cell can add
          const auto& [across, down, start, rest] = edges[i];
          const std::int64_t at_cell = at_row[i] + across * kSide * column;
          const auto within =
              hn::MulAdd(hn::And(lane, hn::Set(n, 3)), hn::Set(n, static_cast<int>(across)),
                         hn::Mul(hn::ShiftRight<2>(lane), hn::Set(n, static_cast<int>(down))));
          outside = hn::Or(
              outside,
              hn::Add(within, hn::Set(n, static_cast<int>(std::clamp(at_cell, -kFar, kFar)))));
          const auto value =
              hn::Add(hn::Add(hn::ConvertTo(Floats(), within), all(static_cast<float>(at_cell))),
                      all(rest));
          return hn::Mul(hn::Max(value, all(0)), all(nearness[i]));
        };
        const Weights weights(weight(0), weight(1), weight(2));
        auto covered = hn::RebindMask(Floats(), hn::Not(hn::IsNegative(outside)));
        if (hn::AllFalse(Floats(), covered)) continue;
        const auto depth = hn::Max(weights.mix(all(depths[0]), all(depths[1]), all(depths[2])),
                                   all(view.near_plane));
        if (is_hidden(row, column, part, covered, depth)) continue;
        const auto value = [&](std::size_t i) HWY_ATTR {
          return weights.mix(all(values[0][i]), all(values[1][i]), all(values[2][i]));
        };
        for (std::size_t axis = 0; surface.cut && axis < 3; ++axis) {
          const auto at = value(LargeTriangle::kPosition + axis);
          covered =
              hn::And(covered, in_slab({surface.shown.min[axis], surface.shown.max[axis]}, at));
        }
        Colors colors{value(0), value(1), value(2)};
        auto of_texture = all(255);
        if (surface.texture != nullptr) {
          // A pixel covers surface as the cube of its depth.
          const auto farther = view.orthographic ? all(1) : hn::Div(depth, all(depths[0]));
          const auto own = hn::Mul(hn::Mul(farther, farther),
                                   hn::Mul(farther, all(uv_area * nearness[1] * nearness[2])));
          of_texture = apply_texture(*surface.texture, value(LargeTriangle::kUv),
                                     value(LargeTriangle::kUv + 1), own, colors, covered);
        }
        auto alpha = all(1);
        if (surface.optics != nullptr) {
          constexpr std::size_t kNormal = LargeTriangle::kNormal;
          apply_optics(surface, value(kNormal), value(kNormal + 1), value(kNormal + 2), clockwise,
                       colors);
          alpha =
              hn::Mul(hn::Mul(value(LargeTriangle::kAlpha), of_texture), all(1.0F / (255 * 255)));
          if (surface.opaque)
            covered = hn::And(covered, hn::Ge(alpha, all(surface.optics->alpha_cutoff - 1e-3F)));
        }
        put(row, column, part, covered, colors, alpha, depth);
      }
    }
  }
}

}  // namespace lodestream::render::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
