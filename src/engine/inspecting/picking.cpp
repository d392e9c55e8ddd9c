// Everything is measured in a space that is sheared so that the pixel's ray is its z axis, and z is
// the depth.
#include "engine/inspecting/picking.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <glm/geometric.hpp>
#include <glm/gtc/quaternion.hpp>
#include <glm/matrix.hpp>

#include "scene/box.hpp"
#include "scene/line_buffer.hpp"
#include "scene/mesh_buffer.hpp"
#include "scene/point_buffer.hpp"
#include "scene/splat_buffer.hpp"

namespace lodestream::engine {
namespace {

// How far a click may miss.
constexpr double kSlackPixels = 8;
// A thin line counts as at least this far across from its middle.
constexpr double kLeastLineRadius = 2;
// Light that hides nothing is seen even against a surface that gives more.
constexpr double kClaimOfLight = 4;
// From far off, every element covers the pixel. At least this many of the nearest are weighed.
constexpr std::size_t kNearestWeighed = 8192;

double cross(const glm::dvec3& a, const glm::dvec3& b) {
  return a.x * b.y - a.y * b.x;
}

double longest_of(const glm::dmat3& axes) {
  return std::max({glm::length(axes[0]), glm::length(axes[1]), glm::length(axes[2])});
}

// The standard deviations of a splat along its own axes.
glm::dmat3 axes_of(const SplatBlock& block, std::size_t k) {
  const auto& turn = block.rotation;
  glm::dmat3 axes =
      glm::mat3_cast(glm::normalize(glm::dquat(turn[0][k], turn[1][k], turn[2][k], turn[3][k])));
  for (int axis = 0; axis < 3; ++axis) {
    axes[axis] *= std::exp(block.log_scale[axis][k] / SplatRecord::kStepsPerLogScale +
                           SplatRecord::kLeastLogScale);
  }
  return axes;
}

// What serves as those in a `factored` buffer.
glm::dmat3 factor_of(const SplatBlock& block, std::size_t k) {
  const auto& first = block.rotation;
  const auto later = [&](std::size_t entry) {
    return static_cast<std::int16_t>(block.log_scale[entry][k]);
  };
  const double step =
      std::bit_cast<float>(std::uint32_t{block.log_scale[2][k]} << 16) / kStepsPerFactor;
  return step * glm::dmat3(first[0][k], first[1][k], first[3][k], 0, first[2][k], later(0), 0, 0,
                           later(1));
}

class Probe {
 public:
  Probe(double x, double y, const Camera& camera, const render::Look& look)
      : camera_(camera), look_(look), focal_(camera.focal_length()) {
    const glm::dvec3 aside =
        glm::dvec3(x - 0.5 * camera.width, 0.5 * camera.height - y, 0) / focal_;
    const glm::dvec3 lean = camera.orthographic() ? glm::dvec3(0) : aside;
    shift_ = lean - aside;
    shear_ = glm::transpose(glm::dmat3(camera.right - lean.x * camera.forward,
                                       camera.up - lean.y * camera.forward, camera.forward));
  }

  void test(std::size_t index, const DrawItem& item) {
    item_ = index;
    buffer_ = item.buffer;
    borrowed_.reset();
    layer_ = buffer_->look ? buffer_->look.get() : &look_.layers[item.layer];
    basis_ = shear_ * buffer_->basis;
    origin_ = shear_ * (buffer_->origin - camera_.eye) + shift_;
    switch (buffer_->kind) {
      case ElementKind::points: {
        const auto& points = static_cast<const PointBuffer&>(*buffer_);
        return points.format.wide ? test_points<float>(points) : test_points<std::uint16_t>(points);
      }
      case ElementKind::splats:
        return test_splats(static_cast<const SplatBuffer&>(*buffer_));
      case ElementKind::lines:
        return test_lines(static_cast<const LineBuffer&>(*buffer_));
      case ElementKind::mesh:
        return test_mesh(static_cast<const MeshBuffer&>(*buffer_));
    }
  }

