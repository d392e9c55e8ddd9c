// A segment covers the hull of the discs at its two ends, with an edge one pixel soft. The disc at
// its start is the one at the end of the segment before it, so it is taken off again, in whichever
// way undoes the layer's blend. Joints then have neither gaps nor double light, however short the
// segments, and no segment needs to know its neighbours.
#include "render/cpu/painter.hpp"

#include <hwy/cache_control.h>

#include <glm/geometric.hpp>

#include "render/cpu/cover.hpp"
#include "render/cpu/lines/line_sprite.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "render/cpu/lines/painter.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "render/cpu/lines/projector-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lodestream::render::HWY_NAMESPACE {
namespace {

// What is left clear behind something that covers a pixel. It keeps divisions finite.
constexpr float kLeastClear = 1.0F / 1024;

// Sprites are `thin` if they are narrow, of one width, unfaded, and on a plain brush.
enum class Stroke : std::uint8_t { thin, thin_weighted, any };

void project_lines(const ProjectedItem& item, const TileEntry& entry, const RasterView& view,
                   const Rect& area, SpritePile& pile) {
  LineProjector(item, entry, view, area).project(pile);
}

// A number that changes evenly along a sprite.
struct Ramp {
  HWY_INLINE Ramp(float from, float to) : start(all(from)), change(all(to - from)) {}
  [[nodiscard]] HWY_INLINE FloatVec at(FloatVec share) const {
    return hn::MulAdd(change, share, start);
  }

  FloatVec start;
  FloatVec change;
};

template <Stroke kStroke>
class LineStroke {
 public:
  static constexpr bool kThin = kStroke != Stroke::any;

  HWY_INLINE LineStroke(const LineSprite& line, const ProjectedItem& item, Canvas& canvas)
      : line_(line),
        item_(item),
        canvas_(canvas),
        brush_(canvas, item),
        red_(channel(0)),
        green_(channel(1)),
        blue_(channel(2)),
        fade_(channel(3)),
        edge_(line.radius[0] + 0.5F, line.radius[1] + 0.5F) {
    const float square = line.dx * line.dx + line.dy * line.dy + 1e-12F;
    per_square_ = 1 / square;
    if constexpr (kThin) return;
    const float growth = line.radius[1] - line.radius[0];
    const bool nested = growth * growth >= square;  // one disc holds the other
    lean_ = nested ? 0 : growth * per_square_ / std::sqrt(square - growth * growth);
    bias_ = nested && growth > 0 ? 1 : 0;
    per_length_ = nested ? 0 : std::sqrt(per_square_);
    if (nested) per_square_ = 0;
    veils_ = item.look->blend == Blend::normal || item.look->blend == Blend::opaque;
    is_tube_ = veils_ && item.balls && std::max(line.radius[0], line.radius[1]) > 1;
  }

  HWY_INLINE void paint() const {
    const auto from_left = hn::Sub(lane_x(), all(line_.x));
    for_each_part(canvas_, line_.cells, [&](int row, int column, std::size_t part) HWY_ATTR {
      paint(row, column, part, hn::Add(from_left, all(kCellStarts[column])),
            hn::Add(lane_y(part), all(kCellStarts[row] - line_.y)));
    });
  }

 private:
  [[nodiscard]] HWY_INLINE Ramp channel(int index) const {
    const auto of = [&](std::uint32_t color) { return float((color >> (8 * index)) & 0xFF); };
    return {of(line_.color[0]) * (1.0F / 255), of(line_.color[1]) * (1.0F / 255)};
  }

  static HWY_INLINE FloatVec length_of(FloatVec x, FloatVec y) {
    const auto square = hn::MulAdd(x, x, hn::MulAdd(y, y, all(1e-12F)));
    return kThin ? hn::Mul(square, hn::ApproximateReciprocalSqrt(square)) : hn::Sqrt(square);
  }

