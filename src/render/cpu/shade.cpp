#include "render/cpu/shade.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "render/cpu/shade.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "render/cpu/dots-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lodestream::render::HWY_NAMESPACE {
namespace {

// Stands in for the depth of an empty pixel, so that its lane is quiet.
constexpr float kFarAway = 1e30F;

// Eye-dome lighting darkens a pixel by how steeply its neighbours stand in front of it.
class EyeDome {
 public:
  EyeDome(const Frame& frame, const Shading& shading)
      : shading_(shading),
        stride_(static_cast<int>(frame.stride)),
        least_step_(least_eye_dome_step(frame.height)) {}

  // The brightness of each pixel, around 1.
  HWY_INLINE hn::Vec<Floats> light(const float* depths, hn::Vec<Floats> depth,
                                   hn::Vec<Words> looks) const {
    const Floats d;
    const Ints n;
    // Neighbours are sought beyond the pixel's own point, whose disc is flat.
    const PointSize& size = *shading_.size;
    const auto nearness = nearness_of(d, shading_.view, depth);
    const auto wanted = hn::Mul(hn::Mul(spacings_of(looks), hn::Set(d, size.per_radius)), nearness);
    const auto radius =
        hn::Mul(hn::Clamp(wanted, hn::Set(d, size.least), hn::Set(d, size.most)), hn::Set(d, 0.5F));
    const auto step = hn::Clamp(hn::ConvertInRangeTo(n, radius), hn::Set(n, least_step_),
                                hn::Set(n, kMostEyeDomeStep));
    const bool uniform = hn::AllTrue(n, hn::Eq(step, hn::Set(n, least_step_)));
    const auto slope_per_rise =
        hn::Div(hn::Mul(nearness, hn::Set(d, shading_.view.focal_length)), hn::ConvertTo(d, step));
    const auto rise_to = [&](int offset) HWY_ATTR {
      const int corner = kEyeDomeReach * (stride_ + 1);  // keeps the indices positive
      const auto indices = hn::Add(hn::Mul(step, hn::Set(n, offset)), hn::Iota(n, corner));
      return hn::Sub(depth, uniform ? hn::LoadU(d, depths + offset * least_step_)
                                    : hn::GatherIndex(d, depths - corner, indices));
    };

    auto shade = hn::Set(d, 1);
    HWY_UNROLL(6)
    for (const EyeDomePair& pair : kEyeDomePairs) {
      const auto per_rise = hn::Mul(slope_per_rise, hn::Set(d, pair.weight / pair.distance));
      // Where there is no neighbour, as at the picture's edge, the surface is taken to go on.
      const auto darkness = [&](hn::Vec<Floats> rise, hn::Vec<Floats> opposite) HWY_ATTR {
        const auto guess = hn::IfThenElseZero(hn::IsFinite(opposite), hn::Neg(opposite));
        const auto known = hn::IfThenElse(hn::IsFinite(rise), rise, guess);
        return hn::Clamp(hn::Mul(known, per_rise), hn::Zero(d), hn::Set(d, kMostDarkness));
      };
      const auto ahead = rise_to(pair.down * stride_ + pair.across);
      const auto behind = rise_to(-pair.down * stride_ - pair.across);
      shade = hn::Add(shade, hn::Add(darkness(ahead, behind), darkness(behind, ahead)));
    }
    return hn::Div(hn::Set(d, kEyeDomeGain), shade);
  }

 private:
  static_assert(kEyeDomeReach + 16 <= Frame::kMargin);

  const Shading& shading_;
  int stride_;
  int least_step_;
};

HWY_INLINE hn::Vec<Words> brighten(hn::Vec<Words> looks, hn::Vec<Floats> light) {
  const Floats d;
  const Ints n;
  auto color = hn::Zero(n);
  for (int shift = 0; shift < 24; shift += 8) {
    const auto channel =
        hn::And(hn::ShiftRightSame(hn::BitCast(n, looks), shift), hn::Set(n, 0xFF));
    const auto lit =
        hn::Min(hn::MulAdd(hn::ConvertTo(d, channel), light, hn::Set(d, 0.5F)), hn::Set(d, 255));
    color = hn::Or(color, hn::ShiftLeftSame(hn::ConvertInRangeTo(n, lit), shift));
  }
  return hn::BitCast(Words(), color);
}

void drop_alpha(const std::uint32_t* from, std::size_t count, std::uint8_t* to) {
  const hn::ScalableTag<std::uint8_t> d;
  const auto* bytes = reinterpret_cast<const std::uint8_t*>(from);
  std::size_t i = 0;
  for (; count >= hn::Lanes(d) && i < count; i += hn::Lanes(d)) {
    i = std::min(i, count - hn::Lanes(d));  // the last vector overlaps the one before
    hn::Vec<decltype(d)> red, green, blue, alpha;
    hn::LoadInterleaved4(d, bytes + 4 * i, red, green, blue, alpha);
    hn::StoreInterleaved3(red, green, blue, d, to + 3 * i);
  }
  for (; i < count; ++i) std::memcpy(to + 3 * i, bytes + 4 * i, 3);
}

void shade_row(const Shading& shading, int left, int y, int count, std::uint32_t* colors) {
  const Floats d;
  const Words u;
  const auto [red, green, blue] = shading.look.background;
  const auto background = hn::Set(u, static_cast<std::uint32_t>(red | green << 8 | blue << 16));
  if (shading.frame == nullptr) {
    for (int x = 0; x < count; x += int{kLanes}) hn::Store(background, u, colors + x);
    return;
  }
  const Frame& frame = *shading.frame;
  const EyeDome eye_dome(frame, shading);
  const float* depths = frame.depths + y * frame.stride + left;
  const std::uint32_t* looks = frame.looks + y * frame.stride + left;
  for (int x = 0; x < count; x += int{kLanes}) {
    const auto depth = hn::LoadU(d, depths + x);
    const auto drawn = hn::IsFinite(depth);
    auto color = background;
    if (!hn::AllFalse(d, drawn)) {
      auto lit = hn::LoadU(u, looks + x);
      if (shading.size) {
        const auto finite = hn::IfThenElse(drawn, depth, hn::Set(d, kFarAway));
        lit = hn::IfThenElse(hn::Lt(lit, hn::Set(u, kLitAlready)),
                             brighten(lit, eye_dome.light(depths + x, finite, lit)), lit);
      }
      color = hn::IfThenElse(hn::RebindMask(u, drawn), hn::Or(lit, hn::Set(u, 0xFF000000)), color);
    }
    hn::Store(color, u, colors + x);
  }
}

void write_pixels(const Shading& shading, int left, int y, int count, const std::uint32_t* colors,
                  std::uint8_t* pixels) {
  const std::ptrdiff_t first = std::ptrdiff_t{y} * shading.view.width + left;
  if (shading.look.alpha) {
    std::memcpy(pixels + 4 * first, colors, sizeof *colors * count);
  } else {
    drop_alpha(colors, count, pixels + 3 * first);
  }
}

}  // namespace
}  // namespace lodestream::render::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lodestream::render {

HWY_EXPORT(shade_row);
HWY_EXPORT(write_pixels);

void shade_row(const Shading& shading, int left, int y, int count, std::uint32_t* colors) {
  HWY_DYNAMIC_DISPATCH(shade_row)(shading, left, y, count, colors);
}

void write_pixels(const Shading& shading, int left, int y, int count, const std::uint32_t* colors,
                  std::uint8_t* pixels) {
  HWY_DYNAMIC_DISPATCH(write_pixels)(shading, left, y, count, colors, pixels);
}

}  // namespace lodestream::render
#endif
