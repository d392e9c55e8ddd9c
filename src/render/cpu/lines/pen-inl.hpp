// A segment covers the hull of the discs at its two ends, with an edge one pixel soft. The disc at
// its start is the one at the end of the segment before it, so it is taken off again, in whichever
// way undoes the layer's blend. Joints then have neither gaps nor double light, however short the
// segments, and no segment needs to know its neighbours. Compiled once for each instruction set.
#if defined(LODESTREAM_RENDER_LINE_PEN_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LODESTREAM_RENDER_LINE_PEN_INL
#undef LODESTREAM_RENDER_LINE_PEN_INL
#else
#define LODESTREAM_RENDER_LINE_PEN_INL
#endif

#include <hwy/highway.h>

#include <cmath>

#include "render/cpu/brush-inl.hpp"
#include "render/cpu/lines/line_sprite.hpp"

HWY_BEFORE_NAMESPACE();
namespace lodestream::render::HWY_NAMESPACE {

/// The centres of the pixels of a part, for each column of cells and for each row of parts.
struct alignas(64) Centres {
  std::array<float, Canvas::kColumns * kLanes> across;
  std::array<float, std::size_t{Tile::kHeight} * Canvas::kSide> down;
};

inline constexpr Centres kCentres = [] {
  constexpr std::size_t kSide = Canvas::kSide;
  Centres centres{};
  for (std::size_t i = 0; i < centres.across.size(); ++i)
    centres.across[i] = kCellStarts[i / kLanes] + static_cast<float>(i % kSide) + 0.5F;
  for (std::size_t i = 0; i < centres.down.size(); ++i)
    centres.down[i] = static_cast<float>(i - i % kSide) / kSide + 0.5F;
  return centres;
}();

/// A sprite, made ready to be painted a part at a time.
class alignas(128) Pen {
 public:
  /// `line` must outlive the painting.
  HWY_INLINE void take(const LineSprite& line) {
    line_ = &line;
    const hn::FixedTag<float, 4> d;
    const auto color = [&](std::size_t end) HWY_ATTR {
      const auto bytes = hn::LoadU(hn::Rebind<std::uint8_t, decltype(d)>(),
                                   reinterpret_cast<const std::uint8_t*>(&line.color[end]));
      const auto whole = hn::PromoteTo(hn::RebindToSigned<decltype(d)>(), bytes);
      return hn::Mul(hn::ConvertTo(d, whole), hn::Set(d, 1.0F / 255));
    };
    hn::StoreU(hn::LoadU(d, &line.x), d, place_.data());
    hn::StoreU(color(0), d, color_.data());
    hn::StoreU(hn::Sub(color(1), color(0)), d, color_change_.data());
    const float per_square = 1 / square();
    along_ = {line.dx * per_square, line.dy * per_square};
    edge_ = line.radius[0] + 0.5F;
    joint_edge_ = edge_ * (1 - line.starts);
  }

  /// For `Stroke::any`.
  HWY_INLINE void allow_for(std::span<const ProjectedItem> items) {
    const ProjectedItem& item = items[line_->item];
    item_ = &item;
    veils_ = veils(*item.look);
    growth_ = line_->radius[1] - line_->radius[0];
    color_shares_ = {line_->runs_on[0] ? -1.0F : 0.0F, line_->runs_on[1] ? 2.0F : 1.0F};
    exponent_ = 0;
    if (item.look->optics) {
      exponent_ = std::exp2(3 - 4 * static_cast<float>(line_->sharpness) / kSharpest);
      lean_ = bias_ = 0;
      return;
    }
    is_tube_ = veils_ && item_->balls && std::max(line_->radius[0], line_->radius[1]) > 1;
    const bool nested = growth_ * growth_ >= square();  // one disc holds the other
    lean_ =
        nested || growth_ == 0 ? 0 : growth_ / (square() * std::sqrt(square() - growth_ * growth_));
    bias_ = nested && growth_ > 0 ? 1 : 0;
    per_length_ = nested || !is_tube_ ? 0 : 1 / std::sqrt(square());
    if (nested) along_ = {};
  }

