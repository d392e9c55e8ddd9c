#include <bit>
#include <cmath>
#include <glm/matrix.hpp>
#include <numbers>

#include "scene/splat_buffer.hpp"
#include "stream/luxar/packing.hpp"

namespace lodestream::luxar {
namespace {

SplatFormat splat_format() {
  return {.peak = SplatPeak::mass, .factored = true};
}

constexpr std::size_t row_start(std::size_t row) {
  return row * (row + 1) / 2;
}

// The Cholesky factor of the covariance on `dimensions` alone, from that on all. Both go row by
// row.
void marginal_factor(const float* whole, std::span<const std::size_t> dimensions, double* factor) {
  for (std::size_t row = 0; row < dimensions.size(); ++row) {
    for (std::size_t column = 0; column <= row; ++column) {
      const std::size_t a = dimensions[row];
      const std::size_t b = dimensions[column];
      double rest = 0;
      for (std::size_t k = 0; k <= std::min(a, b); ++k)
        rest += double{whole[row_start(a) + k]} * whole[row_start(b) + k];
      for (std::size_t k = 0; k < column; ++k)
        rest -= factor[row_start(row) + k] * factor[row_start(column) + k];
      factor[row_start(row) + column] = column == row ? std::sqrt(std::max(rest, 1e-60))
                                                      : rest / factor[row_start(column) + column];
    }
  }
}

// Cuts splats, and finds their shapes in the coordinates of buffers.
class Shaper {
 public:
  Shaper(const Piece& piece, const Vertices& splats)
      : cuts_(piece.section.cuts),
        splats_(splats),
        factors_(splats.read_factors()),
        stride_(row_start(piece.geometry.positions.columns())),
        floor_(std::exp(-0.5 * std::pow(piece.leaf.look->optics->truncation, 2))) {
    for (std::size_t axis = 0; axis < 3; ++axis) {
      if (!piece.scene.columns[axis]) continue;
      shown_.push_back(*piece.scene.columns[axis]);
      axes_.push_back(axis);
    }
    are_first_ = shown_ == std::vector<std::size_t>{0, 1, 2};
    for (const Cut& cut : cuts_) {
      if (!cut.discrete) through_.push_back(cut.dimension);
    }
    scratch_.resize(row_start(through_.size()));
    away_.resize(through_.size());
  }

  // What the cuts leave of its amplitude.
  double share_of(std::size_t i) {
    std::size_t row = 0;
    double square = 0;
    if (!through_.empty()) marginal_factor(&factors_[i * stride_], through_, scratch_.data());
    for (const Cut& cut : cuts_) {
      double away = splats_.coordinate(i, cut.dimension) - cut.at;
      if (cut.discrete) {
        if (std::abs(away) <= cut.reach) continue;
        return 0;
      }
      for (std::size_t k = 0; k < row; ++k) away -= scratch_[row_start(row) + k] * away_[k];
      away_[row] = away / scratch_[row_start(row) + row];
      square += away_[row] * away_[row];
      ++row;
    }
    return row == 0 ? 1 : (std::exp(-0.5 * square) - floor_) / (1 - floor_);
  }

  // Along an axis that it lacks, a splat has the geometric mean of its other deviations.
  [[nodiscard]] std::array<float, 6> shape_of(std::size_t i) const {
    std::array<float, 6> shape{};
    const float* whole = &factors_[i * stride_];
    if (are_first_) {
      std::copy_n(whole, shape.size(), shape.begin());
      return shape;
    }
    std::array<double, 6> factor{};
    marginal_factor(whole, shown_, factor.data());
    double product = 1;
    for (std::size_t row = 0; row < shown_.size(); ++row) product *= factor[row_start(row) + row];
    if (shown_.size() < 3) {
      shape[0] = shape[2] = shape[5] =
          static_cast<float>(shown_.size() == 2 ? std::sqrt(product) : product);
    }
    for (std::size_t row = 0; row < shown_.size(); ++row) {
      for (std::size_t column = 0; column <= row; ++column)
        shape[row_start(axes_[row]) + axes_[column]] =
            static_cast<float>(factor[row_start(row) + column]);
    }
    return shape;
  }

  // The integral of the profile along a line through its middle, in deviations.
  [[nodiscard]] double depth_of_profile(double truncation) const {
    return std::sqrt(2 * std::numbers::pi) * std::erf(truncation / std::numbers::sqrt2) -
           2 * truncation * floor_;
  }

