// From a block of segments to sprites. Compiled once for each instruction set.
#if defined(LODESTREAM_RENDER_LINE_PROJECTOR_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LODESTREAM_RENDER_LINE_PROJECTOR_INL
#undef LODESTREAM_RENDER_LINE_PROJECTOR_INL
#else
#define LODESTREAM_RENDER_LINE_PROJECTOR_INL
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "render/cpu/brush-inl.hpp"
#include "render/cpu/lines/line_sprite.hpp"

HWY_BEFORE_NAMESPACE();
namespace lodestream::render::HWY_NAMESPACE {

class LineProjector {
 public:
  LineProjector(const ProjectedItem& item, const TileEntry& entry, const RasterView& view,
                const Rect& area)
      : item_(item),
        buffer_(item.as<LineBuffer>()),
        format_(buffer_.format),
        block_(buffer_.blocks()[entry.block]),
        entry_(entry),
        view_(view),
        area_(area),
        near_(entry.nearest <= view.near_plane),
        is_cut_(near_ || format_.clock || !format_.slabs.empty()) {
    if (format_.clock) times_.emplace(*format_.clock, view.windows[format_.clock->dimension]);
  }

  // Each stage runs over the whole block, so that the processor can overlap its vectors.
  void project(SpritePile& pile) {
    const std::size_t count =
        std::min(kBlockSegments, buffer_.count - entry_.block * kBlockSegments);
    std::uint64_t kept = 0;
    for (std::size_t first = 0; first < count; first += kLanes)
      kept |= bits_of(find_parts(first, count - first)) << first;
    for_each_vector(kept, [&](std::size_t first) HWY_ATTR {
      place_end(0, first);
      place_end(1, first);
    });
    std::uint64_t seen = 0;
    for_each_vector(
        kept, [&](std::size_t first) HWY_ATTR { seen |= bits_of(find_boxes(first)) << first; });
    seen &= kept;
    std::uint64_t long_ones = 0;
    std::uint64_t specks = 0;
    for_each_vector(seen, [&](std::size_t first) HWY_ATTR {
      weigh(first);
      const auto thin = choose_strokes(first);
      const auto length = hn::Max(hn::AbsDiff(load(&x_[0][first]), load(&x_[1][first])),
                                  hn::AbsDiff(load(&y_[0][first]), load(&y_[1][first])));
      const auto width = hn::Mul(reach_at(first), all(2));
      long_ones |= bits_of(hn::Gt(length, hn::Max(all(kLongestPiece), width))) << first;
      specks |= bits_of(hn::And(thin, hn::Lt(length, all(kLongestSpeck)))) << first;
    });
    SpritePile own = pile;  // which the stores below cannot be taken to change
    for (std::uint64_t rest = seen & ~add_runs(seen & specks, own); rest != 0; rest &= rest - 1) {
      const int lane = std::countr_zero(rest);
      if (((long_ones >> lane) & 1) != 0) {
        add_pieces(lane, own);
      } else {
        fill(lane, add(0.5F * (depth_[0][lane] + depth_[1][lane]), own));
      }
    }
    pile.count = own.count;
  }

 private:
  static constexpr int kMostPieces = SpritePile::kMostOfABlock / kBlockSegments;

  // Segments shorter than this many pixels may share a sprite.
  static constexpr float kLongestSpeck = 0.5F;
  static constexpr int kFewestSpecks = 16;  // in a block, for that to be worth trying

  // The first lanes of the groups within which they do.
  static constexpr std::uint64_t kFirstOfGroups = 0x0001'0001'0001'0001;

  // A lane is a segment of the block, and a set of lanes has a bit for each.
  static_assert(kBlockSegments == 64);
  template <class T>
  using Lanes = std::array<T, kBlockSegments>;
  using Mask = hn::Mask<Floats>;

  // Shares of the way along segments.
  struct Parts {
    FloatVec from;
    FloatVec to;
    Mask seen;
  };