  /// Thin strokes need a canvas with nothing opaque, and paint alike for any item.
  template <Stroke kStroke>
  HWY_INLINE void paint(const Canvas& canvas, std::size_t column, std::size_t row_of_parts) const {
    const std::size_t row = row_of_parts / kParts;
    const std::size_t part = row_of_parts % kParts;
    const auto [start_x, start_y, dx, dy] = place_;
    constexpr bool kThin = kStroke != Stroke::any;
    const LineSprite& line = *line_;
    const Brush<kThin> brush(canvas, kThin ? canvas.items.front() : *item_);
    const auto x = hn::Sub(load(&kCentres.across[column * kLanes]), all(start_x));
    const auto y = hn::Sub(load(&kCentres.down[row_of_parts * kLanes]), all(start_y));
    auto along = hn::MulAdd(x, all(along_[0]), hn::Mul(y, all(along_[1])));
    auto aside = all(0);  // times the length
    if constexpr (!kThin) {
      aside = hn::Abs(hn::MulSub(x, all(dy), hn::Mul(y, all(dx))));
      along = hn::MulAdd(aside, all(lean_), hn::Add(along, all(bias_)));
    }
    const auto share = hn::Clamp(along, all(0), all(1));
    const auto distance =
        length_of<kThin>(hn::NegMulAdd(share, all(dx), x), hn::NegMulAdd(share, all(dy), y));
    const auto edge = kThin ? all(edge_) : hn::MulAdd(share, all(growth_), all(edge_));
    const auto hull = hn::Clamp(hn::Sub(edge, distance), all(0), all(1));
    const auto disc_edge = all(kStroke == Stroke::thin ? joint_edge_ : edge_);
    const auto disc = hn::Clamp(hn::Sub(disc_edge, length_of<kThin>(x, y)), all(0), hull);
    const auto color_share =
        kThin ? share : hn::Clamp(along, all(color_shares_[0]), all(color_shares_[1]));
    const auto channel = [&](std::size_t index) HWY_ATTR {
      return hn::MulAdd(index < 3 ? color_share : share, all(color_change_[index]),
                        all(color_[index]));
    };
    Colors colors{channel(0), channel(1), channel(2)};
    if constexpr (kThin) {
      const auto alpha = kStroke == Stroke::thin ? veil(hull, disc) : weighted_veil(hull, disc);
      return brush.put(row, column, part, alpha, colors, all(0));
    }
    auto depth = hn::MulAdd(share, all(line.front[1] - line.front[0]), all(line.front[0]));
    if (exponent_ > 0) {
      const auto at_start = line.starts > 0 ? all(0) : profile(length_of<false>(x, y), all(edge_));
      return brush.put(row, column, part, soft_alpha(profile(distance, edge), at_start, channel(3)),
                       times(colors, all(item_->buffer->color_scale)), depth);
    }
    if (is_tube_) {
      // Its shape runs on through joints, and goes round an end only where the line begins.
      const auto round = hn::Or(hn::Eq(all(per_length_), all(0)),
                                hn::And(hn::Lt(along, all(0)), hn::Gt(all(line.starts), all(0))));
      const auto sine = hn::Mul(hn::IfThenElse(round, distance, hn::Mul(aside, all(per_length_))),
                                hn::ApproximateReciprocal(edge));
      const auto turned =
          hn::Sub(all(1), hn::Sqrt(hn::Max(hn::NegMulAdd(sine, sine, all(1)), all(0))));
      depth = hn::MulAdd(hn::Mul(turned, edge), all(line.pixel), depth);
      shade(turned, edge, colors);
    }
    brush.put(row, column, part, alpha_of(hull, disc, channel(3)), colors, depth);
  }

 private:
  [[nodiscard]] HWY_INLINE float square() const {
    return line_->dx * line_->dx + line_->dy * line_->dy + kLeastSquare;
  }

  template <bool kRough>
  static HWY_INLINE FloatVec length_of(FloatVec x, FloatVec y) {
    const auto square = hn::MulAdd(x, x, hn::MulAdd(y, y, all(kLeastSquare)));
    return kRough ? hn::Mul(square, hn::ApproximateReciprocalSqrt(square)) : hn::Sqrt(square);
  }

  // As a tube that is lit from the eye, and `turned` from it by 0 to 1. Narrow ones are left as
  // they are.
  static HWY_INLINE void shade(FloatVec turned, FloatVec edge, Colors& colors) {
    const auto strength = hn::Clamp(hn::MulSub(edge, all(0.4F), all(0.6F)), all(0), all(0.8F));
    const auto light = hn::NegMulAdd(strength, turned, all(1));
    colors = {hn::Mul(colors.red, light), hn::Mul(colors.green, light),
              hn::Mul(colors.blue, light)};
  }

