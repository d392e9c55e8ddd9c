#include "render/cpu/painter.hpp"

#include "render/cpu/lines/line_sprite.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "render/cpu/lines/painter.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "render/cpu/lines/pen-inl.hpp"
#include "render/cpu/lines/projector-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lodestream::render::HWY_NAMESPACE {
namespace {

void project_lines(const ProjectedItem& item, const TileEntry& entry, const RasterView& view,
                   const Rect& area, SpritePile& pile) {
  LineProjector(item, entry, view, area).project(pile);
}

// Most sprites reach one, two or four cells, and a loop over them would be mispredicted every time.
// So the open parts of many sprites are first listed without branching, and then painted in a row.
class LineBatch {
 public:
  explicit LineBatch(Canvas& canvas) : canvas_(canvas) {}

  HWY_INLINE void paint(const SpritePile& pile, std::span<const SpriteKey> keys) {
    for (std::size_t i = 0; i < keys.size(); ++i)
      boxes_[i] = std::bit_cast<std::uint32_t>(pile.at<LineSprite>(keys[i]).box);
    for (std::size_t i = 0; i < keys.size(); i += kLanes) find_windows(i, keys.size() - i);
    for (std::size_t next = 0; next < keys.size();) {
      std::size_t dabs = 0;
      std::uint64_t used = 0;
      for (; next < keys.size() && dabs < kEnoughDabs; ++next) {
        const std::size_t before = dabs;
        dabs = windows_[next] != 0 ? list_window(next, dabs) : list_box(next, dabs);
        used |= std::uint64_t{dabs > before} << next;
      }
      canvas_.work += dabs / kParts;
      const Stroke stroke = prepare_pens(pile, keys, used);
      if (stroke == Stroke::thin) paint_dabs<Stroke::thin>(dabs);
      if (stroke == Stroke::thin_weighted) paint_dabs<Stroke::thin_weighted>(dabs);
      if (stroke == Stroke::any) paint_dabs<Stroke::any>(dabs);
    }
  }

 private:
  static constexpr std::size_t kEnoughDabs = 1024;
  // A window is a square of four cells, with two bits for each row of parts.
  static constexpr std::size_t kWindowBits = 4 * kParts;
  static constexpr std::uint32_t kLeftOfWindow = ((1U << kWindowBits) - 1) / 3;

  // Gives each box that fits in a window the bits of its parts, and the dab of its corner.
  HWY_INLINE void find_windows(std::size_t first, std::size_t count) {
    const Words u;
    const auto number = [&](std::uint32_t value) HWY_ATTR { return hn::Set(u, value); };
    const auto boxes = hn::LoadN(u, &boxes_[first], count);
    const auto side = [&](int index, std::size_t unit) HWY_ATTR {
      const auto pixel = hn::And(hn::ShiftRightSame(boxes, 8 * index), number(0xFF));
      return hn::ShiftRightSame(pixel, std::countr_zero(unit));
    };
    const auto left = side(0, Canvas::kSide);
    const auto more_columns = hn::Sub(side(1, Canvas::kSide), left);
    const auto top = hn::And(side(2, kPartHeight), number(-kParts & 0xFF));
    const auto from = hn::Sub(side(2, kPartHeight), top);
    const auto to = hn::Sub(side(3, kPartHeight), top);
    const auto fits = hn::And(hn::Lt(more_columns, number(2)), hn::Lt(to, number(2 * kParts)));
    const auto rows = hn::Sub(hn::Shl(number(4), hn::IfThenElseZero(fits, hn::Add(to, to))),
                              hn::Shl(number(1), hn::Add(from, from)));
    const auto parts =
        hn::IfThenElse(hn::Eq(more_columns, number(0)), hn::And(rows, number(kLeftOfWindow)), rows);
    hn::Store(hn::IfThenElseZero(fits, parts), u, &windows_[first]);
    const auto pen = hn::ShiftLeft<16>(hn::Iota(u, first));
    hn::Store(hn::Or3(pen, hn::ShiftLeft<8>(top), left), u, &corners_[first]);
  }

