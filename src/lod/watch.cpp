#include "lod/watch.hpp"

#include <bit>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "lod/watch.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

// Vectors cannot be members on every target, so corners and extremes travel as parameters.
HWY_BEFORE_NAMESPACE();
namespace lodestream::lod::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Tag = hn::CappedTag<double, WatchList::kLanes>;
using V = hn::Vec<Tag>;

constexpr double kLeastClipW = 1e-6;
constexpr double kLineThickness = 0.001;

HWY_INLINE V all(double value) {
  return hn::Set(Tag(), value);
}
HWY_INLINE V all(Zone zone) {
  return all(static_cast<double>(zone));
}

/// Some lanes of a block of boxes, seen from the eye.
struct Lanes {
  const WatchList::BoxColumns& boxes;
  std::size_t lane;
  const Vec3& eye;

  [[nodiscard]] HWY_INLINE V min(std::size_t axis) const {
    return hn::Sub(hn::Load(Tag(), &boxes.min[axis][lane]), all(eye[axis]));
  }
  [[nodiscard]] HWY_INLINE V max(std::size_t axis) const {
    return hn::Sub(hn::Load(Tag(), &boxes.max[axis][lane]), all(eye[axis]));
  }
  [[nodiscard]] HWY_INLINE V size(std::size_t axis) const { return hn::Sub(max(axis), min(axis)); }
};

/// A linear function split by the sign of its slopes, which tells the corner where it is least.
struct Plane {
  Plane() = default;
  explicit Plane(const Linear& linear) : offset(linear.offset) {
    for (std::size_t axis = 0; axis < 3; ++axis) {
      (linear.slope[axis] > 0 ? rising : falling)[axis] = linear.slope[axis];
    }
  }
  Vec3 rising{}, falling{};
  double offset = 0;
};

struct Frustum {
  explicit Frustum(const Lens& lens)
      : minus_w({{-lens.w.slope[0], -lens.w.slope[1], -lens.w.slope[2]}, -lens.w.offset}) {
    for (std::size_t i = 0; i < 2; ++i) depth[i] = Plane(lens.depth_planes[i]);
    for (std::size_t i = 0; i < 4; ++i) screen[i] = Plane(lens.screen_planes[i]);
    for (std::size_t i = 0; i < 4; ++i) part[i] = Plane(lens.part_planes[i]);
  }
  std::array<Plane, 2> depth;
  std::array<Plane, 4> screen, part;
  Plane minus_w;
};

HWY_INLINE V least(const Plane& plane, const Lanes& box) {
  V sum = all(plane.offset);
  HWY_UNROLL(3)
  for (std::size_t axis = 0; axis < 3; ++axis) {
    sum = hn::MulAdd(all(plane.rising[axis]), box.min(axis), sum);
    sum = hn::MulAdd(all(plane.falling[axis]), box.max(axis), sum);
  }
  return sum;
}

/// Positive for a box that lies wholly outside one of the planes.
template <std::size_t kCount>
HWY_INLINE V outside(const std::array<Plane, kCount>& planes, const Lanes& box) {
  V most = least(planes[0], box);
  HWY_UNROLL(3)
  for (std::size_t i = 1; i < kCount; ++i) most = hn::Max(most, least(planes[i], box));
  return most;
}

HWY_INLINE V zone_of(const Frustum& frustum, const Lens& lens, const Lanes& full, const Lanes* part,
                     V before) {
  const V slack = hn::Mul(all(-lens.exit_slack), least(frustum.minus_w, full));
  V zone = all(Zone::margin);
  if (part != nullptr) {
    const V out = hn::Max(outside(frustum.depth, *part), outside(frustum.part, *part));
    const auto lingers = hn::And(hn::Gt(before, all(Zone::culled)), hn::Le(out, slack));
    zone = hn::IfThenElse(hn::Le(out, all(0.0)), zone,
                          hn::IfThenElse(lingers, all(Zone::fringe), all(Zone::culled)));
  }
  const V out = hn::Max(outside(frustum.depth, full), outside(frustum.screen, full));
  const V limit = hn::IfThenElseZero(hn::Eq(before, all(Zone::on_screen)), slack);
  return hn::IfThenElse(hn::Le(out, limit), all(Zone::on_screen), zone);
}

HWY_INLINE V footprint(const Lens& lens, const Lanes& box) {
  if (!lens.perspective) return all(lens.footprint_gain);
  V squared = all(0.0);
  HWY_UNROLL(3)
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const V gap = hn::Max(hn::Max(box.min(axis), hn::Neg(box.max(axis))), all(0.0));
    squared = hn::MulAdd(gap, gap, squared);
  }
  return hn::Div(all(lens.footprint_gain), hn::Max(hn::Sqrt(squared), all(lens.near_plane)));
}