  [[nodiscard]] std::optional<Hit> best() {
    std::ranges::sort(covering_, {}, &Covering::order);
    std::optional<Hit> best = nearest_;
    double most = 0;
    double clear = 1;
    for (const Covering& each : covering_) {
      const double share = clear * each.alpha * (each.hides ? 1 : kClaimOfLight);
      if (share > most) best = each.hit;
      most = std::max(most, share);
      if (each.hides) clear *= 1 - each.alpha;
    }
    return best;
  }

 private:
  struct Covering {
    double depth;
    double pixels_off;
    double alpha;
    bool hides;
    Hit hit;

    [[nodiscard]] std::pair<double, double> order() const { return {depth, pixels_off}; }
  };

  [[nodiscard]] glm::dvec3 seen(const glm::dvec3& own) const { return origin_ + basis_ * own; }
  [[nodiscard]] double pixels_per_unit(double depth) const {
    return camera_.orthographic() ? focal_ : focal_ / depth;
  }
  [[nodiscard]] double pixels_off(const glm::dvec3& at) const {
    return std::sqrt(at.x * at.x + at.y * at.y) * pixels_per_unit(at.z);
  }

  // Whether a block could reach the ray, if its radius times `per_radius` is a world length. If
  // so, the elements of its buffer are at hand.
  [[nodiscard]] bool may_reach(const BlockBounds& block, double per_radius) {
    const Box box = Box{
        {block.min[0], block.min[1], block.min[2]},
        {block.max[0], block.max[1],
         block.max[2]}}.transformed(glm::dmat4(basis_));
    const glm::dvec3 low = box.min + origin_;
    const glm::dvec3 high = box.max + origin_;
    const double pixels =
        kSlackPixels + std::max(layer_->point_size.value_or(0), layer_->line_width.value_or(0));
    const double reach = 2 * per_radius * block.radius + pixels / pixels_per_unit(high.z);
    const bool reaches = high.z >= camera_.near_plane && std::max(low.x, low.y) <= reach &&
                         std::min(high.x, high.y) >= -reach;
    if (reaches && buffer_->residence && !borrowed_) borrowed_ = buffer_->residence->borrow();
    return reaches;
  }

  // `place` and `corner` are in the buffer's coordinates.
  void offer(const glm::dvec3& at, double alpha, const glm::dvec3& place,
             const glm::dvec3& corner) {
    if (!(at.z >= camera_.near_plane)) return;
    const double off = pixels_off(at);
    alpha *= layer_->opacity;
    if (layer_->opacity == 0 || !(alpha >= kLeastAlpha || off < nearest_off_)) return;
    const Hit hit{item_, buffer_->origin + buffer_->basis * place,
                  buffer_->origin + buffer_->basis * corner};
    const bool hides = layer_->blend == Blend::opaque || layer_->blend == Blend::normal;
    if (covering_.size() == 2 * kNearestWeighed) {
      std::ranges::nth_element(covering_, covering_.begin() + kNearestWeighed, {},
                               &Covering::order);
      covering_.resize(kNearestWeighed);
    }
    if (alpha >= kLeastAlpha) covering_.push_back({at.z, off, std::min(alpha, 1.0), hides, hit});
    if (off < nearest_off_) {
      nearest_off_ = off;
      nearest_ = hit;
    }
  }

  // Whether the cuts leave anything of a ball.
  template <class Elements>
  [[nodiscard]] bool survives_cuts(const Elements& elements, std::size_t i, double radius) const {
    for (std::size_t k = 0; k < elements.format.hidden.size(); ++k) {
      const HiddenAxis& axis = elements.format.hidden[k];
      const Slab& slab = look_.slabs[axis.slab];
      const float at = elements.hidden(k)[i];
      if (axis.soft && slab.at_value ? std::abs(at - slab.value) > radius
                                     : at < slab.low || at > slab.high)
        return false;
    }
    return true;
  }