  // A dab is a column of cells, a row of parts and the index of a pen, from the lowest byte up.
  HWY_INLINE std::size_t list_window(std::size_t sprite, std::size_t count) {
    const std::uint32_t corner = corners_[sprite];
    const std::uint64_t* const rows = &canvas_.open[((corner >> 8) & 0xFF) / kParts];
    const auto open = [&](std::size_t row) { return (rows[row] >> (corner & 63)) & 0b11; };
    std::uint64_t wanted =
        windows_[sprite] & ((open(0) | open(1) << 2 * kParts) * (kLeftOfWindow >> 2 * kParts));
    const hn::CappedTag<std::uint32_t, kWindowBits> d;
    for (std::size_t bit = 0; bit < kWindowBits; bit += hn::Lanes(d), wanted >>= hn::Lanes(d)) {
      const auto index = hn::Iota(d, bit);
      const auto steps =
          hn::Or(hn::ShiftLeft<8>(hn::ShiftRight<1>(index)), hn::And(index, hn::Set(d, 1)));
      const auto bits = static_cast<std::uint8_t>(wanted & ((1U << hn::Lanes(d)) - 1));
      hn::StoreU(hn::CompressBits(hn::Add(hn::Set(d, corner), steps), &bits), d, &dabs_[count]);
      count += std::popcount(bits);
    }
    return count;
  }

  HWY_INLINE std::size_t list_box(std::size_t sprite, std::size_t count) {
    const auto box = std::bit_cast<TileBox>(boxes_[sprite]);
    for (std::size_t row = box.top / kPartHeight; row <= box.bottom / kPartHeight; ++row) {
      for (auto open = canvas_.open[row / kParts] & columns_of(box); open != 0; open &= open - 1)
        dabs_[count++] = sprite << 16 | row << 8 | std::countr_zero(open);
    }
    return count;
  }

  // Returns the cheapest stroke that will do for all that are `used`.
  HWY_INLINE Stroke prepare_pens(const SpritePile& pile, std::span<const SpriteKey> keys,
                                 std::uint64_t used) {
    Stroke stroke = canvas_.depths == nullptr ? Stroke::thin : Stroke::any;
    for (std::uint64_t rest = used; rest != 0; rest &= rest - 1) {
      const auto& sprite = pile.at<LineSprite>(keys[std::countr_zero(rest)]);
      pens_[std::countr_zero(rest)].take(sprite);
      stroke = std::max(stroke, sprite.stroke);
    }
    for (; stroke == Stroke::any && used != 0; used &= used - 1)
      pens_[std::countr_zero(used)].allow_for(canvas_.items);
    return stroke;
  }

  template <Stroke kStroke>
  HWY_INLINE void paint_dabs(std::size_t count) const {
    const Canvas canvas = canvas_;  // which painting cannot be taken to change
    for (const std::uint32_t dab : std::span(dabs_).first(count))
      pens_[dab >> 16].paint<kStroke>(canvas, dab & 0xFF, (dab >> 8) & 0xFF);
  }

  Canvas& canvas_;
  // By sprite.
  alignas(64) std::array<std::uint32_t, Painter::kMostSprites> boxes_;
  std::array<std::uint32_t, Painter::kMostSprites> windows_;
  std::array<std::uint32_t, Painter::kMostSprites> corners_;
  std::array<Pen, Painter::kMostSprites> pens_;
  std::array<std::uint32_t, kEnoughDabs + kParts * Canvas::kCells + kWindowBits> dabs_;
};

void paint_lines(const SpritePile& pile, std::span<const SpriteKey> keys, Canvas& canvas) {
  LineBatch(canvas).paint(pile, keys);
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
  [[nodiscard]] std::span<const std::byte> memory_of(const ProjectedItem& item,
                                                     std::size_t block) const override {
    return std::as_bytes(std::span(item.as<LineBuffer>().blocks() + block, 1));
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