  // `x` and `y` count from the start.
  HWY_INLINE void paint(int row, int column, std::size_t part, FloatVec x, FloatVec y) const {
    auto along =
        hn::MulAdd(x, all(line_.dx * per_square_), hn::Mul(y, all(line_.dy * per_square_)));
    auto aside = all(0);  // times the length
    if constexpr (!kThin) {
      aside = hn::Abs(hn::MulSub(x, all(line_.dy), hn::Mul(y, all(line_.dx))));
      along = hn::MulAdd(aside, all(lean_), hn::Add(along, all(bias_)));
    }
    const auto share = hn::Clamp(along, all(0), all(1));
    const auto distance =
        length_of(hn::NegMulAdd(share, all(line_.dx), x), hn::NegMulAdd(share, all(line_.dy), y));
    const auto edge = kThin ? edge_.start : edge_.at(share);
    const auto hull = hn::Clamp(hn::Sub(edge, distance), all(0), all(1));
    if (!kThin && hn::AllTrue(Floats(), hn::Eq(hull, all(0)))) return;
    const auto disc = hn::Clamp(hn::Sub(edge_.start, length_of(x, y)), all(0), hull);
    Colors colors{red_.at(share), green_.at(share), blue_.at(share)};
    if constexpr (kThin) {
      return brush_.put(row, column, part, veil(hull, disc), colors, all(0));
    }
    if (is_tube_) {
      // Shading runs on through joints, and goes round an end only where the line begins.
      const auto round = hn::Or(hn::Eq(all(per_length_), all(0)),
                                hn::And(hn::Lt(along, all(0)), hn::Gt(all(line_.starts), all(0))));
      shade(hn::IfThenElse(round, distance, hn::Mul(aside, all(per_length_))), edge, colors);
    }
    brush_.put(row, column, part, alpha_of(hull, disc, fade_.at(share)), colors,
               Ramp(line_.front[0], line_.front[1]).at(share));
  }

  // As a tube that is lit from the eye. Narrow ones are left as they are.
  static HWY_INLINE void shade(FloatVec aside, FloatVec edge, Colors& colors) {
    const auto sine = hn::Div(aside, edge);
    const auto facing = hn::Sqrt(hn::Max(hn::NegMulAdd(sine, sine, all(1)), all(0)));
    const auto strength = hn::Clamp(hn::MulSub(edge, all(0.4F), all(0.6F)), all(0), all(0.8F));
    const auto light = hn::NegMulAdd(strength, hn::Sub(all(1), facing), all(1));
    colors = {hn::Mul(colors.red, light), hn::Mul(colors.green, light),
              hn::Mul(colors.blue, light)};
  }

  // The brush multiplies it by the gain.
  [[nodiscard]] HWY_INLINE FloatVec alpha_of(FloatVec hull, FloatVec disc, FloatVec fade) const {
    if (veils_) {
      const auto strength = hn::Mul(fade, all(item_.gain));
      const auto covered = hn::Mul(hull, strength);
      // What is solid is painted in the joint too, so that the nearer segment shows there.
      const auto alpha =
          hn::IfThenElse(hn::Ge(covered, all(1)), all(1), veil(covered, hn::Mul(disc, strength)));
      return hn::Mul(alpha, all(1 / item_.gain));
    }
    if (item_.look->blend == Blend::max) return hn::Mul(hull, fade);
    return hn::Mul(
        fade, hn::MulAdd(hn::Sub(hull, disc), all(line_.weight), hn::Mul(disc, all(line_.starts))));
  }

  // The alpha that leaves ((1 - hull) / (1 - disc))^weight * (1 - disc)^starts clear.
  [[nodiscard]] HWY_INLINE FloatVec veil(FloatVec hull, FloatVec disc) const {
    if (kStroke == Stroke::thin || (!kThin && !is_weighted(line_))) {
      const auto taken = hn::NegMulAdd(disc, all(line_.starts), disc);
      const auto clear = hn::Max(hn::Sub(all(1), taken), all(kLeastClear));
      return hn::Mul(hn::Sub(hull, taken), hn::ApproximateReciprocal(clear));
    }
    const auto log_of_clear = [](FloatVec covered) HWY_ATTR {
      return hn::Sub(to_power(hn::Max(hn::Sub(all(1), covered), all(kLeastClear))),
                     all(kPowerOfOne));
    };
    const auto of_disc = log_of_clear(disc);
    const auto power = hn::MulAdd(hn::Sub(log_of_clear(hull), of_disc), all(line_.weight),
                                  hn::MulAdd(of_disc, all(line_.starts), all(kPowerOfOne)));
    const auto clear = from_power(hn::Max(power, all(0.5F * kPowerOfOne)));
    return hn::IfThenElseZero(hn::Lt(power, all(kPowerOfOne)), hn::Sub(all(1), clear));
  }