  // Calls `visit` with the first lane of each vector that has any of `lanes`.
  template <class Visit>
  static HWY_INLINE void for_each_vector(std::uint64_t lanes, const Visit& visit) {
    for (std::size_t first = 0; first < kBlockSegments; first += kLanes) {
      if (((lanes >> first) & ((1U << kLanes) - 1)) != 0) visit(first);
    }
  }

  static HWY_INLINE FloatVec between(FloatVec a, FloatVec b, FloatVec share) {
    return hn::IfThenElse(hn::Eq(share, all(1)), b, hn::MulAdd(hn::Sub(b, a), share, a));
  }

  // Keeps the parts in which a number that goes from `a` to `b` lies from `low` to `high`.
  static HWY_INLINE void cut(FloatVec a, FloatVec b, float low, float high, Parts& parts) {
    parts.seen = hn::And(
        parts.seen, hn::And(hn::Ge(hn::Max(a, b), all(low)), hn::Le(hn::Min(a, b), all(high))));
    const auto start = hn::Clamp(a, all(low), all(high));
    const auto end = hn::Clamp(b, all(low), all(high));
    const auto change = hn::Sub(b, a);
    parts.from = hn::IfThenElse(hn::Eq(start, a), parts.from,
                                hn::Max(parts.from, hn::Div(hn::Sub(start, a), change)));
    parts.to = hn::IfThenElse(hn::Eq(end, b), parts.to,
                              hn::Min(parts.to, hn::Div(hn::Sub(end, a), change)));
  }

  [[nodiscard]] HWY_INLINE FloatVec plane(std::size_t pair, std::size_t end,
                                          std::size_t first) const {
    return load(buffer_.plane(pair, end) + entry_.block * kBlockSegments + first);
  }

  [[nodiscard]] HWY_INLINE FloatVec row(std::size_t index, std::size_t end,
                                        std::size_t first) const {
    const auto& axes = block_.ends[end];
    return apply(Floats(), item_.rows[index], load(&axes[0][first]), load(&axes[1][first]),
                 load(&axes[2][first]));
  }

  static HWY_INLINE std::uint64_t bits_of(Mask mask) { return hn::BitsFromMask(Floats(), mask); }

  // Returns the segments of which time, slabs and the near plane leave anything.
  HWY_INLINE Mask find_parts(std::size_t first, std::size_t count) {
    if (!is_cut_) return hn::FirstN(Floats(), count);
    Parts parts{all(0), all(1), hn::FirstN(Floats(), count)};
    if (times_) {
      const std::size_t pair = format_.pair_of_times();
      cut(plane(pair, 0, first), plane(pair, 1, first), times_->low, times_->high, parts);
    }
    for (std::size_t pair = format_.first_hidden_pair(); const std::size_t index : format_.slabs) {
      const Slab& slab = view_.slabs[index];
      cut(plane(pair, 0, first), plane(pair, 1, first), slab.low, slab.high, parts);
      ++pair;
    }
    if (near_) cut(row(2, 0, first), row(2, 1, first), view_.near_plane, kHuge, parts);
    hn::Store(parts.from, Floats(), &share_[0][first]);
    hn::Store(parts.to, Floats(), &share_[1][first]);
    return hn::And(parts.seen, hn::Le(parts.from, parts.to));
  }

  [[nodiscard]] HWY_INLINE FloatVec share_at(std::size_t end, std::size_t first) const {
    return is_cut_ ? load(&share_[end][first]) : all(static_cast<float>(end));
  }

  [[nodiscard]] HWY_INLINE FloatVec reach_at(std::size_t first) const {
    return hn::Add(hn::Max(load(&radius_[0][first]), load(&radius_[1][first])), all(0.5F));
  }

  // Returns the segments that reach the tile.
  HWY_INLINE Mask find_boxes(std::size_t first) {
    const auto x0 = load(&x_[0][first]);
    const auto x1 = load(&x_[1][first]);
    const auto y0 = load(&y_[0][first]);
    const auto y1 = load(&y_[1][first]);
    const auto reach = reach_at(first);
    auto seen = hn::SetMask(Floats(), true);
    const auto boxes =
        boxes_of(hn::Sub(hn::Min(x0, x1), reach), hn::Add(hn::Max(x0, x1), reach),
                 hn::Sub(hn::Min(y0, y1), reach), hn::Add(hn::Max(y0, y1), reach), area_, seen);
    hn::Store(boxes, Words(), &boxes_[first]);
    return seen;
  }

