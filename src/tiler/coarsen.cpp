#include "tiler/coarsen.hpp"

#include <bit>
#include <type_traits>

#include "scene/point_buffer.hpp"
#include "tiler/kernels.hpp"
#include "tiler/spacing.hpp"

namespace lodestream::tiler {
namespace {

// Whole-number means are rounded to a power of two below this share of a side: that is invisible,
// and the zeros cost nothing to store.
constexpr double kGrainPerSide = 1.0 / 12;

template <class T>
T load(const std::byte* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

// Some cubes in a row. Four points spread through a cube stand for it, however many it has, which
// spares the loops a branch that could not be predicted.
class Cubes {
 public:
  static constexpr std::size_t kMost = 512;

  Cubes(const OrderedPoints& points, std::size_t first, Level level, std::size_t record_size)
      : points_(points), record_size_(record_size) {
    starts_[0] = static_cast<std::uint32_t>(first);
    count_ = find_at_least({points.gaps, points.count}, first + 1, level, kMost, &starts_[1]);
    if (count_ < kMost) starts_[++count_] = static_cast<std::uint32_t>(points.count);
  }

  [[nodiscard]] std::size_t count() const { return count_; }
  [[nodiscard]] std::size_t start(std::size_t cube) const { return starts_[cube]; }
  [[nodiscard]] std::size_t size(std::size_t cube) const { return start(cube + 1) - start(cube); }
  [[nodiscard]] std::size_t middle(std::size_t cube) const { return start(cube) + size(cube) / 2; }

  // Sets the three scalars at `offset` of each cube's record in `merged` to `finish(axis, sum)`.
  template <class T, class Finish>
  void blend(std::size_t offset, std::byte* merged, Finish finish) const {
    using Sum = std::conditional_t<std::is_integral_v<T>, std::int64_t, double>;
    const std::byte* values = points_.records + offset;
    const std::size_t stride = record_size_;
    for (std::size_t cube = 0, count = count_; cube < count; ++cube) {
      std::array<Sum, 3> sums{};
      for (std::size_t eighth = 1; eighth < 8; eighth += 2) {
        const std::byte* from = values + (start(cube) + size(cube) * eighth / 8) * stride;
        for (std::size_t axis = 0; axis < 3; ++axis) {
          sums[axis] += static_cast<Sum>(load<T>(from + axis * sizeof(T)));
        }
      }
      for (std::size_t axis = 0; axis < 3; ++axis) {
        const auto mean = static_cast<T>(finish(axis, sums[axis]));
        std::memcpy(merged + cube * stride + offset + axis * sizeof(T), &mean, sizeof mean);
      }
    }
  }

 private:
  const OrderedPoints& points_;
  std::size_t record_size_;
  std::array<std::uint32_t, 1 + kMost + kFindSlack> starts_;
  std::size_t count_;
};

template <class T>
void blend_positions(const Cubes& cubes, const Coarsening& how, std::byte* merged) {
  if constexpr (std::is_integral_v<T>) {
    std::array<std::int64_t, 3> grain;
    std::array<std::int64_t, 3> low;
    std::array<std::int64_t, 3> high;
    for (int axis = 0; axis < 3; ++axis) {
      const double most = kGrainPerSide * side_of(how.level) / std::abs(how.lattice.scale[axis]);
      const auto i = static_cast<std::size_t>(axis);
      grain[i] = std::int64_t{1} << std::ilogb(std::clamp(most, 1.0, 0x1p40));
      low[i] = static_cast<std::int64_t>(how.bounds.min[axis]);
      high[i] = static_cast<std::int64_t>(how.bounds.max[axis]);
    }
    cubes.blend<T>(0, merged, [=](std::size_t axis, std::int64_t sum) {
      const std::int64_t rounded = ((sum + 2 * grain[axis]) >> 2) & -grain[axis];
      return std::min(std::max(rounded, low[axis]), high[axis]);
    });
  } else {
    cubes.blend<T>(0, merged, [](std::size_t, double sum) { return sum / 4; });
  }
}

void blend_colors(const Cubes& cubes, const Field& color, std::byte* merged) {
  // Only eight bits are drawn, and a low byte that repeats the high one costs nothing to store.
  const auto finish = [](std::size_t, std::int64_t sum) {
    const std::int64_t mean = (sum + 2) >> 2;
    return mean > 0xFF ? (mean >> 8) * 0x101 : mean;
  };
  if (color.type == ScalarType::u8) cubes.blend<std::uint8_t>(color.offset, merged, finish);
  if (color.type == ScalarType::u16) cubes.blend<std::uint16_t>(color.offset, merged, finish);
}

// The steps of spacing by which `count` points' area is more than one's: half its logarithm.
int growth_of(std::size_t count) {
  static_assert(kSpacingSteps == 4);
  return static_cast<int>(std::bit_width(std::uint64_t{count} * count)) - 1;
}

}  // namespace

std::size_t coarsen(OrderedPoints points, const Coarsening& how) {
  const std::size_t size = how.schema.record_size;
  const Field* color = how.blend_colors ? how.schema.find(field_names::kColor) : nullptr;
  const int full_spacing = spacing_code(how.level - kLevelOfUnit);
  std::vector<std::byte> buffer(Cubes::kMost * size + kRecordSlack);
  std::byte* merged = buffer.data();
  std::size_t kept = 0;
  for (std::size_t first = 0; first < points.count;) {
    const Cubes cubes(points, first, how.level, size);
    for (std::size_t cube = 0; cube < cubes.count(); ++cube) {
      copy_record(merged + cube * size, points.records + cubes.middle(cube) * size, size);
    }
    visit(how.schema.position().type, [&]<class T>(T) {
      if constexpr (sizeof(T) >= 4 && std::is_signed_v<T>) blend_positions<T>(cubes, how, merged);
    });
    if (color != nullptr) blend_colors(cubes, *color, merged);

    std::memcpy(points.records + kept * size, merged, cubes.count() * size);
    for (std::size_t cube = 0; cube < cubes.count(); ++cube, ++kept) {
      const int own = points.spacings[cubes.middle(cube)];
      const int grown = std::min(own + growth_of(cubes.size(cube)), full_spacing);
      points.spacings[kept] = static_cast<std::uint8_t>(std::max(own, grown));
      points.gaps[kept] = points.gaps[cubes.start(cube)];
    }
    first = cubes.start(cubes.count());
  }
  return kept;
}

}  // namespace lodestream::tiler