/// Once unrolled, the eight corners share their partial sums.
HWY_INLINE V at_corner(const Linear& linear, const Lanes& box, unsigned corner) {
  V sum = all(linear.offset);
  HWY_UNROLL(3)
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const V side = (corner >> axis & 1) != 0 ? box.max(axis) : box.min(axis);
    sum = hn::MulAdd(all(linear.slope[axis]), side, sum);
  }
  return sum;
}

HWY_INLINE V screen_area(V x0, V x1, V y0, V y1) {
  const auto clipped = [](V low, V high) HWY_ATTR {
    return hn::Mul(hn::Sub(hn::Min(high, all(1.0)), hn::Max(low, all(-1.0))), all(0.5));
  };
  const V a = clipped(x0, x1);
  const V b = clipped(y0, y1);
  const V thinnest = hn::Min(hn::Sub(x1, x0), hn::Sub(y1, y0));
  const V as_line = hn::NegMulAdd(thinnest, all(0.5 / kLineThickness), all(1.0));
  const V score = hn::Max(hn::Mul(a, b), hn::Mul(hn::Max(a, b), as_line));
  return hn::IfThenZeroElse(hn::Lt(hn::Min(a, b), all(0.0)), score);
}

template <Selector kSelector>
HWY_INLINE V metric_of(const Lens& lens, const Lanes& box) {
  if constexpr (kSelector == Selector::footprint) return footprint(lens, box);
  V x0 = all(kInfinity), x1 = all(-kInfinity), y0 = x0, y1 = x1, least_w = x0;
  HWY_UNROLL(8)
  for (unsigned corner = 0; corner < 8; ++corner) {
    const V w = at_corner(lens.w, box, corner);
    const V scale = hn::Div(all(1.0), w);
    const V x = hn::Mul(at_corner(lens.x, box, corner), scale);
    const V y = hn::Mul(at_corner(lens.y, box, corner), scale);
    x0 = hn::Min(x0, x), x1 = hn::Max(x1, x), y0 = hn::Min(y0, y), y1 = hn::Max(y1, y);
    least_w = hn::Min(least_w, w);
  }
  V metric;
  if constexpr (kSelector == Selector::screen_area) {
    metric = hn::Mul(screen_area(x0, x1, y0, y1), all(lens.area_gain));
  } else {
    const V across = hn::Mul(hn::Sub(x1, x0), all(lens.width / 2));
    const V down = hn::Mul(hn::Sub(y1, y0), all(lens.height / 2));
    metric =
        hn::Mul(hn::Sqrt(hn::MulAdd(across, across, hn::Mul(down, down))), all(lens.coverage_gain));
  }
  return hn::IfThenElse(hn::Le(least_w, all(kLeastClipW)), all(kInfinity), metric);
}

/// Measures some lanes of block `index`, and returns a bit for each that needs a new pick.
template <Selector kSelector, bool kDistinct>
HWY_INLINE unsigned sweep_lanes(const WatchList::Run& run, const Frustum& frustum, const Lens& lens,
                                std::size_t index, std::size_t lane) {
  const Tag tag;
  WatchList::Block& block = run.blocks[index];
  const Lanes full{block.full, lane, lens.eye};
  const Lanes part{kDistinct ? run.others[index].part : block.full, lane, lens.eye};
  const Lanes robust{kDistinct ? run.others[index].robust : block.full, lane, lens.eye};

  const V before = hn::Load(tag, &block.zone[lane]);
  const V zone = zone_of(frustum, lens, full, run.traits.parts ? &part : nullptr, before);
  V metric = metric_of<kSelector>(lens, robust);
  if constexpr (kDistinct && kSelector == Selector::screen_area) {
    // Trimming a thin axis can raise the score of a line.
    metric = hn::Min(metric, metric_of<kSelector>(lens, full));
  }
  hn::Store(zone, tag, &block.zone[lane]);
  hn::Store(metric, tag, &block.metric[lane]);

  const auto left_band = hn::Or(hn::Lt(metric, hn::Load(tag, &block.low[lane])),
                                hn::Ge(metric, hn::Load(tag, &block.high[lane])));
  std::array<std::uint8_t, 8> bits{};
  hn::StoreMaskBits(tag, hn::Or(left_band, hn::Ne(zone, before)), bits.data());
  return bits[0];
}

template <Selector kSelector, bool kDistinct>
void sweep_as(const WatchList::Run run, const Lens lens, std::vector<NodeIndex>& changed) {
  const Frustum frustum(lens);
  const std::size_t step = hn::Lanes(Tag());
  for (std::size_t at = run.first - run.first % step; at < run.end; at += step) {
    unsigned bits = sweep_lanes<kSelector, kDistinct>(run, frustum, lens, at / WatchList::kLanes,
                                                      at % WatchList::kLanes);
    for (; HWY_UNLIKELY(bits != 0); bits &= bits - 1) {
      const std::size_t slot = at + std::countr_zero(bits);
      if (slot >= run.first && slot < run.end) changed.push_back(run.nodes[slot]);
    }
  }
}

