#include "tiler/coarsen.hpp"

#include <type_traits>

#include "tiler/spacing.hpp"

namespace lodestream::tiler {
namespace {

constexpr std::size_t kCubesAtOnce = 512;

// Some cubes: cube `i` has the points from `starts[i]` up to `starts[i + 1]`.
struct Cubes {
  std::array<std::uint32_t, kCubesAtOnce + 1> starts;
  std::size_t count = 0;
};

void find_cubes(const OrderedPoints& points, std::size_t first, Level level, Cubes& cubes) {
  cubes.starts[0] = static_cast<std::uint32_t>(first);
  std::size_t ended = 0;
  for (std::size_t i = first + 1; i < points.count && ended < kCubesAtOnce; ++i) {
    cubes.starts[ended + 1] = static_cast<std::uint32_t>(i);
    ended += points.gaps[i] >= level ? 1 : 0;
  }
  if (ended < kCubesAtOnce) cubes.starts[++ended] = static_cast<std::uint32_t>(points.count);
  cubes.count = ended;
}

// Cubes hold a few points each, so a loop over each would end unpredictably. One loop over all the
// points, which starts its sums afresh at each gap, has no such branch.
template <class T, class Store>
void average(const OrderedPoints& points, const Cubes& cubes, Level level, std::size_t offset,
             std::size_t stride, const Store& store) {
  using Sum = std::conditional_t<std::is_integral_v<T>, std::int64_t, double>;
  std::array<std::array<Sum, 3>, kCubesAtOnce + 1> sums;
  std::array<Sum, 3> sum{};
  const std::size_t first = cubes.starts[0];
  const std::size_t end = cubes.starts[cubes.count];
  std::size_t cube = 0;
  for (std::size_t i = first; i < end; ++i) {
    const auto fresh = static_cast<std::size_t>(points.gaps[i] >= level) & (i != first ? 1 : 0);
    cube += fresh;
    for (std::size_t axis = 0; axis < 3; ++axis) {
      T value;
      std::memcpy(&value, points.records + i * stride + offset + axis * sizeof(T), sizeof(T));
      sum[axis] = sum[axis] * static_cast<Sum>(1 - fresh) + static_cast<Sum>(value);
      sums[cube][axis] = sum[axis];
    }
  }
  for (cube = 0; cube < cubes.count; ++cube) {
    const double share = 1.0 / (cubes.starts[cube + 1] - cubes.starts[cube]);
    std::array<T, 3> mean;
    for (std::size_t axis = 0; axis < 3; ++axis) {
      const double exact = static_cast<double>(sums[cube][axis]) * share;
      mean[axis] = static_cast<T>(std::is_integral_v<T> ? exact + std::copysign(0.5, exact) : exact);
    }
    store(cube, mean);
  }
}

}  // namespace

std::size_t coarsen(const Schema& schema, OrderedPoints points, Level level, bool blend_colors) {
  const std::size_t size = schema.record_size;
  const Field* color = blend_colors ? schema.find(field_names::kColor) : nullptr;
  const std::uint8_t least_spacing = spacing_code(level - kLevelOfUnit);
  std::vector<std::byte> merged(kCubesAtOnce * size + kRecordSlack);
  Cubes cubes;
  std::size_t kept = 0;
  for (std::size_t first = 0; first < points.count; first = cubes.starts[cubes.count]) {
    find_cubes(points, first, level, cubes);
    const auto middle = [&](std::size_t cube) {
      return (std::size_t{cubes.starts[cube]} + cubes.starts[cube + 1]) / 2;
    };
    for (std::size_t cube = 0; cube < cubes.count; ++cube) {
      copy_record(&merged[cube * size], points.records + middle(cube) * size, size);
    }
    const auto mean_of = [&]<class T>(T, const Field& field, const auto& adjust) {
      average<T>(points, cubes, level, field.offset, size, [&](std::size_t cube, auto mean) {
        for (T& value : mean) value = adjust(value);
        std::memcpy(&merged[cube * size + field.offset], mean.data(), sizeof mean);
      });
    };
    visit(schema.position().type,
          [&](auto zero) { mean_of(zero, schema.position(), std::identity()); });
    if (color != nullptr && color->type == ScalarType::u8) {
      mean_of(std::uint8_t{}, *color, std::identity());
    } else if (color != nullptr) {
      // Only eight bits are drawn, and a low byte that repeats the high one costs nothing to store.
      mean_of(std::uint16_t{}, *color, [](std::uint16_t value) {
        return value > 0xFF ? static_cast<std::uint16_t>((value >> 8) * 0x101) : value;
      });
    }

    std::memcpy(points.records + kept * size, merged.data(), cubes.count * size);
    for (std::size_t cube = 0; cube < cubes.count; ++cube, ++kept) {
      points.spacings[kept] = std::max(points.spacings[middle(cube)], least_spacing);
      points.gaps[kept] = points.gaps[cubes.starts[cube]];
    }
  }
  return kept;
}

}  // namespace lodestream::tiler