  template <class Coordinate>
  void test_points(const PointBuffer& points) {
    const bool spaced = points.format.sizing == Sizing::spacing;
    const double widest = points.coarse || points.format.sizing == Sizing::own
                              ? camera_.height
                              : render::widest_point(*layer_, camera_.height);
    for (std::size_t b = 0; b < points.block_count(); ++b) {
      if (!may_reach(points.bounds()[b], look_.spacing_unit)) continue;
      const auto& block = points.memory.as<PointBlock<Coordinate>>()[b];
      for (std::size_t k = 0, i = b * kBlockPoints; k < kBlockPoints && i < points.count;
           ++k, ++i) {
        const double own = spaced
                               ? std::bit_cast<float>((block.looks[k] >> 24 << 21) + kSpacingBias)
                               : points.radii()[i];
        if (!survives_cuts(points, i, own)) continue;
        const glm::dvec3 place(block.axes[0][k], block.axes[1][k], block.axes[2][k]);
        const glm::dvec3 at = seen(place);
        const double across = layer_->point_size.value_or(
            std::min(2 * own * look_.spacing_unit * pixels_per_unit(at.z), widest));
        const double radii = pixels_off(at) / std::max(0.5 * across, 0.71);
        const bool opaque = layer_->blend == Blend::opaque;
        const bool covers = radii <= (opaque ? 1 : render::kGlowPerRadius);
        offer(at, !covers ? 0 : opaque ? 1 : std::exp(-radii * radii), place, place);
      }
    }
  }

  void test_splats(const SplatBuffer& splats) {
    constexpr double kFaintestGlow = 0.05;
    constexpr double kBlur = 0.3;  // square pixels
    const double longest = longest_of(splats.basis);
    for (std::size_t b = 0; b < splats.block_count(); ++b) {
      if (!may_reach(splats.bounds()[b], std::max(longest, look_.spacing_unit))) continue;
      const SplatBlock& block = splats.blocks()[b];
      for (std::size_t k = 0, i = b * kBlockSplats; k < kBlockSplats && i < splats.count;
           ++k, ++i) {
        const glm::dvec3 place(block.position[0][k], block.position[1][k], block.position[2][k]);
        const glm::dvec3 at = seen(place);
        const glm::dmat3 shape = splats.format.factored ? factor_of(block, k) : axes_of(block, k);
        if (!survives_cuts(splats, i, longest * longest_of(shape) / look_.spacing_unit)) continue;
        glm::dmat2 spread(kBlur / std::pow(pixels_per_unit(at.z), 2));
        for (int axis = 0; axis < 3; ++axis) {
          const glm::dvec2 side = basis_ * shape[axis];
          spread += glm::outerProduct(side, side);
        }
        const double power = glm::dot(glm::dvec2(at), glm::inverse(spread) * glm::dvec2(at));
        double opacity = block.opacity[0][k] / SplatRecord::kStepsPerOpacity;
        if (splats.format.factored) {  // whose light may be on any scale
          const double volume =
              layer_->sums() ? std::abs(glm::determinant(splats.basis * shape)) : 1;
          opacity = std::clamp(splats.plane(0)[i] / volume, kFaintestGlow, 1.0);
        }
        if (opacity >= kLeastAlpha) offer(at, opacity * std::exp(-0.5 * power), place, place);
      }
    }
  }

  [[nodiscard]] bool survives_cuts(const LineBuffer& lines, std::size_t i) const {
    const auto meets = [&](std::size_t pair, float low, float high) {
      const auto [least, most] = std::minmax(lines.plane(pair, 0)[i], lines.plane(pair, 1)[i]);
      return most >= low && least <= high;
    };
    const LineFormat& format = lines.format;
    for (std::size_t k = 0; k < format.slabs.size(); ++k) {
      const Slab& slab = look_.slabs[format.slabs[k]];
      if (!meets(format.first_hidden_pair() + k, slab.low, slab.high)) return false;
    }
    if (!format.clock) return true;
    const auto [from, to] = look_.windows[format.clock->dimension];
    return meets(format.pair_of_times(),
                 format.clock->in_plane(from == to ? to - format.clock->trail : from),
                 format.clock->in_plane(to));
  }