template <Selector kSelector>
void sweep_by(const WatchList::Run& run, const Lens& lens, std::vector<NodeIndex>& changed) {
  if (run.traits.distinct_boxes) return sweep_as<kSelector, true>(run, lens, changed);
  sweep_as<kSelector, false>(run, lens, changed);
}

}  // namespace

void sweep_run(const WatchList::Run& run, const Lens& lens, std::vector<NodeIndex>& changed) {
  switch (run.traits.selector) {
    case Selector::coverage:
      return sweep_by<Selector::coverage>(run, lens, changed);
    case Selector::screen_area:
      return sweep_by<Selector::screen_area>(run, lens, changed);
    case Selector::footprint:
      return sweep_by<Selector::footprint>(run, lens, changed);
  }
}

}  // namespace lodestream::lod::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lodestream::lod {
namespace {

HWY_EXPORT(sweep_run);

void put(WatchList::BoxColumns& columns, std::size_t lane, const Box& box) {
  for (std::size_t axis = 0; axis < 3; ++axis) {
    columns.min[axis][lane] = box.min[axis];
    columns.max[axis][lane] = box.max[axis];
  }
}

Box get(const WatchList::BoxColumns& columns, std::size_t lane) {
  return {{columns.min[0][lane], columns.min[1][lane], columns.min[2][lane]},
          {columns.max[0][lane], columns.max[1][lane], columns.max[2][lane]}};
}

}  // namespace

std::uint32_t WatchList::add(NodeIndex node, const Boxes& boxes, Zone zone) {
  const auto slot = static_cast<std::uint32_t>(nodes_.size());
  const std::size_t index = slot / kLanes;
  const std::size_t lane = slot % kLanes;
  nodes_.push_back(node);
  if (index == blocks_.size()) {
    blocks_.emplace_back();
    if (traits_.distinct_boxes) others_.emplace_back();
  }
  put(blocks_[index].full, lane, boxes.full);
  blocks_[index].zone[lane] = static_cast<double>(zone);
  blocks_[index].metric[lane] = kNaN;
  set_band(slot, {});
  if (traits_.distinct_boxes) {
    put(others_[index].robust, lane, boxes.robust);
    put(others_[index].part, lane, boxes.part);
  }
  return slot;
}

NodeIndex WatchList::remove(std::uint32_t slot) {
  const std::size_t last = nodes_.size() - 1;
  const std::size_t from = last % kLanes;
  const std::size_t to = slot % kLanes;
  const Block& source = blocks_[last / kLanes];
  Block& target = blocks_[slot / kLanes];
  put(target.full, to, get(source.full, from));
  for (const auto column : {&Block::low, &Block::high, &Block::zone, &Block::metric}) {
    (target.*column)[to] = (source.*column)[from];
  }
  if (traits_.distinct_boxes) {
    put(others_[slot / kLanes].robust, to, get(others_[last / kLanes].robust, from));
    put(others_[slot / kLanes].part, to, get(others_[last / kLanes].part, from));
  }
  const NodeIndex moved = nodes_[slot] = nodes_[last];
  nodes_.pop_back();
  return moved;
}

void WatchList::clear() {
  nodes_.clear();
}

double WatchList::metric_through(const Lens& lens, std::uint32_t slot) {
  const std::size_t index = slot / kLanes;
  const std::size_t lane = slot % kLanes;
  Block copy = blocks_[index];
  const OtherBoxes* others = traits_.distinct_boxes ? &others_[index] : nullptr;
  const Run run{traits_, &copy, others, &nodes_[index * kLanes], lane, lane + 1};
  HWY_DYNAMIC_DISPATCH(sweep_run)(run, lens, ignored_);
  ignored_.clear();
  return copy.metric[lane];
}

Box WatchList::full_box(std::uint32_t slot) const {
  return get(blocks_[slot / kLanes].full, slot % kLanes);
}

void WatchList::sweep(const Lens& lens, std::vector<NodeIndex>& changed) {
  swept_ = 0;
  sweep_added(lens, changed);
}

void WatchList::sweep_added(const Lens& lens, std::vector<NodeIndex>& changed) {
  if (swept_ == nodes_.size()) return;
  const Run run{traits_, blocks_.data(), others_.data(), nodes_.data(), swept_, nodes_.size()};
  HWY_DYNAMIC_DISPATCH(sweep_run)(run, lens, changed);
  swept_ = nodes_.size();
}

}  // namespace lodestream::lod
#endif
