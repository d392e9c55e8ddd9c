// The splats of a cube merge into the one Gaussian that has their mean and covariance. A splat that
// is large beside the cube waits for a level that suits it, since it would swallow the others.
#define GLM_ENABLE_EXPERIMENTAL
#include <glm/gtc/quaternion.hpp>
#include <glm/gtx/component_wise.hpp>
#include <glm/gtx/pca.hpp>

#include "scene/splat_buffer.hpp"
#include "scene/splat_shape.hpp"
#include "tiler/coarsener.hpp"
#include "tiler/kernels.hpp"

namespace lodestream::tiler {
namespace {

// A splat merges in cubes whose side is at least this share of its longest deviation.
constexpr double kSidePerDeviation = 0.5;
// Drawing widens every splat by 0.3 square pixels, so that small ones weigh more than their area.
// This is that area in squared sides, at the size at which a level is shown.
constexpr double kWidening = 0.25;

constexpr std::size_t kMostColors = 3 + harmonics_of_degree(kMaxSplatDegree);

SplatRecord record_at(const std::byte* record) {
  SplatRecord splat;
  std::memcpy(&splat, record, sizeof splat);
  return splat;
}

glm::dvec3 position_of(const SplatRecord& splat) {
  return {splat.position[0], splat.position[1], splat.position[2]};
}

glm::dmat3 covariance_of(const SplatRecord& splat, const glm::dvec3& deviations) {
  constexpr double kStep = 1 / SplatRecord::kStepsPerRotation;
  glm::dmat3 axes = glm::mat3_cast(kStep * glm::dquat::wxyz(splat.rotation[0], splat.rotation[1],
                                                            splat.rotation[2], splat.rotation[3]));
  for (int axis = 0; axis < 3; ++axis) axes[axis] *= deviations[axis];
  return axes * glm::transpose(axes);
}

void set_shape(SplatRecord& splat, const glm::dmat3& covariance) {
  // The solver's tolerance is absolute.
  constexpr double kTrace = 1e3;
  const double trace = std::max(covariance[0][0] + covariance[1][1] + covariance[2][2], 1e-100);
  glm::dvec3 variances;
  glm::dmat3 axes;
  if (glm::findEigenvaluesSymReal(covariance * (kTrace / trace), variances, axes) != 3) {
    variances = glm::dvec3(kTrace / 3);
    axes = glm::dmat3(1);
  }
  axes[2] = glm::cross(axes[0], axes[1]);
  const glm::dquat turn = glm::quat_cast(axes);
  const double steps = std::copysign(SplatRecord::kStepsPerRotation, turn.w);
  for (int i = 0; const double part : {turn.w, turn.x, turn.y, turn.z}) {
    splat.rotation[i++] = nearest_code<std::int16_t>(static_cast<float>(part * steps));
  }
  for (int axis = 0; axis < 3; ++axis) {
    const auto variance = static_cast<float>(std::max(variances[axis], 0.0) * trace / kTrace);
    splat.log_scale[axis] = log_scale_code(0.5F * std::log(variance));
  }
}

// Weighted sums over the splats of one cube. Positions count from that of the first.
class Merger {
 public:
  explicit Merger(std::size_t colors) : colors_(colors) {}

  void add(const std::byte* record, const glm::dvec3& deviations, const SplatWeights& own,
           double widening) {
    const SplatRecord splat = record_at(record);
    if (weight_ == 0) anchor_ = position_of(splat);
    const double weight = own.cover + widening * own.crowd + 1e-60;
    const glm::dvec3 offset = position_of(splat) - anchor_;
    weight_ += weight;
    offset_ += weight * offset;
    moments_ += weight * (covariance_of(splat, deviations) + glm::outerProduct(offset, offset));
    opacity_ += weight * splat.opacity;
    sums_ += glm::dvec3(own.cover, own.crowd, own.mass);
    glow_ += double{own.mass} * glm::dvec3(own.glow[0], own.glow[1], own.glow[2]);
    std::array<std::int16_t, kMostColors> codes;
    std::memcpy(codes.data(), record + offsetof(SplatRecord, color), 2 * colors_);
    for (std::size_t i = 0; i < colors_; ++i) color_[i] += weight * codes[i];
  }

  // Leaves any field after the harmonics as it is.
  SplatWeights write(std::byte* record, const Box& bounds) const {
    SplatRecord splat{};
    const double share = 1 / weight_;
    const glm::dvec3 mean = offset_ * share;
    const glm::vec3 centre = glm::clamp(anchor_ + mean, bounds.min, bounds.max);
    for (int axis = 0; axis < 3; ++axis) splat.position[axis] = centre[axis];
    set_shape(splat, moments_ * share - glm::outerProduct(mean, mean));
    splat.opacity = nearest_code<std::uint16_t>(static_cast<float>(opacity_ * share));
    std::memcpy(record, &splat, sizeof splat);
    std::array<std::int16_t, kMostColors> codes;
    for (std::size_t i = 0; i < colors_; ++i) {
      codes[i] = nearest_code<std::int16_t>(static_cast<float>(color_[i] * share));
    }
    std::memcpy(record + offsetof(SplatRecord, color), codes.data(), 2 * colors_);
    const glm::vec3 sums = glm::min(sums_, 1e37);
    const glm::vec3 glow = glow_ / std::max(sums_.z, 1e-300);
    return {shorten(sums.x),
            shorten(sums.y),
            shorten(sums.z),
            {shorten(glow.x), shorten(glow.y), shorten(glow.z)}};
  }

