#include "tiler/kernels.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tiler/kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace lodestream::tiler::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

using Doubles = hn::CappedTag<double, 8>;
using Keys = hn::RebindToUnsigned<Doubles>;

Box bounds_of(const Positions& positions) {
  const Doubles d;
  Box box;
  for (int axis = 0; axis < 3; ++axis) {
    const double* values = positions.axes[static_cast<std::size_t>(axis)].data();
    auto low = hn::Load(d, values);
    auto high = low;
    for (std::size_t i = hn::Lanes(d); i < Positions::kCapacity; i += hn::Lanes(d)) {
      low = hn::Min(low, hn::Load(d, values + i));
      high = hn::Max(high, hn::Load(d, values + i));
    }
    box.min[axis] = hn::ReduceMin(d, low);
    box.max[axis] = hn::ReduceMax(d, high);
  }
  return box;
}

// Moves bit i to bit 3i.
HWY_INLINE hn::Vec<Keys> spread(hn::Vec<Keys> bits) {
  const Keys k;
  bits = hn::And(hn::Or(bits, hn::ShiftLeft<16>(bits)), hn::Set(k, 0x0000FF0000FF));
  bits = hn::And(hn::Or(bits, hn::ShiftLeft<8>(bits)), hn::Set(k, 0x00F00F00F00F));
  bits = hn::And(hn::Or(bits, hn::ShiftLeft<4>(bits)), hn::Set(k, 0x0C30C30C30C3));
  return hn::And(hn::Or(bits, hn::ShiftLeft<2>(bits)), hn::Set(k, 0x249249249249));
}

void set_cells(const Positions& positions, const glm::dvec3& scale, const glm::dvec3& shift,
               Key* keys) {
  const Doubles d;
  const Keys k;
  const hn::Rebind<std::int32_t, Doubles> narrow;
  const auto last_cell = hn::Set(d, (1 << kCellBitsPerAxis) - 1);
  for (std::size_t i = 0; i < positions.count; i += hn::Lanes(d)) {
    const std::size_t left = positions.count - i;
    auto key = hn::And(hn::LoadN(k, keys + i, left), hn::Set(k, kIndexMask));
    for (int axis = 0; axis < 3; ++axis) {
      const auto stored = hn::Load(d, &positions.axes[static_cast<std::size_t>(axis)][i]);
      const auto at = hn::MulAdd(stored, hn::Set(d, scale[axis]), hn::Set(d, shift[axis]));
      const auto cell = hn::DemoteInRangeTo(narrow, hn::Clamp(at, hn::Zero(d), last_cell));
      const auto bits = hn::PromoteTo(k, hn::BitCast(hn::Rebind<std::uint32_t, Doubles>(), cell));
      key = hn::Or(key, hn::ShiftLeftSame(spread(bits), kIndexBits + axis));
    }
    hn::StoreN(key, k, keys + i, left);
  }
}

void find_gaps(const Key* keys, std::size_t count, Level cell_level, Level* gaps) {
  const Doubles d;
  const Keys k;
  const hn::Rebind<Level, Keys> levels;
  const auto two_to_52 = hn::Set(d, 0x1p52);
  for (std::size_t i = 1; i < count; i += hn::Lanes(k)) {
    const std::size_t left = count - i;
    const auto differing = hn::Xor(hn::LoadN(k, keys + i, left), hn::LoadN(k, keys + i - 1, left));
    // Three more bits, the lowest of them set, make a level for keys of one cell.
    const auto bits =
        hn::Or(hn::ShiftLeft<3>(hn::ShiftRight<kIndexBits>(differing)), hn::Set(k, 1));
    // The highest bit is the exponent of the number as a double; there are three to a level.
    const auto number = hn::Sub(hn::Or(hn::BitCast(d, bits), two_to_52), two_to_52);
    const auto top = hn::Sub(hn::ShiftRight<52>(hn::BitCast(k, number)), hn::Set(k, 1023));
    const hn::Repartition<std::uint16_t, Keys> words;
    const auto third = hn::BitCast(k, hn::MulHigh(hn::BitCast(words, top), hn::Set(words, 21846)));
    const auto level = hn::Add(third, hn::Set(k, cell_level - 1U));
    hn::StoreN(hn::TruncateTo(levels, level), levels, gaps + i, left);
  }
}

