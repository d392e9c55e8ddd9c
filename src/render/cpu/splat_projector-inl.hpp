// Splats to sprites. Compiled once for each instruction set.
#if defined(LODESTREAM_RENDER_SPLAT_PROJECTOR_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LODESTREAM_RENDER_SPLAT_PROJECTOR_INL
#undef LODESTREAM_RENDER_SPLAT_PROJECTOR_INL
#else
#define LODESTREAM_RENDER_SPLAT_PROJECTOR_INL
#endif

#include <hwy/highway.h>

#include <cmath>
#include <cstring>

#include "render/cpu/brush-inl.hpp"
#include "render/cpu/splat_sprite.hpp"

HWY_BEFORE_NAMESPACE();
namespace lodestream::render::HWY_NAMESPACE {

struct Triple {
  FloatVec x;
  FloatVec y;
  FloatVec z;
};

HWY_INLINE FloatVec dot(const Triple& a, const Triple& b) {
  return hn::MulAdd(a.x, b.x, hn::MulAdd(a.y, b.y, hn::Mul(a.z, b.z)));
}

HWY_INLINE Triple cross(const Triple& a, const Triple& b) {
  return {hn::MulSub(a.y, b.z, hn::Mul(a.z, b.y)), hn::MulSub(a.z, b.x, hn::Mul(a.x, b.z)),
          hn::MulSub(a.x, b.y, hn::Mul(a.y, b.x))};
}

/// A covariance in square pixels.
struct Footprint {
  FloatVec xx;
  FloatVec xy;
  FloatVec yy;
  FloatVec determinant;

  /// That of `times` this covariance, plus `widening` on each axis.
  [[nodiscard]] HWY_INLINE FloatVec determinant_of(FloatVec times, FloatVec widening) const {
    const auto rest = hn::MulAdd(times, hn::Add(xx, yy), widening);
    return hn::MulAdd(hn::Mul(times, times), determinant, hn::Mul(widening, rest));
  }
};

/// Projects one block for one tile.
template <bool kFactored>
class SplatProjector {
 public:
  SplatProjector(const ProjectedItem& item, const TileEntry& entry, const RasterView& view,
                 const Rect& area)
      : item_(item),
        entry_(entry),
        view_(view),
        area_(area),
        splats_(item.as<SplatBuffer>()),
        block_(splats_.blocks()[entry.block]),
        first_(entry.block * kBlockSplats),
        truncation_(reach_of(*item.look)),
        floor_(kFactored ? std::exp(-0.5F * truncation_ * truncation_) : 0) {}

  void project(SpritePile& pile) const {
    const std::size_t live = std::min(kBlockSplats, splats_.count - first_);
    for (std::size_t i = 0; i < live; i += kLanes) project(i, hn::FirstN(Floats(), live - i), pile);
  }

