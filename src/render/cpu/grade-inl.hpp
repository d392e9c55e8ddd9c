// Tone curves. Compiled once for each instruction set.
#if defined(LODESTREAM_RENDER_GRADE_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LODESTREAM_RENDER_GRADE_INL
#undef LODESTREAM_RENDER_GRADE_INL
#else
#define LODESTREAM_RENDER_GRADE_INL
#endif

#include "render/cpu/light-inl.hpp"
#include "render/tone_curves.hpp"
#include "scene/grade.hpp"

HWY_BEFORE_NAMESPACE();
namespace lodestream::render::HWY_NAMESPACE {

/// `rows` make red, green and blue.
HWY_INLINE Colors mixed(const std::array<float, 9>& rows, const Colors& c) {
  const auto row = [&](std::size_t at) HWY_ATTR {
    return apply(Floats(), {rows[at], rows[at + 1], rows[at + 2], 0}, c.red, c.green, c.blue);
  };
  return {row(0), row(3), row(6)};
}

/// The coefficient of the highest power comes first.
template <std::size_t kCount>
HWY_INLINE FloatVec polynomial(FloatVec x, const std::array<float, kCount>& coefficients) {
  auto sum = all(0);
  for (const float coefficient : coefficients) sum = hn::MulAdd(sum, x, all(coefficient));
  return sum;
}

/// Stephen Hill's fit.
HWY_INLINE Colors aces(Colors c) {
  c = mixed(kToAces, times(c, all(1 / 0.6F)));
  c = each(c, [](FloatVec x) HWY_ATTR {
    return hn::Div(polynomial(x, kAcesNumerator), polynomial(x, kAcesDenominator));
  });
  return mixed(kFromAces, c);
}

/// Troy Sobotka's, by way of Rec. 2020 and a polynomial.
HWY_INLINE Colors agx(Colors c) {
  c = mixed(kToRec2020, c);
  c = mixed(kAgxInset, c);
  c = each(c, [](FloatVec x) HWY_ATTR {
    const auto above_darkest = hn::Sub(to_power(hn::Max(x, all(1e-10F))),
                                       all(kPowerOfOne + kAgxDarkest * kPowerPerOctave));
    const auto share =
        hn::Mul(above_darkest, all(1 / (kPowerPerOctave * (kAgxBrightest - kAgxDarkest))));
    return polynomial(hn::Clamp(share, all(0), all(1)), kAgxCurve);
  });
  c = mixed(kAgxOutset, c);
  c = each(c, [](FloatVec x) HWY_ATTR { return raised(x, 2.2F); });
  return mixed(kFromRec2020, c);
}

/// Khronos PBR Neutral.
HWY_INLINE Colors neutral(Colors c) {
  const auto least = hn::Min(hn::Min(c.red, hn::Min(c.green, c.blue)), all(0.08F));
  const auto toe = polynomial(least, kNeutralToe);
  c = each(c, [&](FloatVec x) HWY_ATTR { return hn::Sub(x, toe); });
  const auto peak = hn::Max(hn::Max(c.red, c.green), hn::Max(c.blue, all(kNeutralKnee)));
  const auto lowered = hn::Sub(all(1), hn::Div(all((1 - kNeutralKnee) * (1 - kNeutralKnee)),
                                               hn::Add(peak, all(1 - 2 * kNeutralKnee))));
  const auto hue = hn::Div(all(1), hn::MulAdd(hn::Sub(peak, lowered), all(0.15F), all(1)));
  return each(c, [&](FloatVec x) HWY_ATTR {
    return hn::Mul(lowered, hn::MulAdd(hn::Sub(hn::Div(x, peak), all(1)), hue, all(1)));
  });
}

/// From linear light to sRGB, from 0 to 1.
HWY_NOINLINE inline void apply_grade(const Grade& grade, Colors& colors) {
  Colors c = each(colors, [&](FloatVec x) HWY_ATTR {
    x = hn::Clamp(hn::MulAdd(x, all(grade.gain), all(grade.offset)), all(0), all(1e12F));
    return grade.gamma == 1 ? x : hn::Min(raised(x, 1 / grade.gamma), all(1e12F));
  });
  if (grade.curve == ToneCurve::aces) c = aces(c);
  if (grade.curve == ToneCurve::agx) c = agx(c);
  if (grade.curve == ToneCurve::neutral) c = neutral(c);
  colors = each(c, [&](FloatVec x) HWY_ATTR {
    if (grade.curve == ToneCurve::reinhard) x = hn::Div(x, hn::Add(x, all(1)));
    if (grade.curve == ToneCurve::cineon) {  // Hejl and Burgess-Dawson's
      x = hn::Max(hn::Sub(x, all(0.004F)), all(0));
      x = raised(hn::Div(polynomial(x, kCineonNumerator), polynomial(x, kCineonDenominator)), 2.2F);
    }
    x = hn::Clamp(x, all(0), all(1));
    return hn::IfThenElse(hn::Lt(x, all(0.0031308F)), hn::Mul(x, all(12.92F)),
                          hn::MulSub(raised(x, 1 / 2.4F), all(1.055F), all(0.055F)));
  });
}

}  // namespace lodestream::render::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
