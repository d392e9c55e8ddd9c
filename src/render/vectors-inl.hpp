// What the renderer's kernels share. Compiled once for each instruction set.
#if defined(LODESTREAM_RENDER_VECTORS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LODESTREAM_RENDER_VECTORS_INL
#undef LODESTREAM_RENDER_VECTORS_INL
#else
#define LODESTREAM_RENDER_VECTORS_INL
#endif

#include <hwy/highway.h>

#include "render/projection.hpp"

HWY_BEFORE_NAMESPACE();
namespace lodestream::render::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Floats = hn::CappedTag<float, 16>;
using Ints = hn::RebindToSigned<Floats>;
using Words = hn::RebindToUnsigned<Floats>;
using FloatVec = hn::Vec<Floats>;

inline constexpr std::size_t kLanes = hn::MaxLanes(Floats());

HWY_INLINE FloatVec all(float value) {
  return hn::Set(Floats(), value);
}

/// Applies `DrawItem::tint` to the three low bytes.
HWY_INLINE hn::Vec<Words> tinted(hn::Vec<Words> colors, std::uint32_t tint) {
  if (tint == 0) return colors;
  const Words u;
  const auto quarter = hn::And(hn::ShiftRight<2>(colors), hn::Set(u, 0x3F3F3F));
  return hn::Or(hn::And(colors, hn::Set(u, 0xFF000000)), hn::Add(quarter, hn::Set(u, tint)));
}

/// Floats, or integers of one or two bytes.
template <class T>
HWY_INLINE FloatVec load(const T* from) {
  const auto values = hn::LoadU(hn::Rebind<T, Floats>(), from);
  if constexpr (std::is_integral_v<T>) {
    return hn::ConvertTo(Floats(), hn::PromoteTo(Ints(), values));
  } else {
    return values;
  }
}

/// What sizes at `depth` are multiplied by.
template <class D>
HWY_INLINE hn::Vec<D> nearness_of(D d, const RasterView& view, hn::Vec<D> depth) {
  return view.orthographic ? hn::Set(d, 1) : hn::Div(hn::Set(d, 1), depth);
}

template <class D>
HWY_INLINE hn::Vec<D> apply(D d, const std::array<float, 4>& row, hn::Vec<D> x, hn::Vec<D> y,
                            hn::Vec<D> z) {
  const auto partial = hn::MulAdd(hn::Set(d, row[2]), z, hn::Set(d, row[3]));
  return hn::MulAdd(hn::Set(d, row[0]), x, hn::MulAdd(hn::Set(d, row[1]), y, partial));
}

HWY_INLINE hn::Mask<Floats> in_slab(const Slab& slab, FloatVec at) {
  return hn::And(hn::Ge(at, all(slab.low)), hn::Le(at, all(slab.high)));
}

/// A power of two is given as the number that the bits of its float would be, were they linear
/// between octaves: `kPowerOfOne` + `kPowerPerOctave` * exponent.
inline constexpr float kPowerPerOctave = 0x1p23F;
inline constexpr float kPowerOfOne = 127 * kPowerPerOctave;
inline constexpr float kPowerPerE = 1.44269504F * kPowerPerOctave;

/// Good to 1 part in 7,000 within the range of normal floats, and anything outside it.
HWY_INLINE FloatVec from_power(FloatVec power) {
  const auto bits = hn::BitCast(Floats(), hn::ConvertInRangeTo(Ints(), power));
  const auto fraction = hn::BitCast(Floats(), hn::Set(Ints(), 0x7FFFFF));
  const auto m = hn::OrAnd(all(1), bits, fraction);
  const auto high = hn::MulAdd(m, all(0.07782187F), all(-0.00758995F));
  const auto curve = hn::MulAdd(hn::MulAdd(high, m, all(0.47788064F)), m, all(0.4517521F));
  return hn::Mul(hn::AndNot(fraction, bits), curve);
}

/// The inverse, for a normal float above 0.
HWY_INLINE FloatVec to_power(FloatVec value) {
  const auto m = hn::OrAnd(all(1), value, hn::BitCast(Floats(), hn::Set(Ints(), 0x7FFFFF)));
  const auto f = hn::Sub(m, all(1));
  const auto bend =
      hn::MulAdd(hn::MulAdd(f, all(0.0803073F), all(-0.2366934F)), f, all(0.4380733F));
  return hn::MulAdd(hn::Mul(hn::NegMulAdd(f, f, f), all(kPowerPerOctave)), bend,
                    hn::ConvertTo(Floats(), hn::BitCast(Ints(), value)));
}

}  // namespace lodestream::render::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
