#include "render/cpu/painter.hpp"

#include <hwy/cache_control.h>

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
// So the open cells of many sprites are first listed without branching, and then painted in a row.
class LineBatch {
 public:
  static constexpr std::size_t kMostSprites = 64;

  explicit LineBatch(Canvas& canvas) : canvas_(canvas) {}

  HWY_INLINE void paint(const SpritePile& pile, std::span<const SpriteKey> keys) {
    for (const SpriteKey key : keys) hwy::Prefetch(&pile.at<LineSprite>(key));
    while (!keys.empty()) {
      std::size_t dabs = 0;
      std::size_t sprites = 0;
      std::size_t taken = 0;
      for (; taken < std::min(keys.size(), kMostSprites) && dabs < kEnoughDabs; ++taken) {
        sprites_[sprites] = &pile.at<LineSprite>(keys[taken]);
        const std::size_t before = dabs;
        dabs = list_cells(sprites_[sprites]->cells, static_cast<std::uint32_t>(sprites), dabs);
        sprites += dabs > before ? 1 : 0;
      }
      keys = keys.subspan(taken);
      canvas_.work += dabs;
      const Stroke stroke = prepare_pens(sprites);
      if (stroke == Stroke::thin) paint_dabs<Stroke::thin>(dabs);
      if (stroke == Stroke::thin_weighted) paint_dabs<Stroke::thin_weighted>(dabs);
      if (stroke == Stroke::any) paint_dabs<Stroke::any>(dabs);
    }
  }

 private:
  static constexpr std::size_t kEnoughDabs = 1024;

  // A dab is a column, a row and the index of a pen, from the lowest byte up.
  HWY_INLINE std::size_t list_cells(CellRange cells, std::uint32_t pen, std::size_t count) {
    const std::uint64_t columns = cells.columns();
    if (cells.right - cells.left > 1 || cells.bottom - cells.top > 1) {
      for (std::uint32_t row = cells.top; row <= cells.bottom; ++row) {
        for (std::uint64_t open = canvas_.open[row] & columns; open != 0; open &= open - 1)
          dabs_[count++] = pen << 16 | row << 8 | std::countr_zero(open);
      }
      return count;
    }
    const std::uint32_t corner = pen << 16 | cells.top << 8 | cells.left;
    const std::uint64_t upper = (canvas_.open[cells.top] & columns) >> cells.left;
    const std::uint64_t lower =
        ((canvas_.open[cells.bottom] & columns) >> cells.left) * (cells.bottom - cells.top);
    const auto list = [&](std::uint32_t step, std::uint64_t open) {
      dabs_[count] = corner + step;
      count += open & 1;
    };
    list(0, upper);
    list(1, upper >> 1);
    list(0x100, lower);
    list(0x101, lower >> 1);
    return count;
  }

  // Returns the cheapest stroke that will do for them all.
  HWY_INLINE Stroke prepare_pens(std::size_t count) {
    Stroke stroke = canvas_.depths == nullptr ? Stroke::thin : Stroke::any;
    for (std::size_t i = 0; i < count; ++i) {
      pens_[i].take(*sprites_[i]);
      stroke = std::max(stroke, sprites_[i]->stroke);
    }
    for (std::size_t i = 0; stroke == Stroke::any && i < count; ++i)
      pens_[i].allow_for(canvas_.items[sprites_[i]->item]);
    return stroke;
  }

  template <Stroke kStroke>
  HWY_INLINE void paint_dabs(std::size_t count) const {
    for (const std::uint32_t dab : std::span(dabs_).first(count)) {
      for (std::size_t part = 0; part < kParts; ++part) {
        pens_[dab >> 16].paint<kStroke>(canvas_, (dab >> 8) & 0xFF, dab & 0xFF, part);
      }
    }
  }

  Canvas& canvas_;
  std::array<const LineSprite*, kMostSprites> sprites_;
  std::array<Pen, kMostSprites> pens_;
  std::array<std::uint32_t, kEnoughDabs + Canvas::kCells + 1> dabs_;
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
