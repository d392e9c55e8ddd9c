// Linear light, for pictures with a `Grade`. Compiled once for each instruction set.
#if defined(LODESTREAM_RENDER_LIGHT_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LODESTREAM_RENDER_LIGHT_INL
#undef LODESTREAM_RENDER_LIGHT_INL
#else
#define LODESTREAM_RENDER_LIGHT_INL
#endif

#include "render/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lodestream::render::HWY_NAMESPACE {

struct Colors {
  FloatVec red;
  FloatVec green;
  FloatVec blue;
};

template <class Change>
HWY_INLINE Colors each(const Colors& colors, Change change) {
  return {change(colors.red), change(colors.green), change(colors.blue)};
}

HWY_INLINE Colors times(const Colors& colors, FloatVec factor) {
  return {hn::Mul(colors.red, factor), hn::Mul(colors.green, factor), hn::Mul(colors.blue, factor)};
}

/// `base` to a power above 0. A base of 0 or less gives next to 0.
HWY_INLINE FloatVec raised(FloatVec base, float exponent) {
  const auto above_one = hn::Sub(to_power(hn::Max(base, all(1e-30F))), all(kPowerOfOne));
  const auto power = hn::MulAdd(above_one, all(exponent), all(kPowerOfOne));
  return from_power(hn::Clamp(power, all(0.5F * kPowerOfOne), all(1.5F * kPowerOfOne)));
}

/// What is opaque is kept in bytes, and native layers have no colours but those for the screen. In
/// a graded picture such a shade, from 0 to 1, stands for light from 0 to 4, by a curve that
/// roughly undoes the usual grade.
HWY_INLINE FloatVec light_of_shade(FloatVec shade) {
  const auto square = hn::Min(hn::Mul(shade, shade), all(1));
  return hn::Div(hn::Mul(square, all(0.8F)), hn::Sub(all(1.2F), square));
}

HWY_INLINE FloatVec shade_of_light(FloatVec light) {
  light = hn::IfThenElseZero(hn::Gt(light, all(0)), hn::Min(light, all(4)));
  return hn::Sqrt(hn::Div(hn::Mul(light, all(1.2F)), hn::Add(light, all(0.8F))));
}

/// How much shows at `depth` of what fades in from the depth `start` to twice that.
HWY_INLINE FloatVec faded_in(FloatVec depth, float start) {
  if (!(start > 0)) return all(1);
  const auto share = hn::Clamp(hn::MulSub(depth, all(1 / start), all(1)), all(0), all(1));
  return hn::Mul(hn::Mul(share, share), hn::NegMulAdd(share, all(2), all(3)));
}

}  // namespace lodestream::render::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