  const LineSprite& line_;
  const ProjectedItem& item_;
  Canvas& canvas_;
  Brush<kThin> brush_;
  Ramp red_;
  Ramp green_;
  Ramp blue_;
  Ramp fade_;
  Ramp edge_;  // the distance at which nothing is covered any more
  float per_square_;
  // Where the radius changes, the disc that reaches a pixel best is not the nearest.
  float lean_ = 0;
  float bias_ = 0;
  float per_length_ = 0;
  bool veils_ = true;
  bool is_tube_ = false;
};

void paint_lines(const SpritePile& pile, std::span<const SpriteKey> keys, Canvas& canvas) {
  constexpr float kWidestThin = 8;
  for (const SpriteKey key : keys) hwy::Prefetch(&pile.at<LineSprite>(key));
  for (const SpriteKey key : keys) {
    const auto& line = pile.at<LineSprite>(key);
    std::uint64_t open = 0;
    for (int row = line.cells.top; row <= line.cells.bottom; ++row) open |= canvas.open[row];
    if ((open & line.cells.columns()) == 0) continue;
    const ProjectedItem& item = canvas.items[line.item];
    const bool solid = item.look->blend == Blend::opaque || item.look->blend == Blend::normal;
    const bool thin = solid && item.gain == 1 && item.dither_count == 0 &&
                      canvas.depths == nullptr && line.radius[0] == line.radius[1] &&
                      line.radius[0] <= (item.balls ? 1 : kWidestThin / 2) &&
                      (line.color[0] & line.color[1]) >> 24 == 0xFF;
    if (!thin) {
      LineStroke<Stroke::any>(line, item, canvas).paint();
    } else if (is_weighted(line)) {
      LineStroke<Stroke::thin_weighted>(line, item, canvas).paint();
    } else {
      LineStroke<Stroke::thin>(line, item, canvas).paint();
    }
  }
}

}  // namespace
}  // namespace lodestream::render::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lodestream::render {

HWY_EXPORT(project_lines);
HWY_EXPORT(paint_lines);

namespace {

class LinePainter final : public Painter {
 public:
  void prepare(ProjectedItem& item, const Camera& camera, const Look& /*look*/) const override {
    // The rows of a picture to each pixel of width, for lines without radii and for the thinnest.
    constexpr double kRowsPerUsualWidth = 720;
    constexpr double kRowsPerLeastWidth = 1080;
    constexpr double kWidestInPictures = 4;
    const auto& buffer = item.as<LineBuffer>();
    const double width = item.look->line_width.value_or(std::max(
        1.0, camera.height / (buffer.format.radii ? kRowsPerLeastWidth : kRowsPerUsualWidth)));
    const double unit = std::max(
        {glm::length(buffer.basis[0]), glm::length(buffer.basis[1]), glm::length(buffer.basis[2])});
    item.size = {.per_radius = static_cast<float>(2 * unit * camera.focal_length()),
                 .least = static_cast<float>(std::max(width, 1.0)),
                 .most = static_cast<float>(std::max(width, kWidestInPictures * camera.height))};
    item.gain *= static_cast<float>(std::min(width, 1.0));
    item.balls = buffer.format.radii && item.look->lighting != Lighting::none;
  }

  void cover(const ProjectedItem& item, const RasterView& view, BlockCover* covers) const override {
    cover_blocks(item, view, item.as<LineBuffer>().bounds(), covers);
  }

  void project(const ProjectedItem& item, const TileEntry& entry, const RasterView& view,
               const Rect& area, SpritePile& pile) const override {
    if (std::isnormal(item.gain))
      HWY_DYNAMIC_DISPATCH(project_lines)(item, entry, view, area, pile);
  }

  void paint(const SpritePile& pile, std::span<const SpriteKey> keys,
             Canvas& canvas) const override {
    HWY_DYNAMIC_DISPATCH(paint_lines)(pile, keys, canvas);
  }
};

}  // namespace

const Painter& line_painter() {
  static const LinePainter kPainter;
  return kPainter;
}

}  // namespace lodestream::render
#endif