 private:
  HWY_INLINE void project(std::size_t i, hn::Mask<Floats> seen, SpritePile& pile) const {
    const Floats d;
    const Triple place{load(&block_.position[0][i]), load(&block_.position[1][i]),
                       load(&block_.position[2][i])};
    const auto depth = apply(d, item_.rows[2], place.x, place.y, place.z);
    const auto nearness = nearness_of(d, view_, depth);
    const auto picture_x = hn::Mul(apply(d, item_.rows[0], place.x, place.y, place.z), nearness);
    const auto picture_y = hn::Mul(apply(d, item_.rows[1], place.x, place.y, place.z), nearness);
    const auto x = hn::Sub(picture_x, all(float(area_.left)));
    const auto y = hn::Sub(picture_y, all(float(area_.top)));
    seen = hn::And(seen, hn::Ge(depth, all(view_.near_plane)));
    seen = hn::And(seen, may_reach(i, x, y, nearness));
    if (hn::AllFalse(d, seen)) return;

    const Triple right = pixels_per_unit(item_.rows[0], picture_x, view_.width, nearness);
    const Triple down = pixels_per_unit(item_.rows[1], picture_y, view_.height, nearness);
    const Footprint bare = footprint(i, right, down);
    const auto widening =
        all(item_.pixel_area * (splats_.format.antialiased ? kAntialiasing : kWidening));
    const auto determinant = bare.determinant_of(all(1), widening);
    const auto xx = hn::Add(bare.xx, widening);
    const auto yy = hn::Add(bare.yy, widening);
    const auto peak =
        hn::Min(kFactored ? peak_with_optics(i, picture_x, picture_y, depth, determinant)
                          : peak_of(i, bare, determinant, cross(right, down)),
                all(kMostLight));
    // Summed light may be exposed to any degree, so its cut is relative.
    const auto least = kFactored                            ? all(1e-12F)
                       : item_.look->sums()                 ? all(1e-30F)
                       : item_.look->blend == Blend::opaque ? all(kLeastOpaqueAlpha)
                                                            : all(kLeastAlpha);
    seen = hn::And(seen, hn::Ge(peak, least));
    const auto peak_power = to_power(peak);
    constexpr auto kFullFall = static_cast<float>(0.5 * kSplatReach * kSplatReach * kPowerPerE);
    const auto fall = kFactored ? all(0.5F * kPowerPerE * truncation_ * truncation_)
                                : hn::Min(hn::Sub(peak_power, to_power(least)), all(kFullFall));
    const auto reach = hn::Mul(hn::Max(fall, all(0)), all(2 / kPowerPerE));
    const auto across = hn::Sqrt(hn::Mul(reach, xx));
    const auto along = hn::Sqrt(hn::Mul(reach, yy));
    const auto boxes = boxes_of(hn::Sub(x, across), hn::Add(x, across), hn::Sub(y, along),
                                hn::Add(y, along), area_, seen);
    seen = hn::And(seen, hn::IsFinite(determinant));
    if (hn::AllFalse(d, seen)) return;

    const auto per_yy = hn::Div(all(1), yy);
    const auto per_x = hn::Sqrt(hn::Div(hn::Mul(yy, all(0.5F * kPowerPerE)), determinant));
    const auto per_y = hn::Sqrt(hn::Mul(per_yy, all(0.5F * kPowerPerE)));
    const Colors colors = tinted(colors_of(i, place), item_.tint, 1.0F / 255);
    alignas(64) std::array<std::array<float, 4 * kLanes>, 3> quarters;
    hn::StoreInterleaved4(x, y, hn::Mul(bare.xy, per_yy), per_x, d, quarters[0].data());
    hn::StoreInterleaved4(per_y, peak_power, hn::Sub(peak_power, fall), depth, d,
                          quarters[1].data());
    hn::StoreInterleaved4(colors.red, colors.green, colors.blue, hn::BitCast(d, boxes), d,
                          quarters[2].data());
    SpritePile own = pile;  // which the stores below cannot be taken to change
    for (std::uint64_t lanes = hn::BitsFromMask(d, seen); lanes != 0; lanes &= lanes - 1) {
      const std::size_t at = 4 * static_cast<std::size_t>(std::countr_zero(lanes));
      auto& sprite = own.add<SplatSprite>(ElementKind::splats, quarters[1][at + 3]);
      for (std::size_t quarter = 0; quarter < quarters.size(); ++quarter) {
        std::memcpy(reinterpret_cast<std::byte*>(&sprite) + 16 * quarter, &quarters[quarter][at],
                    16);
      }
      sprite.item = entry_.item;
    }
    pile.count = own.count;
  }

  static HWY_INLINE FloatVec deviation_of(FloatVec code) {
    constexpr auto kPerCode = static_cast<float>(kPowerPerE / SplatRecord::kStepsPerLogScale);
    constexpr auto kLeast =
        static_cast<float>(kPowerOfOne + SplatRecord::kLeastLogScale * kPowerPerE);
    return from_power(hn::MulAdd(code, all(kPerCode), all(kLeast)));
  }

