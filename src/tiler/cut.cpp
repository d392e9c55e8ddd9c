#include "tiler/cut.hpp"

#include "tiler/kernels.hpp"

namespace lodestream::tiler {
namespace {

// Dealing branches use a further coordinate for each one above them: a bit of the run's number.
constexpr std::uint8_t kFirstDealingAxis = 3;

// The plane of the highest level that parts `box`, with z before y before x as in Z order.
// Leaves the plane infinite if there is none.
void find_plane(const Box& box, Cut::Part& part) {
  if (box.longest_side() == 0) return;
  const int highest = clamp_level(level_above(box.longest_side()));
  for (int level = highest; level > 0 && level > highest - 3; --level) {
    for (int axis = 2; axis >= 0; --axis) {
      const double plane = std::floor(box.max[axis] / side_of(level)) * side_of(level);
      if (plane <= box.min[axis]) continue;
      part.level = static_cast<Level>(level);
      part.axis = static_cast<std::uint8_t>(axis);
      part.plane = plane;
      return;
    }
  }
}

}  // namespace

Cut::Cut(std::vector<glm::dvec3> sample, const Lattice& lattice, double share)
    : lattice_(lattice), parts_(1) {
  for (glm::dvec3& point : sample) point = point * lattice.scale + lattice.shift;
  const auto most = static_cast<std::size_t>(std::ceil(share * static_cast<double>(sample.size())));
  divide(0, sample, std::max<std::size_t>(most, 1), 0);
}

void Cut::divide(std::uint32_t part, std::span<glm::dvec3> sample, std::size_t most, int deals) {
  if (sample.size() <= most) {
    parts_[part].lower = part;
    parts_[part].bucket = static_cast<std::uint32_t>(bucket_parts_.size());
    bucket_parts_.push_back(part);
    return;
  }
  Box box;
  for (const glm::dvec3& point : sample) box.add(point);
  Part& branch = parts_[part];
  find_plane(box, branch);
  std::size_t below = sample.size() / 2;
  if (std::isfinite(branch.plane)) {
    const auto above = std::ranges::partition(
        sample, [&](const glm::dvec3& point) { return point[branch.axis] < branch.plane; });
    below = sample.size() - above.size();
  } else {
    branch.axis = static_cast<std::uint8_t>(kFirstDealingAxis + deals++);
  }
  const auto lower = static_cast<std::uint32_t>(parts_.size());
  branch.lower = lower;
  parts_.resize(parts_.size() + 2, {.parent = part});
  divide(lower, sample.first(below), most, deals);
  divide(lower + 1, sample.subspan(below), most, deals);
}

bool Cut::assign(const Positions& positions, std::uint64_t first, std::uint32_t* buckets) const {
  // The hash keeps a cut within a bucket of this one from dealing all of it to one side.
  const std::uint64_t deal = ((first + 1) * 0x9E3779B97F4A7C15) >> 40;
  const auto dealt = [&](const Part& part) {
    return part.lower + static_cast<std::uint32_t>((deal >> (part.axis - kFirstDealingAxis)) & 1);
  };

  // Most files keep neighbours together, so that a whole run goes one way for most of the tree.
  const Box box = bounds_of(positions).mapped(lattice_.scale, lattice_.shift);
  std::uint32_t common = 0;
  for (;;) {
    const Part& part = parts_[common];
    if (part.bucket != kNone) {
      buckets[0] = part.bucket;
      return true;
    }
    if (part.axis >= kFirstDealingAxis) {
      common = dealt(part);
    } else if (box.max[part.axis] < part.plane) {
      common = part.lower;
    } else if (box.min[part.axis] >= part.plane) {
      common = part.lower + 1;
    } else {
      break;
    }
  }

  // The rest of the way a step at a time for all points, which keeps many look-ups in flight.
  const std::size_t count = positions.count;
  std::fill_n(buckets, count, common);
  for (std::uint32_t moved = 1; moved != 0;) {
    moved = 0;
    for (std::size_t i = 0; i < count; ++i) {
      const Part& part = parts_[buckets[i]];
      const int axis = part.axis;
      std::uint32_t next = 0;
      if (axis < kFirstDealingAxis) {
        const double at =
            positions.axes[part.axis][i] * (&lattice_.scale.x)[axis] + (&lattice_.shift.x)[axis];
        next = part.lower + (at >= part.plane ? 1 : 0);
      } else {
        next = dealt(part);
      }
      moved |= next ^ buckets[i];
      buckets[i] = next;
    }
  }
  for (std::size_t i = 0; i < count; ++i) buckets[i] = parts_[buckets[i]].bucket;
  return false;
}

}  // namespace lodestream::tiler
