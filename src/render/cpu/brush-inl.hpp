// The blend modes, for the kernels that paint sprites. Compiled once for each instruction set.
#if defined(LODESTREAM_RENDER_BRUSH_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LODESTREAM_RENDER_BRUSH_INL
#undef LODESTREAM_RENDER_BRUSH_INL
#else
#define LODESTREAM_RENDER_BRUSH_INL
#endif

#include <hwy/highway.h>

#include "render/cpu/canvas.hpp"
#include "render/cpu/light-inl.hpp"
#include "render/cpu/sprite_pile.hpp"

HWY_BEFORE_NAMESPACE();
namespace lodestream::render::HWY_NAMESPACE {

/// A cell is this many vectors, each of whole rows.
inline constexpr std::size_t kParts = Canvas::kCellPixels / kLanes;
inline constexpr std::size_t kPartHeight = Canvas::kSide / kParts;

/// The centres of the pixels of a part, from the corner of its cell.
HWY_INLINE FloatVec lane_x() {
  return hn::Add(hn::ConvertTo(Floats(), hn::And(hn::Iota(Ints(), 0), hn::Set(Ints(), 3))),
                 all(0.5F));
}

HWY_INLINE FloatVec lane_y(std::size_t part) {
  const auto row = hn::ShiftRight<2>(hn::Iota(Ints(), part * kLanes));
  return hn::Add(hn::ConvertTo(Floats(), row), all(0.5F));
}

/// The pixels of `area` whose centres lie in some boxes of the canvas, each as the bytes of a
/// `TileBox`. Narrows `seen` to the boxes that have any.
HWY_INLINE hn::Vec<Words> boxes_of(FloatVec left, FloatVec right, FloatVec top, FloatVec bottom,
                                   const Rect& area, hn::Mask<Floats>& seen) {
  const auto span = [&](FloatVec low, FloatVec high, int size) HWY_ATTR {
    const auto first = hn::Max(hn::Ceil(hn::Sub(low, all(0.5F))), all(0));
    const auto last = hn::Min(hn::Floor(hn::Sub(high, all(0.5F))), all(float(size - 1)));
    seen = hn::And(seen, hn::And(hn::Le(first, last), hn::Le(low, high)));
    const auto whole = [](FloatVec pixel) HWY_ATTR {
      return hn::BitCast(Words(), hn::ConvertInRangeTo(Ints(), pixel));
    };
    return hn::Or(whole(first), hn::ShiftLeft<8>(whole(last)));
  };
  const auto across = span(left, right, area.right - area.left);
  return hn::Or(across, hn::ShiftLeft<16>(span(top, bottom, area.bottom - area.top)));
}

/// Calls `paint(row, column, part)` for each part of the open cells of `box`.
template <class Paint>
HWY_INLINE void for_each_part(Canvas& canvas, const TileBox box, const Paint& paint) {
  for (int row = box.top / Canvas::kSide; row <= box.bottom / Canvas::kSide; ++row) {
    for (std::uint64_t open = canvas.open[row] & columns_of(box); open != 0; open &= open - 1) {
      for (std::size_t part = 0; part < kParts; ++part) paint(row, std::countr_zero(open), part);
    }
  }
  canvas.work += cell_count(box);
}

/// Applies `DrawItem::tint` to colours in which white is 255 * `unit`.
HWY_INLINE Colors tinted(const Colors& colors, std::uint32_t tint, float unit) {
  if (tint == 0) return colors;
  const auto mix = [&](FloatVec own, int shift) HWY_ATTR {
    return hn::MulAdd(own, all(63.0F / 255), all(unit * static_cast<float>(tint >> shift & 0xFF)));
  };
  return {mix(colors.red, 0), mix(colors.green, 8), mix(colors.blue, 16)};
}

/// Whether `Brush<true>` will do for an item.
HWY_INLINE bool is_plain(const Canvas& canvas, const ProjectedItem& item) {
  return item.look->blend == Blend::normal && item.gain == 1 && item.dither_count == 0 &&
         !item.to_light && canvas.depths == nullptr;
}

HWY_INLINE void add_light(Canvas::Cell& cell, std::size_t lane, FloatVec share,
                          const Colors& colors) {
  const Floats d;
  hn::Store(hn::MulAdd(colors.red, share, load(&cell.red[lane])), d, &cell.red[lane]);
  hn::Store(hn::MulAdd(colors.green, share, load(&cell.green[lane])), d, &cell.green[lane]);
  hn::Store(hn::MulAdd(colors.blue, share, load(&cell.blue[lane])), d, &cell.blue[lane]);
}

/// A quicker `Brush`, for summed light that nothing hides.
class LightBrush {
 public:
  static bool suits(const Canvas& canvas, const ProjectedItem& item) {
    return item.look->blend == Blend::additive ||
           (item.look->glows() && canvas.depths == nullptr && canvas.film == nullptr);
  }

  LightBrush(const Canvas& canvas, const ProjectedItem& item)
      : sums_(canvas.sums), gain_(item.gain) {}