  // A quick test, by the longest deviation, and the slabs.
  [[nodiscard]] HWY_INLINE hn::Mask<Floats> may_reach(std::size_t i, FloatVec x, FloatVec y,
                                                      FloatVec nearness) const {
    const auto& codes = block_.log_scale;
    const auto longest =
        kFactored ? norm_of_factor(i)
                  : deviation_of(hn::Max(load(&codes[0][i]),
                                         hn::Max(load(&codes[1][i]), load(&codes[2][i]))));
    const auto per_deviation = all(0.5F * truncation_ * item_.size.per_radius);
    const auto reach =
        hn::MulAdd(hn::Mul(longest, per_deviation), nearness, all(0.5F * item_.size.extra));
    const auto within = [&](FloatVec at, int size) HWY_ATTR {
      const auto half = all(0.5F * static_cast<float>(size));
      return hn::Lt(hn::Abs(hn::Sub(at, half)), hn::Add(half, reach));
    };
    auto seen = hn::And(within(x, area_.right - area_.left), within(y, area_.bottom - area_.top));
    for (std::size_t axis = 0; axis < splats_.format.hidden.size(); ++axis) {
      const Slab& slab = view_.slabs[splats_.format.hidden[axis].slab];
      seen = hn::And(seen, in_slab(slab, load(splats_.hidden(axis) + first_ + i)));
    }
    return seen;
  }

  // How a coordinate of the picture, of which `row` gives `at`, changes with the buffer's.
  [[nodiscard]] HWY_INLINE Triple pixels_per_unit(const std::array<float, 4>& row, FloatVec at,
                                                  int size, FloatVec nearness) const {
    const float half = 0.5F * static_cast<float>(size);
    at = view_.orthographic
             ? all(0)
             : hn::Clamp(at, all(half - kGuardBand * half), all(half + kGuardBand * half));
    const auto along = [&](std::size_t axis) HWY_ATTR {
      return hn::Mul(hn::NegMulAdd(at, all(item_.rows[2][axis]), all(row[axis])), nearness);
    };
    return {along(0), along(1), along(2)};
  }

  [[nodiscard]] HWY_INLINE FloatVec norm_of_factor(std::size_t i) const {
    const auto upper = hn::LoadU(hn::Rebind<std::uint16_t, Floats>(), &block_.log_scale[2][i]);
    return hn::BitCast(Floats(), hn::ShiftLeft<16>(hn::PromoteTo(Words(), upper)));
  }

  // L^T v, whose length is the deviation along `v` times that of `v`.
  [[nodiscard]] HWY_INLINE Triple through_factor(std::size_t i, const Triple& v) const {
    const auto entry = [&](std::size_t index) HWY_ATTR {
      return load(index < 4
                      ? &block_.rotation[index][i]
                      : reinterpret_cast<const std::int16_t*>(&block_.log_scale[index - 4][i]));
    };
    const auto step = hn::Mul(norm_of_factor(i), all(1 / kStepsPerFactor));
    return {hn::Mul(dot(v, {entry(0), entry(1), entry(3)}), step),
            hn::Mul(hn::MulAdd(v.y, entry(2), hn::Mul(v.z, entry(4))), step),
            hn::Mul(hn::Mul(v.z, entry(5)), step)};
  }

  // A splat fades out as it nears the eye, or grows from a sixth to a third of the picture.
  [[nodiscard]] HWY_INLINE FloatVec peak_with_optics(std::size_t i, FloatVec x, FloatVec y,
                                                     FloatVec depth, FloatVec determinant) const {
    const float half_width = 0.5F * static_cast<float>(view_.width);
    const float half_height = 0.5F * static_cast<float>(view_.height);
    const auto nearness = nearness_of(Floats(), view_, depth);
    const auto scale = hn::Mul(nearness, all(view_.focal_length));
    const auto variance = [&](const Triple& direction) HWY_ATTR {
      const Triple spread = through_factor(i, direction);
      return dot(spread, spread);
    };
    const auto& ahead = item_.rows[2];
    const auto widest = hn::Max(
        hn::Max(variance(pixels_per_unit(item_.rows[0], all(half_width), view_.width, nearness)),
                variance(pixels_per_unit(item_.rows[1], all(half_height), view_.height, nearness))),
        variance({hn::Mul(all(ahead[0]), scale), hn::Mul(all(ahead[1]), scale),
                  hn::Mul(all(ahead[2]), scale)}));
    auto fade = hn::Sub(all(1), faded_in(hn::Mul(hn::Sqrt(widest), all(truncation_)),
                                         kLargestSplat * std::max(half_width, half_height)));
    if (!view_.orthographic) fade = hn::Min(fade, faded_in(depth, item_.look->optics->near_fade));
    const auto peak =
        hn::Mul(load(splats_.plane(0) + first_ + i), hn::Mul(fade, all(1 / (1 - floor_))));
    if (!item_.look->sums()) return peak;
    // The square pixels that a unit of area across the ray covers.
    const auto per_pixel = all(view_.orthographic ? 0 : 1 / view_.focal_length);
    const Triple ray{hn::Mul(hn::Sub(x, all(half_width)), per_pixel),
                     hn::Mul(hn::Sub(y, all(half_height)), per_pixel), all(1)};
    return hn::Mul(hn::Mul(hn::Mul(peak, scale), scale),
                   hn::Sqrt(hn::Div(dot(ray, ray), determinant)));
  }