  // Gives one sprite to each run of specks that follow on from each other, and look like one
  // segment. Returns the lanes that it has dealt with.
  HWY_INLINE std::uint64_t add_runs(std::uint64_t specks, SpritePile& pile) const {
    if (std::popcount(specks) < kFewestSpecks) return 0;
    std::uint64_t joints = 0;
    for_each_vector(specks, [&](std::size_t first) HWY_ATTR {
      const auto follows = [&](const std::array<Lanes<float>, 2>& ends) HWY_ATTR {
        const auto before =
            first == 0 ? hn::Slide1Up(Floats(), load(ends[1].data())) : load(&ends[1][first - 1]);
        return hn::Eq(load(&ends[0][first]), before);
      };
      const auto goes_on = hn::Eq(load(&starts_[first]), all(0));
      joints |= bits_of(hn::And(goes_on, hn::And(follows(x_), follows(y_)))) << first;
    });
    joints &= specks & specks << 1 & ~kFirstOfGroups;
    std::uint64_t done = 0;
    while (joints != 0) {
      const int first = std::countr_zero(joints) - 1;
      const int last = first + std::countr_one(joints >> (first + 1));
      const std::uint64_t run = (std::uint64_t{2} << last) - (std::uint64_t{1} << first);
      joints &= ~run;
      std::uint64_t astray = 0;
      for (std::size_t at = first & -kLanes; std::cmp_less_equal(at, last); at += kLanes)
        astray |= strays(first, last, at) << at;
      if ((astray & run) != 0) continue;
      done |= run;
      LineSprite& sprite = add(0.5F * (depth_[0][first] + depth_[1][last]), pile);
      fill(first, sprite);
      sprite.dx = x_[1][last] - sprite.x;
      sprite.dy = y_[1][last] - sprite.y;
      sprite.front[1] = front_[1][last];
      sprite.color[1] = color_[1][last];
      const TileBox from = sprite.box;
      const auto to = std::bit_cast<TileBox>(boxes_[last]);
      sprite.box = {std::min(from.left, to.left), std::max(from.right, to.right),
                    std::min(from.top, to.top), std::max(from.bottom, to.bottom)};
    }
    return done;
  }

  // The lanes of the vector `at` that would visibly differ, in place, width or colour, from one
  // segment that leads from the start of `first` to the end of `last`.
  [[nodiscard]] HWY_INLINE std::uint64_t strays(int first, int last, std::size_t at) const {
    constexpr float kFarthest = 0.05F;  // pixels
    constexpr std::uint32_t kVisibleColorBits = 0xFCFCFCFC;
    const float dx = x_[1][last] - x_[0][first];
    const float dy = y_[1][last] - y_[0][first];
    const auto x = hn::Sub(load(&x_[1][at]), all(x_[0][first]));
    const auto y = hn::Sub(load(&y_[1][at]), all(y_[0][first]));
    const auto along = hn::MulAdd(x, all(dx), hn::Mul(y, all(dy)));
    const auto share =
        hn::Clamp(hn::Mul(along, all(1 / (dx * dx + dy * dy + 1e-12F))), all(0), all(1));
    const auto off_x = hn::NegMulAdd(share, all(dx), x);
    const auto off_y = hn::NegMulAdd(share, all(dy), y);
    const auto far =
        hn::Gt(hn::MulAdd(off_x, off_x, hn::Mul(off_y, off_y)), all(kFarthest * kFarthest));
    const auto wider = hn::Ne(load(&radius_[0][at]), all(radius_[0][first]));

    const Words u;
    const hn::Repartition<std::uint8_t, Words> bytes;
    const auto usual = hn::BitCast(bytes, hn::Set(u, color_[0][first]));
    const auto change = [&](std::size_t end) HWY_ATTR {
      const auto own = hn::BitCast(bytes, hn::Load(u, &color_[end][at]));
      return hn::BitCast(u, hn::AbsDiff(own, usual));
    };
    const auto tinged =
        hn::Ne(hn::And(hn::Or(change(0), change(1)), hn::Set(u, kVisibleColorBits)), hn::Zero(u));
    return bits_of(hn::Or(hn::Or(far, wider), hn::RebindMask(Floats(), tinged)));
  }