  void test_lines(const LineBuffer& lines) {
    for (std::size_t b = 0; b < lines.block_count(); ++b) {
      if (!may_reach(lines.bounds()[b], look_.spacing_unit)) continue;
      const auto& ends = lines.blocks()[b].ends;
      for (std::size_t k = 0, i = b * kBlockSegments; k < kBlockSegments && i < lines.count;
           ++k, ++i) {
        if (!survives_cuts(lines, i)) continue;
        const glm::dvec3 start(ends[0][0][k], ends[0][1][k], ends[0][2][k]);
        const glm::dvec3 end(ends[1][0][k], ends[1][1][k], ends[1][2][k]);
        const glm::dvec2 from = seen(start);
        const glm::dvec2 along = glm::dvec2(seen(end)) - from;
        const double length = glm::dot(along, along);
        const double share = length > 0 ? std::clamp(-glm::dot(from, along) / length, 0.0, 1.0) : 0;
        const glm::dvec3 place = glm::mix(start, end, share);
        const glm::dvec3 at = seen(place);
        double radius = 0.5 * layer_->line_width.value_or(0);
        if (lines.format.radii) {
          radius = std::lerp(double{lines.plane(0, 0)[i]}, double{lines.plane(0, 1)[i]}, share) *
                   look_.spacing_unit * pixels_per_unit(at.z);
        }
        offer(at, pixels_off(at) <= std::max(radius, kLeastLineRadius) ? 1 : 0, place,
              share < 0.5 ? start : end);
      }
    }
  }

  [[nodiscard]] bool survives_cuts(const MeshBuffer& mesh, const glm::dvec3& place) const {
    for (int axis = 0; axis < 3; ++axis) {
      if (place[axis] < mesh.shown.min[axis] || place[axis] > mesh.shown.max[axis]) return false;
    }
    return std::ranges::all_of(mesh.cuts, [&](const MeshCut& cut) {
      const double at = place[static_cast<int>(cut.axis)] * cut.scale + cut.shift;
      return at >= look_.slabs[cut.slab].low && at <= look_.slabs[cut.slab].high;
    });
  }

  void test_mesh(const MeshBuffer& mesh) {
    for (std::size_t b = 0; b < mesh.block_count(); ++b) {
      if (!may_reach(mesh.bounds[b], 0)) continue;
      const MeshBlock& block = mesh.blocks[b];
      for (const auto& triangle :
           std::span(mesh.triangles + block.first_triangle, block.triangles)) {
        glm::dmat3 corners(0);
        for (int corner = 0; corner < 3; ++corner) {
          const std::size_t vertex = block.first_vertex + triangle[corner];
          for (int axis = 0; axis < 3; ++axis) {
            corners[corner][axis] = mesh.position[axis][vertex];
            if (mesh.format.remainders) corners[corner][axis] += mesh.remainder[axis][vertex];
          }
        }
        const std::array at = {seen(corners[0]), seen(corners[1]), seen(corners[2])};
        glm::dvec3 shares(cross(at[1], at[2]), cross(at[2], at[0]), cross(at[0], at[1]));
        shares /= shares.x + shares.y + shares.z;
        const glm::dvec3 place = corners * shares;
        if (!(shares.x >= 0 && shares.y >= 0 && shares.z >= 0) || !survives_cuts(mesh, place))
          continue;
        const auto away = [&](int corner) { return glm::distance(at[corner], seen(place)); };
        offer(seen(place), 1, place, corners[std::ranges::min({0, 1, 2}, {}, away)]);
      }
    }
  }

  const Camera& camera_;
  const render::Look& look_;
  double focal_;
  glm::dmat3 shear_{1};
  glm::dvec3 shift_{0};

  // Of the item under test.
  std::size_t item_ = 0;
  const Buffer* buffer_ = nullptr;
  std::shared_ptr<void> borrowed_;
  const LayerLook* layer_ = nullptr;
  glm::dmat3 basis_{1};
  glm::dvec3 origin_{0};

  std::vector<Covering> covering_;
  std::optional<Hit> nearest_;
  double nearest_off_ = kSlackPixels;
};

}  // namespace

std::optional<Hit> hit_at(double x, double y, const Camera& camera, const render::Look& look,
                          std::span<const DrawItem> items) {
  Probe probe(x, y, camera, look);
  for (std::size_t i = 0; i < items.size(); ++i) probe.test(i, items[i]);
  return probe.best();
}

}  // namespace lodestream::engine