std::size_t count_at_least(const Level* levels, std::size_t count, Level least) {
  const hn::ScalableTag<Level> d;
  std::size_t found = 0;
  std::size_t i = 0;
  for (; i + hn::Lanes(d) <= count; i += hn::Lanes(d)) {
    found += hn::CountTrue(d, hn::Ge(hn::LoadU(d, levels + i), hn::Set(d, least)));
  }
  for (; i < count; ++i) found += levels[i] >= least ? 1 : 0;
  return found;
}

std::optional<double> mean_log_distance(const Positions& positions, const glm::dvec3& scale,
                                        std::size_t lag) {
  const Doubles d;
  const hn::Rebind<float, Doubles> f;
  const hn::RebindToSigned<decltype(f)> bits;
  auto sum = hn::Zero(f);
  auto terms = hn::Zero(f);
  for (std::size_t i = 0; i + lag < positions.count; i += hn::Lanes(d)) {
    const std::size_t left = positions.count - lag - i;
    auto squared = hn::Zero(d);
    for (int axis = 0; axis < 3; ++axis) {
      const double* values = &positions.axes[static_cast<std::size_t>(axis)][i];
      const auto step = hn::Sub(hn::LoadN(d, values + lag, left), hn::LoadN(d, values, left));
      const auto scaled = hn::Mul(step, hn::Set(d, scale[axis]));
      squared = hn::MulAdd(scaled, scaled, squared);
    }
    const auto narrow = hn::DemoteTo(f, squared);
    const auto apart = hn::Gt(narrow, hn::Zero(f));
    // A float's bits are a straight-line logarithm of it, good to a twentieth of an octave.
    const auto log2 = hn::MulSub(hn::ConvertTo(f, hn::BitCast(bits, narrow)), hn::Set(f, 0x1p-24F),
                                 hn::Set(f, 63.47F));
    sum = hn::Add(sum, hn::IfThenElseZero(apart, log2));
    terms = hn::Add(terms, hn::IfThenElseZero(apart, hn::Set(f, 1)));
  }
  const float count = hn::ReduceSum(f, terms);
  return count > 0 ? std::optional<double>(hn::ReduceSum(f, sum) / count) : std::nullopt;
}

}  // namespace
}  // namespace lodestream::tiler::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lodestream::tiler {

HWY_EXPORT(bounds_of);
HWY_EXPORT(set_cells);
HWY_EXPORT(find_gaps);
HWY_EXPORT(count_at_least);
HWY_EXPORT(mean_log_distance);

Box bounds_of(const Positions& positions) {
  return HWY_DYNAMIC_DISPATCH(bounds_of)(positions);
}

void set_cells(const Positions& positions, const glm::dvec3& scale, const glm::dvec3& shift,
               Key* keys) {
  HWY_DYNAMIC_DISPATCH(set_cells)(positions, scale, shift, keys);
}

void find_gaps(std::span<const Key> keys, Level cell_level, Level* gaps) {
  HWY_DYNAMIC_DISPATCH(find_gaps)(keys.data(), keys.size(), cell_level, gaps);
}

std::size_t count_at_least(std::span<const Level> levels, Level least) {
  return HWY_DYNAMIC_DISPATCH(count_at_least)(levels.data(), levels.size(), least);
}

std::optional<double> mean_log_distance(const Positions& positions, const glm::dvec3& scale,
                                        std::size_t lag) {
  return HWY_DYNAMIC_DISPATCH(mean_log_distance)(positions, scale, lag);
}

}  // namespace lodestream::tiler
#endif
