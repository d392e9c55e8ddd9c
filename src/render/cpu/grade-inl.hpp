// Tone curves, with their published constants. Compiled once for each instruction set.
#if defined(LODESTREAM_RENDER_GRADE_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LODESTREAM_RENDER_GRADE_INL
#undef LODESTREAM_RENDER_GRADE_INL
#else
#define LODESTREAM_RENDER_GRADE_INL
#endif

#include "render/cpu/light-inl.hpp"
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
HWY_INLINE FloatVec polynomial(FloatVec x, std::initializer_list<float> coefficients) {
  auto sum = all(0);
  for (const float coefficient : coefficients) sum = hn::MulAdd(sum, x, all(coefficient));
  return sum;
}

/// Stephen Hill's fit.
HWY_INLINE Colors aces(Colors c) {
  c = mixed({0.59719F, 0.35458F, 0.04823F, 0.076F, 0.90834F, 0.01566F, 0.0284F, 0.13383F, 0.83777F},
            times(c, all(1 / 0.6F)));
  c = each(c, [](FloatVec x) HWY_ATTR {
    return hn::Div(polynomial(x, {1, 0.0245786F, -0.000090537F}),
                   polynomial(x, {0.983729F, 0.432951F, 0.238081F}));
  });
  return mixed({1.60475F, -0.53108F, -0.07367F, -0.10208F, 1.10813F, -0.00605F, -0.00327F,
                -0.07276F, 1.07602F},
               c);
}

/// Troy Sobotka's, by way of Rec. 2020 and a polynomial.
HWY_INLINE Colors agx(Colors c) {
  constexpr float kDarkest = -12.47393F;  // stops
  constexpr float kBrightest = 4.026069F;
  c = mixed({0.6274F, 0.3293F, 0.0433F, 0.0691F, 0.9195F, 0.0113F, 0.0164F, 0.088F, 0.8956F}, c);
  c = mixed({0.856627F, 0.095121F, 0.048252F, 0.137319F, 0.761242F, 0.101439F, 0.111898F, 0.076799F,
             0.811302F},
            c);
  c = each(c, [](FloatVec x) HWY_ATTR {
    const auto above_darkest =
        hn::Sub(to_power(hn::Max(x, all(1e-10F))), all(kPowerOfOne + kDarkest * kPowerPerOctave));
    const auto share = hn::Mul(above_darkest, all(1 / (kPowerPerOctave * (kBrightest - kDarkest))));
    return polynomial(hn::Clamp(share, all(0), all(1)),
                      {15.5F, -40.14F, 31.96F, -6.868F, 0.4298F, 0.1191F, -0.00232F});
  });
  c = mixed({1.127101F, -0.110607F, -0.016494F, -0.14133F, 1.157824F, -0.016494F, -0.14133F,
             -0.110607F, 1.251936F},
            c);
  c = each(c, [](FloatVec x) HWY_ATTR { return raised(x, 2.2F); });
  return mixed(
      {1.6605F, -0.5876F, -0.0728F, -0.1246F, 1.1329F, -0.0083F, -0.0182F, -0.1006F, 1.1187F}, c);
}

/// Khronos PBR Neutral.
HWY_INLINE Colors neutral(Colors c) {
  constexpr float kKnee = 0.76F;
  const auto least = hn::Min(hn::Min(c.red, hn::Min(c.green, c.blue)), all(0.08F));
  const auto toe = polynomial(least, {-6.25F, 1, 0});
  c = each(c, [&](FloatVec x) HWY_ATTR { return hn::Sub(x, toe); });
  const auto peak = hn::Max(hn::Max(c.red, c.green), hn::Max(c.blue, all(kKnee)));
  const auto lowered =
      hn::Sub(all(1), hn::Div(all((1 - kKnee) * (1 - kKnee)), hn::Add(peak, all(1 - 2 * kKnee))));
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
      x = raised(hn::Div(polynomial(x, {6.2F, 0.5F, 0}), polynomial(x, {6.2F, 1.7F, 0.06F})), 2.2F);
    }
    x = hn::Clamp(x, all(0), all(1));
    return hn::IfThenElse(hn::Lt(x, all(0.0031308F)), hn::Mul(x, all(12.92F)),
                          hn::MulSub(raised(x, 1 / 2.4F), all(1.055F), all(0.055F)));
  });
}

}  // namespace lodestream::render::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