  HWY_INLINE void put(std::size_t row, std::size_t column, std::size_t part, FloatVec alpha,
                      const Colors& colors, FloatVec /*depth*/) const {
    add_light(sums_[row * Canvas::kColumns + column], part * kLanes, alpha,
              times(colors, all(gain_)));
  }

 private:
  Canvas::Cell* sums_;
  float gain_;
};

/// Paints as the layer of an item says: with its blend, opacity, exposure and share of a dissolve,
/// and behind what is opaque. To a brush, `opaque` is `normal`.
template <bool kPlain>
class Brush {
 public:
  Brush(const Canvas& canvas, const ProjectedItem& item)
      : canvas_(canvas), item_(item), film_(canvas.film), blend_(item.look->blend) {}

  /// `alpha` is finite and 0 or more, and may pass 1 only where the layer sums light.
  HWY_INLINE void put(std::size_t row, std::size_t column, std::size_t part, FloatVec alpha,
                      const Colors& colors, FloatVec depth) const {
    const std::size_t cell = row * Canvas::kColumns + column;
    const std::size_t lane = part * kLanes;
    if constexpr (kPlain) return veil(film_[cell], lane, alpha, alpha, colors);
    alpha = hn::Mul(alpha, all(item_.gain));
    if (canvas_.depths != nullptr && blend_ != Blend::additive) {
      alpha = hn::IfThenElseZero(hn::Le(depth, load(&canvas_.depths[cell][lane])), alpha);
    }
    if (blend_ == Blend::normal || blend_ == Blend::opaque) {
      if (item_.dither_count != 0) alpha = hn::IfThenElseZero(owns(row, column, part), alpha);
      if (HWY_UNLIKELY(item_.to_light))
        return veil(film_[cell], lane, alpha, alpha,
                    each(colors, [](FloatVec shade) HWY_ATTR { return light_of_shade(shade); }));
      return veil(film_[cell], lane, alpha, alpha, colors);
    }
    if (blend_ == Blend::volumetric) {
      const auto thickness = hn::Mul(alpha, all(static_cast<float>(item_.look->absorption)));
      const auto escaping = escaping_share(thickness);
      return veil(film_[cell], lane, hn::Mul(alpha, escaping), hn::Mul(thickness, escaping),
                  colors);
    }
    if (film_ != nullptr && blend_ != Blend::additive) {
      alpha = hn::Mul(alpha, load(&film_[cell].clear[lane]));
    }
    if (blend_ != Blend::max) return add_light(canvas_.sums[cell], lane, alpha, colors);
    Canvas::Cell& peak = canvas_.peaks[cell];
    const auto raise = [&](Canvas::Plane& plane, FloatVec color) HWY_ATTR {
      hn::Store(hn::Max(load(&plane[lane]), hn::Mul(color, alpha)), Floats(), &plane[lane]);
    };
    raise(peak.red, colors.red);
    raise(peak.green, colors.green);
    raise(peak.blue, colors.blue);
  }

 private:
  // Lays a veil behind all that the film has.
  static HWY_INLINE void veil(Canvas::Cell& cell, std::size_t lane, FloatVec given, FloatVec hidden,
                              const Colors& colors) {
    const auto clear = load(&cell.clear[lane]);
    add_light(cell, lane, hn::Mul(given, clear), colors);
    hn::Store(hn::NegMulAdd(hidden, clear, clear), Floats(), &cell.clear[lane]);
  }

  // (1 - e^-q) / q
  static HWY_INLINE FloatVec escaping_share(FloatVec q) {
    const auto power = hn::NegMulAdd(hn::Min(q, all(60)), all(kPowerPerE), all(kPowerOfOne));
    const auto series = hn::MulAdd(hn::MulAdd(q, all(1.0F / 6), all(-0.5F)), q, all(1));
    return hn::IfThenElse(hn::Lt(q, all(0.2F)), series,
                          hn::Div(hn::Sub(all(1), from_power(power)), hn::Max(q, all(0.2F))));
  }

  [[nodiscard]] HWY_INLINE hn::Mask<Floats> owns(std::size_t row, std::size_t column,
                                                 std::size_t part) const {
    const Words u;
    const auto x = static_cast<std::uint32_t>(canvas_.area.left + column * Canvas::kSide);
    const auto y = static_cast<std::uint32_t>(canvas_.area.top + row * Canvas::kSide);
    const auto lane = hn::Iota(u, part * kLanes);
    const auto within = hn::Add(hn::Mul(hn::And(lane, hn::Set(u, 3)), hn::Set(u, kDitherX)),
                                hn::Mul(hn::ShiftRight<2>(lane), hn::Set(u, kDitherY)));
    const auto dither =
        hn::Add(within, hn::Set(u, x * kDitherX + y * kDitherY - item_.dither_first));
    return hn::RebindMask(Floats(), hn::Lt(dither, hn::Set(u, item_.dither_count)));
  }

  const Canvas& canvas_;
  const ProjectedItem& item_;
  Canvas::Cell* film_;
  Blend blend_;
};

}  // namespace lodestream::render::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
