#include "tiler/cut.hpp"

#include <ranges>

#include "tiler/dimensions.hpp"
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
      part.axis = static_cast<std::uint16_t>(axis);
      part.plane = plane;
      return;
    }
  }
}

}  // namespace

Cut::Cut(const Plan& plan)
    : Cut(plan.layer, plan.lattice, plan.sample, plan.layer.count,
          plan.layer.slicing_fields().empty() ? Scope::whole_slice : Scope::slices) {}

Cut::Cut(const store::LayerManifest& layer, const Lattice& lattice,
         std::span<const std::byte> sample, std::uint64_t count, Scope scope)
    : record_size_(layer.schema.record_size),
      slicing_(layer.slicing_fields()),
      lattice_(lattice),
      parts_(1, {.scope = scope}) {
  std::vector<Point> points;
  for (const glm::dvec3& position : positions_of(layer.schema, sample)) {
    std::vector<double> slice(slicing_.size());
    read_slice(slicing_, &sample[points.size() * record_size_], slice);
    points.push_back({position * lattice_.scale + lattice_.shift, std::move(slice)});
  }
  const double share = bucket_share(count, layer.capacity);
  most_ = static_cast<std::size_t>(std::max(1.0, std::ceil(share * double(points.size()))));
  if (scope == Scope::slices) {
    divide_slices(0, points);
  } else {
    divide_space(0, points, 0);
  }
}

// Gives `part` two sides, and returns the lower.
std::uint32_t Cut::branch(std::uint32_t part, Scope sides) {
  const auto lower = static_cast<std::uint32_t>(parts_.size());
  parts_[part].lower = lower;
  parts_.resize(parts_.size() + 2, {.parent = part, .scope = sides});
  return lower;
}

bool Cut::end_if_small(std::uint32_t part, std::span<const Point> sample) {
  if (sample.size() > most_) return false;
  parts_[part].lower = part;
  parts_[part].bucket = static_cast<std::uint32_t>(bucket_parts_.size());
  bucket_parts_.push_back(part);
  filled_buckets_ += sample.empty() ? 0 : 1;
  return true;
}

void Cut::divide_slices(std::uint32_t part, std::span<Point> sample) {
  if (end_if_small(part, sample)) return;
  const auto split = [&](std::uint32_t at, std::size_t axis, double plane) {
    parts_[at].axis = static_cast<std::uint16_t>(axis);
    parts_[at].plane = plane;
    return branch(at, Scope::slices);
  };
  const auto just_above = [](double value) {
    return std::nextafter(value, std::numeric_limits<double>::infinity());
  };
  for (std::size_t axis = 0; axis < slicing_.size(); ++axis) {
    const auto coordinate = [axis](const Point& point) { return point.slice[axis]; };
    const auto [least, greatest] = std::ranges::minmax(sample | std::views::transform(coordinate));
    if (least == greatest) continue;
    std::ranges::nth_element(sample, sample.begin() + std::ssize(sample) / 2, {}, coordinate);
    const double plane = std::max(coordinate(sample[sample.size() / 2]), just_above(least));
    const auto above =
        std::ranges::partition(sample, [&](double x) { return x < plane; }, coordinate);
    const std::uint32_t lower = split(part, axis, plane);
    divide_slices(lower, sample.first(sample.size() - above.size()));
    return divide_slices(lower + 1, above);
  }

  // The sample has one slice here. It is fenced off from any that the sample missed.
  for (std::size_t axis = 0; axis < slicing_.size(); ++axis) {
    const double value = sample.front().slice[axis];
    const std::uint32_t before = split(part, axis, value);
    part = split(before + 1, axis, just_above(value));
    divide_slices(before, {});
    divide_slices(part + 1, {});
  }
  parts_[part].scope = Scope::whole_slice;
  divide_space(part, sample, 0);
}

void Cut::divide_space(std::uint32_t part, std::span<Point> sample, int deals) {
  if (end_if_small(part, sample)) return;
  Box box;
  for (const Point& point : sample) box.add(point.place);
  Part& own = parts_[part];
  find_plane(box, own);
  std::size_t below = sample.size() / 2;
  if (std::isfinite(own.plane)) {
    const auto above = std::ranges::partition(
        sample, [&](const Point& point) { return point.place[own.axis] < own.plane; });
    below = sample.size() - above.size();
  } else {
    own.axis = static_cast<std::uint16_t>(kFirstDealingAxis + deals++);
  }
  const std::uint32_t lower = branch(part, Scope::part_of_slice);
  divide_space(lower, sample.first(below), deals);
  divide_space(lower + 1, sample.subspan(below), deals);
}

// Takes each record through the branches that part slices, and says whether all end up together.
bool Cut::find_slices(const std::byte* records, std::size_t count, std::uint32_t* parts) const {
  parts[0] = 0;
  if (parts_[0].scope != Scope::slices) return true;
  std::vector<double> slice(slicing_.size(), std::nan(""));
  std::uint32_t at = 0;
  bool together = true;
  for (std::size_t i = 0; i < count; ++i) {
    if (read_slice(slicing_, records + i * record_size_, slice)) {
      for (at = 0; parts_[at].scope == Scope::slices && parts_[at].bucket == kNone;) {
        at = parts_[at].lower + (slice[parts_[at].axis] >= parts_[at].plane ? 1 : 0);
      }
    }
    parts[i] = at;
    together = together && at == parts[0];
  }
  return together;
}

bool Cut::assign(const Positions& positions, const std::byte* records, std::uint64_t first,
                 std::uint32_t* buckets) const {
  // The hash keeps a cut within a bucket of this one from dealing all of it to one side.
  const std::uint64_t deal = ((first + 1) * 0x9E3779B97F4A7C15) >> 40;
  const auto dealt = [&](const Part& part) {
    return part.lower + static_cast<std::uint32_t>((deal >> (part.axis - kFirstDealingAxis)) & 1);
  };

  // Most files keep neighbours together, so that a whole run goes one way for most of the tree.
  const Box box = bounds_of(positions).mapped(lattice_.scale, lattice_.shift);
  const bool together = find_slices(records, positions.count, buckets);
  std::uint32_t common = buckets[0];
  while (together) {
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
  if (together) std::fill_n(buckets, count, common);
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