  // With `Optics`, a line has (1 - p^2)^exponent of its peak at a share p of its radius.
  [[nodiscard]] HWY_INLINE FloatVec profile(FloatVec distance, FloatVec edge) const {
    const auto p = hn::Div(distance, hn::Sub(edge, all(0.5F)));
    const auto left = hn::NegMulAdd(p, p, all(1));
    return hn::IfThenElseZero(hn::Gt(left, all(0)),
                              exponent_ == 2 ? hn::Mul(left, left) : raised(left, exponent_));
  }

  [[nodiscard]] HWY_INLINE FloatVec soft_alpha(FloatVec hull, FloatVec disc, FloatVec fade) const {
    const auto strength = hn::Mul(fade, all(line_->weight));
    if (item_->look->blend == Blend::max) return hn::Mul(hull, strength);
    const auto added = hn::Mul(hn::Max(hn::Sub(hull, disc), all(0)), strength);
    if (!veils_) return added;
    return hn::Min(hn::Div(added, hn::Max(hn::NegMulAdd(disc, strength, all(1)), all(kLeastClear))),
                   all(1));
  }

  // The brush multiplies it by the gain.
  [[nodiscard]] HWY_INLINE FloatVec alpha_of(FloatVec hull, FloatVec disc, FloatVec fade) const {
    if (veils_) {
      const auto strength = hn::Mul(fade, all(item_->gain));
      hull = hn::Mul(hull, strength);
      disc = hn::Mul(disc, strength);
      const bool weighted = line_->weight != 1 || line_->starts > 1;
      const auto alpha = weighted ? weighted_veil(hull, disc)
                                  : veil(hull, hn::NegMulAdd(disc, all(line_->starts), disc));
      // What is solid is painted in the joint too, so that the nearer segment shows there.
      return hn::Mul(hn::IfThenElse(hn::Ge(hull, all(1)), all(1), alpha), all(1 / item_->gain));
    }
    if (item_->look->blend == Blend::max) return hn::Mul(hull, fade);
    return hn::Mul(fade, hn::MulAdd(hn::Sub(hull, disc), all(line_->weight),
                                    hn::Mul(disc, all(line_->starts))));
  }

  // The alpha that, with the disc of the segment before, makes up that of the hull. `kLeastClear`
  // is more than the error of the reciprocal, so it stays under 1.
  static HWY_INLINE FloatVec veil(FloatVec hull, FloatVec disc) {
    const auto clear = hn::Sub(all(1 + kLeastClear), disc);
    return hn::Mul(hn::Sub(hull, disc), hn::ApproximateReciprocal(clear));
  }

  // The alpha that leaves ((1 - hull) / (1 - disc))^weight * (1 - disc)^starts clear.
  [[nodiscard]] HWY_INLINE FloatVec weighted_veil(FloatVec hull, FloatVec disc) const {
    const auto log_of_clear = [](FloatVec covered) HWY_ATTR {
      return hn::Sub(to_power(hn::Max(hn::Sub(all(1), covered), all(kLeastClear))),
                     all(kPowerOfOne));
    };
    const auto of_disc = log_of_clear(disc);
    const auto power = hn::MulAdd(hn::Sub(log_of_clear(hull), of_disc), all(line_->weight),
                                  hn::MulAdd(of_disc, all(line_->starts), all(kPowerOfOne)));
    const auto clear = from_power(hn::Max(power, all(0.5F * kPowerOfOne)));
    return hn::IfThenElseZero(hn::Lt(power, all(kPowerOfOne)), hn::Sub(all(1), clear));
  }

  const LineSprite* line_;
  const ProjectedItem* item_;
  std::array<float, 4> place_;  // the first four numbers of the sprite
  // Red, green, blue and what is left after fading: at the start, and from there to the end.
  std::array<float, 4> color_;
  std::array<float, 4> color_change_;
  std::array<float, 2> along_;  // the share of the way, for each pixel across and down
  float edge_;                  // the distance from the start at which nothing is covered any more
  float joint_edge_;  // with `Stroke::thin`: the same of the segment before, or 0 if there is none
  std::array<float, 2> color_shares_;  // of the way, between which colours change
  float growth_;
  // Where the radius changes, the disc that reaches a pixel best is not the nearest.
  float lean_;
  float bias_;
  float per_length_;
  float exponent_;  // 0 without `Optics`
  bool veils_;
  bool is_tube_;
};

}  // namespace lodestream::render::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