  // From the rows of its factor on the picture.
  static HWY_INLINE Footprint footprint_of(const Triple& u, const Triple& v) {
    const Triple normal = cross(u, v);
    return {dot(u, u), dot(u, v), dot(v, v), dot(normal, normal)};
  }

  [[nodiscard]] HWY_INLINE Footprint footprint(std::size_t i, const Triple& right,
                                               const Triple& down) const {
    if (kFactored) return footprint_of(through_factor(i, right), through_factor(i, down));
    const auto step = all(1 / float{SplatRecord::kStepsPerRotation});
    const auto w = hn::Mul(load(&block_.rotation[0][i]), step);
    const Triple q{hn::Mul(load(&block_.rotation[1][i]), step),
                   hn::Mul(load(&block_.rotation[2][i]), step),
                   hn::Mul(load(&block_.rotation[3][i]), step)};
    const Triple deviations{deviation_of(load(&block_.log_scale[0][i])),
                            deviation_of(load(&block_.log_scale[1][i])),
                            deviation_of(load(&block_.log_scale[2][i]))};
    // Turns `v` back by the quaternion, to the splat's own axes, and scales it there.
    const auto in_splat = [&](const Triple& v) HWY_ATTR {
      const Triple once = cross(q, v);
      const Triple twice = cross(q, once);
      const auto part = [&](FloatVec own, FloatVec a, FloatVec b, FloatVec deviation) HWY_ATTR {
        return hn::Mul(hn::MulAdd(hn::NegMulAdd(w, a, b), all(2), own), deviation);
      };
      return Triple{part(v.x, once.x, twice.x, deviations.x),
                    part(v.y, once.y, twice.y, deviations.y),
                    part(v.z, once.z, twice.z, deviations.z)};
    };
    return footprint_of(in_splat(right), in_splat(down));
  }

  // `facing` is along the ray, and as long as the square pixels that a unit of area covers.
  [[nodiscard]] HWY_INLINE FloatVec peak_of(std::size_t i, const Footprint& bare,
                                            FloatVec determinant, const Triple& facing) const {
    const SplatFormat& format = splats_.format;
    const auto opacity =
        hn::Mul(load(&block_.opacity[0][i]), all(1 / float{SplatRecord::kStepsPerOpacity}));
    if (format.peak == SplatPeak::own) {
      return format.antialiased ? hn::Mul(opacity, hn::Sqrt(hn::Div(bare.determinant, determinant)))
                                : opacity;
    }
    const auto first = load(splats_.plane(0) + first_ + i);
    if (format.peak == SplatPeak::mass) {
      const Triple light{hn::Mul(facing.x, first), hn::Mul(facing.y, first),
                         hn::Mul(facing.z, first)};
      return hn::Sqrt(hn::Div(dot(light, light), determinant));
    }
    // The light of the splats that were merged, each of them widened, spread over this footprint.
    const auto crowd = load(splats_.plane(1) + first_ + i);
    const auto widening =
        hn::Mul(crowd, all(format.antialiased ? 0 : item_.pixel_area * kWidening));
    const auto strength = hn::Sqrt(hn::Div(bare.determinant_of(first, widening), determinant));
    const auto stacked = hn::Add(strength, all(kLeastAlpha));
    if (item_.look->blend != Blend::normal) return hn::Min(stacked, opacity);
    // Splats that overlap hide less than the sum of their alphas: down to 0.65 of it, as one
    // clipped Gaussian has to be scaled to hide as much as 1 - e^-sum.
    const auto overlap = hn::Max(hn::Sub(stacked, opacity), all(0));
    const auto waning = hn::MulAdd(hn::MulAdd(overlap, all(0.6F), all(0.7F)), overlap, all(1));
    return hn::Mul(stacked, hn::Add(all(0.65F), hn::Div(all(0.35F), waning)));
  }