  HWY_INLINE void place_end(std::size_t end, std::size_t first) {
    const auto share = share_at(end, first);
    const auto at_end = [&](const auto& of)
                            HWY_ATTR { return is_cut_ ? between(of(0), of(1), share) : of(end); };
    const auto of_row = [&](std::size_t index) HWY_ATTR {
      return at_end([&](std::size_t which) HWY_ATTR { return row(index, which, first); });
    };
    const auto depth = hn::Max(of_row(2), all(view_.near_plane));
    const auto nearness = nearness_of(Floats(), view_, depth);
    hn::Store(depth, Floats(), &depth_[end][first]);
    hn::Store(hn::MulSub(of_row(0), nearness, all(float(area_.left))), Floats(), &x_[end][first]);
    hn::Store(hn::MulSub(of_row(1), nearness, all(float(area_.top))), Floats(), &y_[end][first]);
    auto width = all(item_.size.least);
    if (format_.radii) {
      const auto own = at_end([&](std::size_t which) HWY_ATTR { return plane(0, which, first); });
      const auto wanted = hn::Mul(hn::Mul(own, nearness), all(item_.size.per_radius));
      width = hn::Clamp(wanted, width, all(item_.size.most));
      if (format_.alphas) {  // a line that is drawn wider than it is keeps its light
        const auto alpha = at_end([&](std::size_t which) HWY_ATTR {
          return plane(format_.pair_of_alphas(), which, first);
        });
        const auto left = item_.look->line_width ? all(1) : hn::Min(hn::Div(wanted, width), all(1));
        hn::Store(hn::Mul(alpha, left), Floats(), &alpha_[end][first]);
      }
    }
    hn::Store(hn::Mul(width, all(0.5F)), Floats(), &radius_[end][first]);
    const auto pixel = hn::Mul(view_.orthographic ? all(1) : depth, all(1 / view_.focal_length));
    hn::Store(pixel, Floats(), &pixel_[first]);
    hn::Store(hn::NegMulAdd(hn::MulAdd(width, all(0.5F), all(0.5F)), pixel, depth), Floats(),
              &front_[end][first]);
  }

  // Fills in the colours and weights.
  HWY_INLINE void weigh(std::size_t first) {
    const Words u;
    const auto of_start = tinted(hn::LoadU(u, &block_.colors[0][first]), item_.tint);
    const auto of_end = tinted(hn::LoadU(u, &block_.colors[1][first]), item_.tint);
    const auto byte = [](hn::Vec<Words> colors, int index) HWY_ATTR {
      const auto own = hn::And(hn::ShiftRightSame(colors, 8 * index), hn::Set(Words(), 0xFF));
      return hn::ConvertTo(Floats(), hn::BitCast(Ints(), own));
    };
    const auto to_byte = [](FloatVec value, int index) HWY_ATTR {
      const auto whole = hn::NearestInt(hn::Clamp(value, all(0), all(255)));
      return hn::ShiftLeftSame(hn::BitCast(Words(), whole), 8 * index);
    };
    const auto weight =
        format_.weights ? plane(format_.pair_of_weights(), 0, first)
        : !format_.alphas
            ? all(1)
            : hn::Max(hn::Max(load(&alpha_[0][first]), load(&alpha_[1][first])), all(1e-30F));
    hn::Store(hn::ShiftRight<24>(of_end), u, &sharpness_[first]);
    for (std::size_t end = 0; end < 2; ++end) {
      auto color = hn::Or(end == 0 ? of_start : of_end, hn::Set(u, 0xFF000000));
      if (is_cut_ || format_.alphas) {
        const auto share = share_at(end, first);
        auto left = format_.alphas ? hn::Div(load(&alpha_[end][first]), weight) : all(1);
        if (times_) {
          const std::size_t pair = format_.pair_of_times();
          const auto time = between(plane(pair, 0, first), plane(pair, 1, first), share);
          left = hn::MulAdd(hn::Sub(time, all(times_->high)), all(times_->fade_per_time), left);
        }
        color = to_byte(hn::Mul(left, all(255)), 3);
        for (int i = 0; i < 3; ++i)
          color = hn::Or(color, to_byte(between(byte(of_start, i), byte(of_end, i), share), i));
      }
      hn::Store(color, u, &color_[end][first]);
    }
    const auto starts =
        format_.weights ? plane(format_.pair_of_weights(), 1, first) : byte(of_start, 3);
    hn::Store(weight, Floats(), &weight_[first]);
    hn::Store(hn::IfThenElse(hn::Gt(share_at(0, first), all(0)), weight, starts), Floats(),
              &starts_[first]);
  }

