// The points of a cube become one. It has their whole weight, their weighted mean position and
// colour, their area as far as the cube has room, and the other attributes of one of them, drawn by
// weight. So the sum of weight times colour is kept, under any colormap.

#include <bit>
#include <type_traits>

#include "scene/point_buffer.hpp"
#include "tiler/coarsener.hpp"
#include "tiler/spacing.hpp"

namespace lodestream::tiler {
namespace {

// Means are rounded to a power of two below this share of a side: that is invisible, and the zeros
// cost nothing to store.
constexpr double kGrainPerSide = 1.0 / 12;

template <class T>
T load(const std::byte* vector, int axis) {
  T value;
  std::memcpy(&value, vector + axis * sizeof(T), sizeof value);
  return value;
}

template <class T>
void store(std::byte* vector, int axis, T value) {
  std::memcpy(vector + axis * sizeof(T), &value, sizeof value);
}

struct Coarsening {
  const Schema& schema;
  const Lattice& lattice;
  Level level;
  Box bounds;
  std::uint8_t color_depth;  // as `LayerBuild` has it
};

// Stores mean positions.
template <class T>
class PositionRounder {
 public:
  explicit PositionRounder(const Coarsening& how) : bounds_(how.bounds) {
    for (int axis = 0; axis < 3; ++axis) {
      const double most = kGrainPerSide * side_of(how.level) / std::abs(how.lattice.scale[axis]);
      const double least = std::is_integral_v<T> ? 1 : 0x1p-500;
      grain_[axis] = std::ldexp(1.0, std::ilogb(std::clamp(most, least, 0x1p500)));
    }
  }

  [[nodiscard]] T operator()(int axis, double mean) const {
    // The last bit of the sum is the grain.
    const double large = 0x1.8p52 * grain_[axis];
    if (std::abs(mean) < large / 4) mean = (mean + large) - large;
    return static_cast<T>(std::min(std::max(mean, bounds_.min[axis]), bounds_.max[axis]));
  }

 private:
  Box bounds_;
  glm::dvec3 grain_;
};

// The steps of spacing by which `count` points' area is more than one's: half its logarithm,
// and one more, since their mean lies inside their outline.
int growth_of(std::size_t count) {
  static_assert(kSpacingSteps == 4);
  return count > 1 ? static_cast<int>(std::bit_width(std::uint64_t{count} * count)) : 0;
}

// `Color` is void where colours are not blended.
template <class Position, class Color>
std::size_t merge_cubes(const OrderedPoints points, const Coarsening& how,
                        std::size_t color_offset) {
  const std::size_t size = how.schema.record_size;
  const PositionRounder<Position> round_position(how);
  const int full_spacing = spacing_code(how.level - kLevelOfUnit) + 1;
  // Only eight bits of a colour are drawn, and a low byte that repeats them costs nothing to store.
  const int unseen_bits = how.color_depth == 16 ? 8 : 0;
  std::size_t kept = 0;
  for (std::size_t first = 0, end = 0; first < points.count; first = end, ++kept) {
    double total = 0;
    glm::dvec3 position{0};
    glm::dvec3 color{0};
    std::size_t chosen = first;
    do {
      const std::byte* record = points.records + end * size;
      const double weight = points.weights[end];
      total += weight;
      chosen = chance_of(end) * total < weight ? end : chosen;
      for (int axis = 0; axis < 3; ++axis) {
        position[axis] += weight * static_cast<double>(load<Position>(record, axis));
        if constexpr (std::is_integral_v<Color>) {
          color[axis] += weight * (load<Color>(record + color_offset, axis) >> unseen_bits);
        } else if constexpr (std::is_floating_point_v<Color>) {
          color[axis] += weight * load<Color>(record + color_offset, axis);
        }
      }
      ++end;
    } while (end < points.count && points.gaps[end] < how.level);

    std::byte* merged = points.records + kept * size;
    const std::byte* source = points.records + chosen * size;
    if (merged + size + kRecordSlack <= source) {
      copy_record(merged, source, size);
    } else {
      std::memmove(merged, source, size);
    }
    const double share = 1 / total;
    const double dither = chance_of(~kept);
    for (int axis = 0; axis < 3; ++axis) {
      store(merged, axis, round_position(axis, position[axis] * share));
      if constexpr (std::is_integral_v<Color>) {
        const int mean = std::min(static_cast<int>(color[axis] * share + dither), 0xFF);
        store(merged + color_offset, axis, static_cast<Color>(mean | mean << unseen_bits));
      } else if constexpr (std::is_floating_point_v<Color>) {
        store(merged + color_offset, axis, static_cast<Color>(color[axis] * share));
      }
    }
    const int own = points.spacings[chosen];
    const int grown = std::min({own + growth_of(end - first), full_spacing, 255});
    points.spacings[kept] = static_cast<std::uint8_t>(std::max(own, grown));
    points.gaps[kept] = points.gaps[first];
    points.weights[kept] = shorten(static_cast<float>(total));
  }
  return kept;
}

template <class Position>
std::size_t merge_cubes(const OrderedPoints& points, const Coarsening& how) {
  const Field* color = how.schema.find(field_names::kColor);
  if (color != nullptr && color->components == 3 && how.color_depth != 0) {
    const std::size_t at = color->offset;
    if (color->type == ScalarType::u8) return merge_cubes<Position, std::uint8_t>(points, how, at);
    if (color->type == ScalarType::u16)
      return merge_cubes<Position, std::uint16_t>(points, how, at);
    if (color->type == ScalarType::f32) return merge_cubes<Position, float>(points, how, at);
    if (color->type == ScalarType::f64) return merge_cubes<Position, double>(points, how, at);
  }
  return merge_cubes<Position, void>(points, how, 0);
}

class PointCoarsener final : public Coarsener {
 public:
  explicit PointCoarsener(const LayerBuild& layer) : layer_(layer), schema_(layer.schema()) {}

  // The light of a point goes with its area.
  store::Node measure_leaf(const OrderedPoints& leaf) override {
    std::fill_n(leaf.weights, leaf.count, 1.0F);
    const Field* radius = schema_.radius();
    for (std::size_t i = 0; radius != nullptr && i < leaf.count; ++i) {
      const double value = radius->read(leaf.records + i * schema_.record_size);
      leaf.weights[i] = weight_of_radius(value * radius->scale + radius->shift);
    }
    return {.bounds =
                measure_spacings(schema_, layer_.lattice,
                                 {leaf.records, leaf.count * schema_.record_size}, leaf.spacings)};
  }

  store::Node coarsen(const OrderedPoints& points, const Forest& below, Level level) override {
    const Coarsening how{schema_, layer_.lattice, level, below.bounds, layer_.color_depth};
    const ScalarType type = schema_.position().type;
    const std::size_t count = type == ScalarType::i32   ? merge_cubes<std::int32_t>(points, how)
                              : type == ScalarType::i64 ? merge_cubes<std::int64_t>(points, how)
                              : type == ScalarType::f32 ? merge_cubes<float>(points, how)
                                                        : merge_cubes<double>(points, how);
    return {.error = side_of(level) * layer_.lattice.unit,
            .count = static_cast<std::uint32_t>(count)};
  }

 private:
  const LayerBuild& layer_;
  const Schema& schema_;
};

}  // namespace

std::unique_ptr<Coarsener> make_point_coarsener(const LayerBuild& layer) {
  return std::make_unique<PointCoarsener>(layer);
}

}  // namespace lodestream::tiler
