#include "stream/point_values.hpp"

#include <algorithm>
#include <type_traits>

namespace lodestream::stream {
namespace {

// A bound that names a stored number must take it in, although neither is exact in binary.
template <class T>
Interval in_stored_units(const Interval& interval, const Channel& channel) {
  const double a = (interval.low - channel.shift) / channel.scale;
  const double b = (interval.high - channel.shift) / channel.scale;
  const auto [low, high] = std::minmax(a, b);
  if constexpr (std::is_integral_v<T>) {
    constexpr double kRounding = 1e-3;
    return {low - kRounding, high + kRounding};
  } else {
    return {static_cast<T>(low), static_cast<T>(high)};
  }
}

}  // namespace

Channel Channel::of(const Schema& schema, const Field& field, std::uint32_t component) {
  if (&field != &schema.position()) return {&field, component, field.scale, field.shift};
  const auto axis = static_cast<int>(component);
  return {&field, component, schema.scale[axis], schema.origin[axis]};
}

std::vector<double> ValueReader::user_values(const store::Layer& layer, const store::Node& node,
                                             const Channel& channel) {
  std::vector<double> values(node.count);
  read(layer, node, channel, [&](auto stored) {
    std::ranges::transform(stored, values.begin(), [&](auto value) {
      return static_cast<double>(value) * channel.scale + channel.shift;
    });
  });
  return values;
}

std::span<const std::uint8_t> ValueReader::spacings(const store::Layer& layer,
                                                    const store::Node& node) {
  layer.read_spacings(node, values_.as<std::uint8_t>(), codec_);
  return {values_.as<std::uint8_t>(), node.count};
}

std::span<const float> ValueReader::weights(const store::Layer& layer, const store::Node& node,
                                            std::uint32_t component) {
  layer.read_weights(node, component, values_.as<float>(), codec_);
  return {values_.as<float>(), node.count};
}

std::vector<std::uint32_t> ValueReader::select(const store::Layer& layer, const store::Node& node,
                                               std::span<const Filter> filters) {
  std::vector<std::uint8_t> kept(node.count, 1);
  std::vector<std::uint8_t> passed;
  for (const Filter& filter : filters) {
    passed.assign(node.count, 0);
    read(layer, node, filter.channel, [&]<class T>(std::span<const T> stored) {
      std::uint8_t* __restrict marks = passed.data();
      for (const Interval& interval : filter.intervals) {
        const auto [low, high] = in_stored_units<T>(interval, filter.channel);
        for (std::size_t i = 0; i < stored.size(); ++i) {
          const auto value = static_cast<double>(stored[i]);
          marks[i] |= static_cast<std::uint8_t>(static_cast<int>(value >= low) & (value <= high));
        }
      }
    });
    std::ranges::transform(kept, passed, kept.begin(), std::bit_and());
  }
  std::vector<std::uint32_t> indices(node.count + 1);
  std::size_t count = 0;
  for (std::uint32_t i = 0; i < node.count; ++i) {
    indices[count] = i;
    count += kept[i];
  }
  indices.resize(count);
  return indices;
}

}  // namespace lodestream::stream