  // Returns the segments for which it is `Stroke::thin`.
  HWY_INLINE Mask choose_strokes(std::size_t first) {
    constexpr float kWidestThin = 4;  // a radius
    const bool solid = veils(*item_.look) && item_.gain == 1 && item_.dither_count == 0 &&
                       !item_.to_light && !item_.look->optics &&
                       !(times_ && times_->fade_per_time > 0);
    const auto radius = load(&radius_[0][first]);
    const auto thin = hn::And(hn::Eq(radius, load(&radius_[1][first])),
                              hn::Le(radius, all(!solid        ? 0
                                                 : item_.balls ? 1
                                                               : kWidestThin)));
    const auto starts = load(&starts_[first]);
    const auto weighted =
        hn::Or(hn::Ne(load(&weight_[first]), all(1)), hn::Ne(hn::Mul(starts, starts), starts));
    const auto of = [](Stroke stroke) HWY_ATTR { return hn::Set(Words(), std::uint32_t(stroke)); };
    const auto if_thin = hn::IfThenElse(hn::RebindMask(Words(), weighted),
                                        of(Stroke::thin_weighted), of(Stroke::thin));
    hn::Store(hn::IfThenElse(hn::RebindMask(Words(), thin), if_thin, of(Stroke::any)), Words(),
              &strokes_[first]);
    return hn::AndNot(weighted, thin);
  }

  HWY_INLINE LineSprite& add(float depth, SpritePile& pile) const {
    return pile.add<LineSprite>(ElementKind::lines, std::max(entry_.nearest, depth));
  }

  HWY_INLINE void fill(int lane, LineSprite& sprite) const {
    sprite = {x_[0][lane],
              y_[0][lane],
              x_[1][lane] - x_[0][lane],
              y_[1][lane] - y_[0][lane],
              {radius_[0][lane], radius_[1][lane]},
              {front_[0][lane], front_[1][lane]},
              pixel_[lane],
              {color_[0][lane], color_[1][lane]},
              weight_[lane],
              starts_[lane],
              entry_.item,
              std::bit_cast<TileBox>(boxes_[lane]),
              static_cast<Stroke>(strokes_[lane]),
              static_cast<std::uint8_t>(sharpness_[lane]),
              {}};
  }

  static std::uint32_t blend(std::uint32_t a, std::uint32_t b, double share) {
    const auto of_b = (static_cast<std::uint32_t>(share * 512) + 1) / 2;
    const auto halves = [&](int shift) {
      constexpr std::uint32_t kEven = 0x00FF00FF;
      return ((((a >> shift) & kEven) * (256 - of_b) + ((b >> shift) & kEven) * of_b +
               0x00800080) >>
              8) &
             kEven;
    };
    return halves(0) | halves(8) << 8;
  }