  [[nodiscard]] HWY_INLINE Colors colors_of(std::size_t i, const Triple& place) const {
    const auto step = all(kFactored ? splats_.color_scale / kStepsPerFactor
                                    : 1 / float{SplatRecord::kStepsPerColor});
    Colors colors{hn::Mul(load(&block_.color[0][i]), step),
                  hn::Mul(load(&block_.color[1][i]), step),
                  hn::Mul(load(&block_.color[2][i]), step)};
    if (splats_.format.harmonics > 0 && item_.eye) add_harmonics(i, place, *item_.eye, colors);
    return {hn::Max(colors.red, all(0)), hn::Max(colors.green, all(0)),
            hn::Max(colors.blue, all(0))};
  }

  // The real spherical harmonics, with the Condon-Shortley phase, of the direction from the eye.
  void add_harmonics(std::size_t i, const Triple& place, const glm::vec3& eye,
                     Colors& colors) const {
    const auto from_eye = [&](FloatVec at, float own) HWY_ATTR {
      return view_.orthographic ? all(-own) : hn::Sub(at, all(own));
    };
    const Triple ray{from_eye(place.x, eye.x), from_eye(place.y, eye.y), from_eye(place.z, eye.z)};
    const auto per_length = hn::Div(all(1), hn::Sqrt(hn::Max(dot(ray, ray), all(1e-36F))));
    const auto x = hn::Mul(ray.x, per_length);
    const auto y = hn::Mul(ray.y, per_length);
    const auto z = hn::Mul(ray.z, per_length);
    const HarmonicBlock* next = splats_.harmonics(entry_.block);
    const float* factor = kHarmonicFactors.data();
    const auto add = [&](FloatVec polynomial) HWY_ATTR {
      const auto basis = hn::Mul(polynomial, all(*factor++));
      for (FloatVec* color : {&colors.red, &colors.green, &colors.blue}) {
        *color = hn::MulAdd(hn::Mul(basis, all(next->step)), load(&next->codes[i]), *color);
        ++next;
      }
    };
    add(y);
    add(z);
    add(x);
    if (splats_.format.harmonics < harmonics_of_degree(2)) return;
    const auto xx = hn::Mul(x, x);
    const auto yy = hn::Mul(y, y);
    const auto zz = hn::Mul(z, z);
    add(hn::Mul(x, y));
    add(hn::Mul(y, z));
    add(hn::MulSub(all(3), zz, all(1)));
    add(hn::Mul(x, z));
    add(hn::Sub(xx, yy));
    if (splats_.format.harmonics < harmonics_of_degree(3)) return;
    const auto cone = hn::MulSub(all(5), zz, all(1));
    add(hn::Mul(y, hn::MulSub(all(3), xx, yy)));
    add(hn::Mul(hn::Mul(x, y), z));
    add(hn::Mul(y, cone));
    add(hn::Mul(z, hn::Sub(cone, all(2))));
    add(hn::Mul(x, cone));
    add(hn::Mul(z, hn::Sub(xx, yy)));
    add(hn::Mul(x, hn::NegMulAdd(all(3), yy, xx)));
  }

  const ProjectedItem& item_;
  const TileEntry& entry_;
  const RasterView& view_;
  const Rect& area_;
  const SplatBuffer& splats_;
  const SplatBlock& block_;
  std::size_t first_;
  float truncation_;
  float floor_;  // the share of its peak that a Gaussian has left there
};

}  // namespace lodestream::render::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
