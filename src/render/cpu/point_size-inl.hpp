// Compiled once for each instruction set, by the kernels that include it.
#if defined(LODESTREAM_RENDER_POINT_SIZE_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LODESTREAM_RENDER_POINT_SIZE_INL
#undef LODESTREAM_RENDER_POINT_SIZE_INL
#else
#define LODESTREAM_RENDER_POINT_SIZE_INL
#endif

#include <hwy/highway.h>

#include "render/cpu/frame.hpp"

HWY_BEFORE_NAMESPACE();
namespace lodestream::render::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// The diameters, in pixels, of points with `looks` at 1 / `nearness`.
template <class D>
HWY_INLINE hn::Vec<D> diameters(D d, const PointSize& size, hn::Vec<hn::RebindToUnsigned<D>> looks,
                                hn::Vec<D> nearness) {
  // The spacing byte is a float's exponent and first two fraction bits, but for its bias.
  static_assert(kSpacingSteps == 4);
  constexpr std::uint32_t kBias = (127 - kSpacingOfUnit / kSpacingSteps) << 23;
  const hn::RebindToUnsigned<D> u;
  const auto bits = hn::Add(hn::ShiftLeft<21>(hn::ShiftRight<24>(looks)), hn::Set(u, kBias));
  const auto pixels =
      hn::Mul(hn::Mul(hn::BitCast(d, bits), hn::Set(d, size.per_spacing)), nearness);
  return hn::Min(hn::Max(pixels, hn::Set(d, size.least)), hn::Set(d, size.most));
}

}  // namespace lodestream::render::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