  // Cuts up the part of a long segment that crosses the tile. Its far end may lie millions of
  // pixels away, so this is in doubles.
  void add_pieces(int lane, SpritePile& pile) const {
    const std::array<double, 2> start = {x_[0][lane], y_[0][lane]};
    const std::array<double, 2> along = {x_[1][lane] - start[0], y_[1][lane] - start[1]};
    const std::array sides = {area_.right - area_.left, area_.bottom - area_.top};
    const double growth = radius_[1][lane] - radius_[0][lane];
    const double reach = std::max(radius_[0][lane], radius_[1][lane]) + 1;
    double from = 0;
    double to = 1;
    for (std::size_t axis = 0; axis < 2; ++axis) {
      if (along[axis] == 0) continue;
      const double a = (-reach - start[axis]) / along[axis];
      const double b = (sides[axis] + reach - start[axis]) / along[axis];
      from = std::max(from, std::min(a, b));
      to = std::min(to, std::max(a, b));
    }
    const double length = (to - from) * std::max(std::abs(along[0]), std::abs(along[1]));
    if (!(length > 0 && length < kHuge)) return;
    const double wanted = 1 + length / std::max<double>(kLongestPiece, 2 * reach);
    const int pieces = static_cast<int>(std::min<double>(wanted, kMostPieces));

    LineSprite piece;
    fill(lane, piece);
    std::array<float, 2> end{};
    float depth = 0;  // there
    // Makes the end of `piece` the place that is `share` of the way across the picture.
    const auto reach_to = [&](double share) {
      const double near = share * depth_[0][lane];
      const double own = view_.orthographic ? share : near / (near + (1 - share) * depth_[1][lane]);
      end = {float(start[0] + share * along[0]), float(start[1] + share * along[1])};
      piece.radius[1] = static_cast<float>(radius_[0][lane] + share * growth);
      depth = static_cast<float>((1 - own) * depth_[0][lane] + own * depth_[1][lane]);
      piece.front[1] = static_cast<float>((1 - own) * front_[0][lane] + own * front_[1][lane]);
      piece.color[1] = blend(color_[0][lane], color_[1][lane], own);
    };
    reach_to(from);
    for (int i = 1; i <= pieces; ++i) {
      piece.x = end[0];
      piece.y = end[1];
      piece.radius[0] = piece.radius[1];
      piece.front[0] = piece.front[1];
      const float depth_before = depth;
      piece.color[0] = piece.color[1];
      reach_to(from + (to - from) * i / pieces);
      piece.runs_on = {i > 1, i < pieces};
      piece.pixel = (view_.orthographic ? 1 : depth) / view_.focal_length;
      piece.dx = end[0] - piece.x;
      piece.dy = end[1] - piece.y;
      const float margin = std::max(piece.radius[0], piece.radius[1]);
      const auto pixel = [&](float at, std::size_t axis) {
        return static_cast<std::uint8_t>(std::min(std::max(0.0F, at), float(sides[axis] - 1)));
      };
      piece.box = {pixel(std::min(piece.x, end[0]) - margin, 0),
                   pixel(std::max(piece.x, end[0]) + margin, 0),
                   pixel(std::min(piece.y, end[1]) - margin, 1),
                   pixel(std::max(piece.y, end[1]) + margin, 1)};
      add(0.5F * (depth_before + depth), pile) = piece;
      piece.starts = 0;
    }
  }

  static constexpr float kHuge = std::numeric_limits<float>::max();

  const ProjectedItem& item_;
  const LineBuffer& buffer_;
  const LineFormat& format_;
  const LineBlock& block_;
  const TileEntry& entry_;
  const RasterView& view_;
  const Rect& area_;
  std::optional<TrackCut> times_;
  bool near_;  // whether the block may cross the near plane
  bool is_cut_;

  // By end and lane.
  alignas(64) std::array<Lanes<float>, 2> share_;  // of the way along, if `is_cut_`
  std::array<Lanes<float>, 2> x_;
  std::array<Lanes<float>, 2> y_;
  std::array<Lanes<float>, 2> radius_;
  std::array<Lanes<float>, 2> depth_;
  std::array<Lanes<float>, 2> front_;
  std::array<Lanes<float>, 2> alpha_;
  std::array<Lanes<std::uint32_t>, 2> color_;
  Lanes<float> pixel_;  // at the end
  Lanes<float> weight_;
  Lanes<float> starts_;
  Lanes<std::uint32_t> boxes_;
  Lanes<std::uint32_t> strokes_;
  Lanes<std::uint32_t> sharpness_;
};

}  // namespace lodestream::render::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
