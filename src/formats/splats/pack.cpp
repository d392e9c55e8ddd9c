#include "formats/splats/pack.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <limits>

#include "formats/bytes.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "formats/splats/pack.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// After the two above.
#include <hwy/contrib/math/math-inl.h>

HWY_BEFORE_NAMESPACE();
namespace lodestream::formats::splats::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr std::size_t kMostLanes = 16;
using Floats = hn::CappedTag<float, kMostLanes>;
using Vector = hn::Vec<Floats>;
using Lanes = std::array<std::int32_t, kMostLanes>;

/// After its position a record is 16-bit codes: this many, and then the harmonics.
constexpr std::size_t kFixedCodes = 11;
constexpr std::size_t kFirstCode = offsetof(SplatRecord, log_scale);
static_assert(kFirstCode + (2 * kFixedCodes) == sizeof(SplatRecord));

template <class Code>
HWY_INLINE void quantise(Vector value, double steps, Lanes& into) {
  const Floats d;
  using Limits = std::numeric_limits<Code>;
  const Vector code = hn::Clamp(hn::Mul(value, hn::Set(d, static_cast<float>(steps))),
                                hn::Set(d, Limits::min()), hn::Set(d, Limits::max()));
  hn::StoreU(hn::NearestInt(code), hn::RebindToSigned<Floats>(), into.data());
}

/// Returns which of the quaternions stand for a rotation.
HWY_INLINE hn::Mask<Floats> quantise_rotations(const Splats& splats, std::size_t first,
                                               Lanes* into) {
  const Floats d;
  const auto part = [&](std::size_t index) { return hn::LoadU(d, &splats.rotation[index][first]); };
  // Dividing by this first keeps the squares within the range of a float.
  const Vector sum = hn::Add(hn::Add(hn::Abs(part(0)), hn::Abs(part(1))),
                             hn::Add(hn::Abs(part(2)), hn::Abs(part(3))));
  Vector squares = hn::Zero(d);
  for (std::size_t index = 0; index < 4; ++index) {
    const Vector scaled = hn::Div(part(index), sum);
    squares = hn::MulAdd(scaled, scaled, squares);
  }
  const Vector length = hn::CopySign(hn::Mul(sum, hn::Sqrt(squares)), part(0));
  for (std::size_t index = 0; index < 4; ++index) {
    quantise<std::int16_t>(hn::Div(part(index), length), SplatRecord::kStepsPerRotation,
                           into[index]);
  }
  return hn::IsFinite(length);
}

/// Fills a row of `codes` for each code of a record. Returns which lanes are usable.
HWY_INLINE hn::Mask<Floats> quantise_all(const Splats& splats, const Packing& packing,
                                         std::size_t first, Lanes* codes) {
  const Floats d;
  auto usable = quantise_rotations(splats, first, codes + 3);
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const Vector log_scale = hn::LoadU(d, &splats.log_scale[axis][first]);
    usable = hn::And(usable, hn::Lt(log_scale, hn::Inf(d)));
    quantise<std::uint16_t>(hn::Sub(log_scale, hn::Set(d, float{SplatRecord::kLeastLogScale})),
                            SplatRecord::kStepsPerLogScale, codes[axis]);
  }
  Vector opacity = hn::LoadU(d, &splats.opacity[first]);
  usable = hn::AndNot(hn::IsNaN(opacity), usable);
  if (packing.logits) {
    const Vector one = hn::Set(d, 1);
    const Vector logit = hn::Clamp(opacity, hn::Set(d, -20), hn::Set(d, 20));
    opacity = hn::Div(one, hn::Add(one, hn::Exp(d, hn::Neg(logit))));
  }
  quantise<std::uint16_t>(opacity, SplatRecord::kStepsPerOpacity, codes[7]);
  for (std::size_t index = 0; index < 3 + harmonics_of_degree(packing.degree); ++index) {
    const auto& row = index < 3 ? splats.color[index] : splats.harmonics[index - 3];
    const Vector value = hn::LoadU(d, &row[first]);
    usable = hn::And(usable, hn::IsFinite(value));
    quantise<std::int16_t>(value, SplatRecord::kStepsPerColor, codes[8 + index]);
  }
  return usable;
}

std::size_t pack_records(const Splats& splats, const Packing& packing, std::byte* records) {
  const Floats d;
  const std::size_t code_count = kFixedCodes + harmonics_of_degree(packing.degree);
  const std::size_t record_size = packing.record_size;
  const glm::dvec3 origin = packing.origin;
  std::array<Lanes, kFixedCodes + harmonics_of_degree(kMaxSplatDegree)> codes;
  std::byte* record = records;
  for (std::size_t first = 0; first < splats.count; first += hn::Lanes(d)) {
    const std::uint64_t usable =
        hn::BitsFromMask(d, quantise_all(splats, packing, first, codes.data()));
    const std::size_t lanes = std::min(hn::Lanes(d), splats.count - first);
    for (std::size_t lane = 0; lane < lanes; ++lane) {
      bool kept = ((usable >> lane) & 1) != 0;
      HWY_UNROLL(3)
      for (int axis = 0; axis < 3; ++axis) {
        const auto value = static_cast<float>(splats.position[axis][first + lane] - origin[axis]);
        kept &= std::isfinite(value);
        store(record + (axis * sizeof value), value);
      }
      const auto put = [&](std::size_t code) {
        store(record + kFirstCode + (2 * code), static_cast<std::uint16_t>(codes[code][lane]));
      };
      HWY_UNROLL(11)
      for (std::size_t code = 0; code < kFixedCodes; ++code) put(code);
      for (std::size_t code = kFixedCodes; code < code_count; ++code) put(code);
      if (packing.own_steps) {
        store(record + kFirstCode + (2 * code_count),
              static_cast<std::uint32_t>(splats.step[first + lane]));
      }
      if (kept) record += record_size;
    }
  }
  return static_cast<std::size_t>(record - records) / record_size;
}

}  // namespace
}  // namespace lodestream::formats::splats::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lodestream::formats::splats {

HWY_EXPORT(pack_records);

std::size_t pack(const Splats& splats, const Packing& packing, std::byte* records) {
  return HWY_DYNAMIC_DISPATCH(pack_records)(splats, packing, records);
}

void reverse_axes(const glm::ivec3& signs, std::span<std::byte> records, std::size_t record_size,
                  int degree) {
  if (signs == glm::ivec3(1)) return;
  const int x = signs.x;
  const int y = signs.y;
  const int z = signs.z;
  // A harmonic changes sign with each axis in which it is odd.
  const std::array of_harmonics{y, z, x, x * y, y * z, 1, x * z, 1, y, x * y * z, y, z, x, z, x};
  const auto times = [](int sign, std::int16_t code) {
    return static_cast<std::int16_t>(std::min(sign * code, 32767));
  };
  for (std::size_t at = 0; at < records.size(); at += record_size) {
    auto splat = load<SplatRecord>(&records[at]);
    for (int axis = 0; axis < 3; ++axis) {
      splat.position[axis] *= static_cast<float>(signs[axis]);
      splat.rotation[axis + 1] = times(x * y * z * signs[axis], splat.rotation[axis + 1]);
    }
    store(&records[at], splat);
    for (std::size_t index = 0; index < harmonics_of_degree(degree); ++index) {
      std::byte* code = &records[at + sizeof splat + (2 * index)];
      store(code, times(of_harmonics[index / 3], load<std::int16_t>(code)));
    }
  }
}

}  // namespace lodestream::formats::splats
#endif