 private:
  std::size_t colors_;  // scalars, the harmonics included
  double weight_ = 0;
  glm::dvec3 anchor_{0};
  glm::dvec3 offset_{0};
  glm::dmat3 moments_{0};
  double opacity_ = 0;
  glm::dvec3 sums_{0};
  glm::dvec3 glow_{0};
  std::array<double, kMostColors> color_{};
};

// The spacing byte of a splat is the highest level at which it is too large to merge.
class SplatCoarsener final : public Coarsener {
 public:
  explicit SplatCoarsener(const LayerBuild& layer)
      : layer_(layer),
        size_(layer.schema().record_size),
        colors_(3 + harmonics_of_degree(splat_degree(layer.schema()))),
        stretch_(glm::compMax(layer.schema().stretch)) {}

  store::Node measure_leaf(const OrderedPoints& leaf) override {
    const auto shown = [](int code) {
      return static_cast<float>(std::max(code, 0) / SplatRecord::kStepsPerColor);
    };
    store::Node node;
    for (std::size_t i = 0; i < leaf.count; ++i) {
      const SplatRecord splat = record_at(leaf.records + i * size_);
      const glm::dvec3 deviations = deviations_of(splat);
      const double opacity = splat.opacity / SplatRecord::kStepsPerOpacity;
      const double strength = std::max(opacity - kLeastAlpha, 0.0);
      weights_of(leaf)[i] = {static_cast<float>(strength * splat_area(deviations)),
                             static_cast<float>(strength),
                             static_cast<float>(opacity * splat_volume(deviations)),
                             {shown(splat.color[0]), shown(splat.color[1]), shown(splat.color[2])}};
      node.bounds.add(position_of(splat));
      leaf.spacings[i] = take_in(deviations, node);
    }
    return node;
  }

  [[nodiscard]] std::size_t count_at(const OrderedPoints& points, Level level) const override {
    return Coarsener::count_at(points, level) +
           count_at_least({points.spacings, points.count}, level);
  }

  store::Node coarsen(const OrderedPoints& points, const Forest& below, Level level) override {
    store::Node parent{.error = side_of(level) * layer_.lattice.unit};
    const double side = parent.error / stretch_;
    const double widening = layer_.schema().antialiased ? 0 : kWidening * side * side;
    SplatWeights* weights = weights_of(points);
    std::vector<std::byte> first_small(size_);
    // Splats are kept no faster than they are read, so they can take the same places.
    const auto keep = [&](const std::byte* record, const SplatWeights own, Level& gap) {
      const std::uint32_t to = parent.count++;
      std::memmove(points.records + to * size_, record, size_);
      weights[to] = own;
      points.spacings[to] = take_in(deviations_of(record_at(points.records + to * size_)), parent);
      points.gaps[to] = std::exchange(gap, 0);
    };
    for (std::size_t i = 0; i < points.count;) {
      Level gap = points.gaps[i];
      Merger merger(colors_);
      std::size_t small = 0;
      SplatWeights merged{};
      for (const std::size_t first = i; i == first || (i < points.count && points.gaps[i] < level);
           ++i) {
        const std::byte* record = points.records + i * size_;
        if (points.spacings[i] >= level) {
          keep(record, weights[i], gap);
          continue;
        }
        if (small++ == 0) {
          std::memcpy(first_small.data(), record, size_);
          merged = weights[i];
        }
        merger.add(record, deviations_of(record_at(record)), weights[i], widening);
      }
      if (small > 1) merged = merger.write(first_small.data(), below.bounds);
      if (small > 0) keep(first_small.data(), merged, gap);
    }
    return parent;
  }

 private:
  static SplatWeights* weights_of(const OrderedPoints& points) {
    return reinterpret_cast<SplatWeights*>(points.weights);
  }

  [[nodiscard]] glm::dvec3 deviations_of(const SplatRecord& splat) const {
    return deviations_(splat.log_scale[0], splat.log_scale[1], splat.log_scale[2]);
  }

  // Widens the reach of `node` to a splat, and returns that splat's spacing byte.
  Level take_in(const glm::dvec3& deviations, store::Node& node) const {
    const double longest = glm::compMax(deviations) * stretch_;
    node.reach = std::max(node.reach, kSplatReach * longest);
    return clamp_level(level_above(kSidePerDeviation * longest / layer_.lattice.unit) - 1);
  }

  const LayerBuild& layer_;
  std::size_t size_;
  std::size_t colors_;
  double stretch_;
  Deviations deviations_;
};

}  // namespace

std::unique_ptr<Coarsener> make_splat_coarsener(const LayerBuild& layer) {
  return std::make_unique<SplatCoarsener>(layer);
}

}  // namespace lodestream::tiler