 private:
  std::span<const Cut> cuts_;
  const Vertices& splats_;
  std::vector<float> factors_;
  std::size_t stride_;
  double floor_;
  std::vector<std::size_t> shown_;    // dimensions
  std::vector<std::size_t> axes_;     // of the buffer, for each of those
  std::vector<std::size_t> through_;  // the continuous dimensions that are cut
  bool are_first_ = false;
  std::vector<double> scratch_;
  std::vector<double> away_;
};

float norm_of(const std::array<float, 6>& shape) {
  float square = 0;
  for (const float entry : shape) square += entry * entry;
  return std::sqrt(square);
}

std::unique_ptr<Buffer> pack_splats(const Piece& piece, const Common& /*common*/) {
  const Vertices splats(piece);
  const LayerLook& look = *piece.leaf.look;
  Shaper shaper(piece, splats);
  std::vector<float> amplitudes = splats.read(piece.geometry.amplitudes);
  std::vector<std::uint32_t> kept;
  std::vector<std::array<float, 6>> shapes;
  kept.reserve(splats.count());
  shapes.reserve(splats.count());
  for (std::uint32_t i = 0; i < splats.count(); ++i) {
    if (!splats.passes(i) || !(amplitudes[i] > 0 && amplitudes[i] < kEndless)) continue;
    amplitudes[i] *= static_cast<float>(shaper.share_of(i));
    if (!(amplitudes[i] > 0)) continue;
    const std::array<float, 6> shape = shaper.shape_of(i);
    if (!std::isnormal(norm_of(shape))) continue;
    kept.push_back(i);
    shapes.push_back(shape);
  }
  if (kept.empty()) return nullptr;
  const std::vector<glm::vec4> colors = splats.colors(amplitudes);

  auto buffer = std::make_unique<SplatBuffer>();
  buffer->format = splat_format();
  buffer->count = kept.size();
  buffer->memory = Pages(buffer->format.bytes_for(kept.size()), Pages::Touch::now);
  const bool folds = only_gives_light(look);
  if (!folds) buffer->color_scale = scale_of(colors);
  const float truncation = look.optics->truncation;
  double gain = piece.leaf.node->appearance.display_gain;
  if (look.sums()) {
    gain *= shaper.depth_of_profile(truncation) *
            std::abs(glm::determinant(glm::dmat3(piece.leaf.to_world)));
  }
  float* const peaks = buffer->plane(0);
  for (std::size_t first = 0; first < kept.size(); first += kBlockSplats) {
    SplatBlock& block = buffer->blocks()[first / kBlockSplats];
    BlockBounds bounds = kNoBounds;
    for (std::size_t k = 0; k < kBlockSplats; ++k) {
      const std::size_t at = std::min(first + k, kept.size() - 1);
      const std::uint32_t i = kept[at];
      const std::array<float, 6>& shape = shapes[at];
      const glm::vec3 place = splats.place(i);
      const std::uint32_t upper_half = (std::bit_cast<std::uint32_t>(norm_of(shape)) >> 16) + 1;
      const auto norm = std::bit_cast<float>(upper_half << 16);
      const float scale = folds ? std::max(brightest(colors[i]), 1e-20F) : buffer->color_scale;
      const float per_length = kStepsPerFactor / norm;
      const float per_light = kStepsPerFactor / scale;
      for (int axis = 0; axis < 3; ++axis) {
        block.position[axis][k] = place[axis];
        block.color[axis][k] = nearest_code<std::int16_t>(colors[i][axis] * per_light);
      }
      for (std::size_t e = 0; e < 4; ++e)
        block.rotation[e][k] = nearest_code<std::int16_t>(shape[e] * per_length);
      for (std::size_t e = 0; e < 2; ++e)
        block.log_scale[e][k] =
            static_cast<std::uint16_t>(nearest_code<std::int16_t>(shape[4 + e] * per_length));
      block.log_scale[2][k] = static_cast<std::uint16_t>(upper_half);
      const double volume = look.sums() ? std::abs(double{shape[0]} * shape[2] * shape[5]) : 1;
      peaks[first + k] = static_cast<float>(
          std::min(gain * volume * amplitudes[i] * colors[i].a * (folds ? scale : 1), 1e37));
      include(bounds, place, truncation * norm);
    }
    buffer->bounds()[first / kBlockSplats] = bounds;
  }
  return buffer;
}

}  // namespace

Packer splat_packer() {
  return {[](const LeafStyle&, const Geometry&, std::size_t count) {
            return splat_format().bytes_for(count);
          },
          pack_splats};
}

}  // namespace lodestream::luxar
