#include "output/downsample.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "output/downsample.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace lodestream::output::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Floats = hn::CappedTag<float, 16>;
using Ints = hn::RebindToSigned<Floats>;

// A lane is a pixel of the result. It gathers each pixel of its square as one word, so up to a
// vector of squares and a byte are read past the end of a row.
template <int kChannels>
void reduce_row_of(const std::uint8_t* source, int width, int factor, std::uint8_t* row) {
  const Floats d;
  const Ints n;
  const hn::Rebind<std::uint8_t, Floats> bytes;
  constexpr int kLanes = hn::MaxLanes(d);
  const std::ptrdiff_t stride = std::ptrdiff_t{width} * factor * kChannels;
  const auto offsets = hn::Mul(hn::Iota(n, 0), hn::Set(n, factor * kChannels));
  const auto low_byte = hn::Set(n, 0xFF);
  for (int x = 0; x < width; x += kLanes) {
    auto red = hn::Zero(d), green = hn::Zero(d), blue = hn::Zero(d), weights = hn::Zero(d);
    for (int down = 0; down < factor; ++down) {
      for (int across = 0; across < factor; ++across) {
        const std::uint8_t* first = source + down * stride + (x * factor + across) * kChannels;
        const auto word =
            hn::GatherOffset(n, reinterpret_cast<const std::int32_t*>(first), offsets);
        const auto channel = [&](int index) HWY_ATTR {
          return hn::ConvertTo(d, hn::And(hn::ShiftRightSame(word, 8 * index), low_byte));
        };
        const auto weight = kChannels == 4 ? channel(3) : hn::Set(d, 1);
        red = hn::MulAdd(channel(0), weight, red);
        green = hn::MulAdd(channel(1), weight, green);
        blue = hn::MulAdd(channel(2), weight, blue);
        weights = hn::Add(weights, weight);
      }
    }
    const auto mean = [&](hn::Vec<Floats> sum, hn::Vec<Floats> count) HWY_ATTR {
      return hn::DemoteTo(bytes, hn::NearestInt(hn::Div(sum, hn::Max(count, hn::Set(d, 1)))));
    };
    std::array<std::uint8_t, std::size_t{4} * kLanes> last;
    std::uint8_t* to = x + kLanes <= width ? row + x * kChannels : last.data();
    if constexpr (kChannels == 4) {
      hn::StoreInterleaved4(mean(red, weights), mean(green, weights), mean(blue, weights),
                            mean(weights, hn::Set(d, static_cast<float>(factor * factor))), bytes,
                            to);
    } else {
      hn::StoreInterleaved3(mean(red, weights), mean(green, weights), mean(blue, weights), bytes,
                            to);
    }
    if (to == last.data()) std::copy_n(to, (width - x) * kChannels, row + x * kChannels);
  }
}

void reduce_row(const std::uint8_t* source, int width, int channels, int factor,
                std::uint8_t* row) {
  (channels == 4 ? reduce_row_of<4> : reduce_row_of<3>)(source, width, factor, row);
}

}  // namespace
}  // namespace lodestream::output::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lodestream::output {

HWY_EXPORT(reduce_row);

Downsampler::Downsampler(int width, int height, bool alpha, int factor, unsigned threads)
    : width_(width),
      height_(height),
      channels_(alpha ? 4 : 3),
      factor_(factor),
      source_(source_bytes() + std::size_t{64} * factor),
      workers_(threads) {}

std::size_t Downsampler::source_bytes() const {
  return std::size_t{1} * width_ * height_ * channels_ * factor_ * factor_;
}

std::span<std::uint8_t> Downsampler::source() const {
  return {source_.as<std::uint8_t>(), source_bytes()};
}

void Downsampler::reduce(std::span<std::uint8_t> pixels) {
  constexpr std::size_t kBand = 16;
  const std::size_t row = std::size_t{1} * width_ * channels_;
  const auto height = static_cast<std::size_t>(height_);
  workers_.for_each((height + kBand - 1) / kBand, [&](std::size_t band, unsigned) {
    for (std::size_t y = band * kBand; y < std::min((band + 1) * kBand, height); ++y) {
      HWY_DYNAMIC_DISPATCH(reduce_row)
      (&source()[y * row * factor_ * factor_], width_, channels_, factor_, &pixels[y * row]);
    }
  });
}

}  // namespace lodestream::output
#endif
