#include "render/cpu/develop.hpp"

#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "render/cpu/develop.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "render/cpu/brush-inl.hpp"
#include "render/cpu/grade-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lodestream::render::HWY_NAMESPACE {
namespace {

constexpr int kSide = Canvas::kSide;
constexpr std::size_t kRowPixels = Canvas::kColumns * Canvas::kCellPixels;

int cells_in(int pixels) {
  return (pixels + kSide - 1) / kSide;
}

// Rearranges four rows of pixels, each `kSize` bytes, into cells.
template <std::size_t kSize>
void to_cells(const void* rows, std::ptrdiff_t stride, int columns, void* cells) {
  for (int column = 0; column < columns; ++column) {
    for (int row = 0; row < kSide; ++row) {
      std::memcpy(static_cast<std::byte*>(cells) + kSize * kSide * (column * kSide + row),
                  static_cast<const std::byte*>(rows) + kSize * (row * stride + column * kSide),
                  kSize * kSide);
    }
  }
}

void copy_depths(const Frame& frame, const Rect& area, Canvas::Plane* depths) {
  for (int row = 0; row < cells_in(area.bottom - area.top); ++row) {
    to_cells<sizeof(float)>(frame.depths + (area.top + row * kSide) * frame.stride + area.left,
                            frame.stride, cells_in(area.right - area.left),
                            depths + row * Canvas::kColumns);
  }
}

void close_cells(Canvas& canvas) {
  for (int row = 0; row < Canvas::kRows; ++row) {
    std::uint64_t open = 0;
    for (std::uint64_t left = canvas.open[row]; left != 0; left &= left - 1) {
      const int column = std::countr_zero(left);
      const Canvas::Plane& clear = canvas.film[row * Canvas::kColumns + column].clear;
      auto most = load(clear.data());
      for (std::size_t i = kLanes; i < clear.size(); i += kLanes)
        most = hn::Max(most, load(&clear[i]));
      open |= std::uint64_t{!hn::AllTrue(Floats(), hn::Lt(most, all(kClosed)))} << column;
    }
    canvas.open[row] = open;
  }
}

// Close to 1 - e^-light: faint light adds up exactly, and bright light never clips.
HWY_INLINE FloatVec tone_map(FloatVec light) {
  auto left = hn::Div(all(4), hn::Add(light, all(4)));
  left = hn::Mul(left, left);
  return hn::NegMulAdd(left, left, all(1));
}

template <class Combine>
HWY_INLINE Colors each(const Colors& a, const Colors& b, Combine combine) {
  return {combine(a.red, b.red), combine(a.green, b.green), combine(a.blue, b.blue)};
}

HWY_INLINE FloatVec brightest(const Colors& colors) {
  return hn::Max(colors.red, hn::Max(colors.green, colors.blue));
}

// Finishes a tile, one row of cells at a time.
class Developer {
 public:
  Developer(const Canvas& canvas, const Glows& glows, const Shading& shading)
      : canvas_(canvas),
        glows_(glows),
        shading_(shading),
        width_(canvas.area.right - canvas.area.left),
        columns_(cells_in(width_)),
        backdrop_(backdrop_of(shading.look)) {}

  void develop(const Print& print) {
    const Rect& area = canvas_.area;
    for (int row = 0, top = area.top; top < area.bottom; ++row, top += kSide) {
      if (row == 0 || canvas_.depths != nullptr) read_base(top);
      read_glow(glows_.sums, row, glow_sums_.data());
      read_glow(glows_.peaks, row, glow_peaks_.data());
      for (std::size_t i = 0; i < columns_ * Canvas::kCellPixels; i += kLanes) {
        if (print.lights != nullptr) {
          hn::Store(hn::BitCast(Words(), brightest(summed(row, i))), Words(), &done_[i]);
        } else {
          hn::Store(finish(row, i), Words(), &done_[i]);
        }
      }
      for (int y = top; y < std::min(top + kSide, area.bottom); ++y) write_row(y, y - top, print);
    }
  }

 private:
  void read_base(int top) {
    for (int row = 0; row < kSide; ++row) {
      shade_row(shading_, canvas_.area.left, top + row, width_, &rows_[row * Tile::kWidth]);
    }
    to_cells<4>(rows_.data(), Tile::kWidth, columns_, base_.data());
  }

  void read_glow(const std::byte* glow, int row, float* cells) const {
    if (glow == nullptr) return;
    const int first = (Tile::kBorder + row * kSide) * Tile::kStride + Tile::kBorder;
    to_cells<4 * sizeof(float)>(glow + 4 * sizeof(float) * first, Tile::kStride, columns_, cells);
  }

  void write_row(int y, int row, const Print& print) {
    for (int column = 0; column < columns_; ++column) {
      std::memcpy(&rows_[column * kSide], &done_[(column * kSide + row) * kSide], 4 * kSide);
    }
    if (print.lights == nullptr) {
      return write_pixels(shading_, canvas_.area.left, y, width_, rows_.data(), print.pixels);
    }
    const std::ptrdiff_t first = std::ptrdiff_t{y} * shading_.view.width + canvas_.area.left;
    std::memcpy(print.lights + first, rows_.data(), sizeof(float) * width_);
  }

  static HWY_INLINE const Canvas::Cell& cell_at(const Canvas::Cell* cells, int row, std::size_t i) {
    return cells[row * Canvas::kColumns + i / Canvas::kCellPixels];
  }

  static HWY_INLINE Colors colors_at(const Canvas::Cell* cells, int row, std::size_t i) {
    if (cells == nullptr) return {all(0), all(0), all(0)};
    const Canvas::Cell& cell = cell_at(cells, row, i);
    const std::size_t lane = i % Canvas::kCellPixels;
    return {load(&cell.red[lane]), load(&cell.green[lane]), load(&cell.blue[lane])};
  }

  static HWY_INLINE Colors glow_at(const float* glow) {
    Colors colors;
    FloatVec spare;
    hn::LoadInterleaved4(Floats(), glow, colors.red, colors.green, colors.blue, spare);
    return colors;
  }

  [[nodiscard]] HWY_INLINE Colors summed(int row, std::size_t i) const {
    const Colors own = colors_at(canvas_.sums, row, i);
    if (glows_.sums == nullptr) return own;
    return each(own, glow_at(&glow_sums_[4 * i]),
                [](FloatVec a, FloatVec b) HWY_ATTR { return hn::Add(a, b); });
  }

  [[nodiscard]] HWY_INLINE Colors peaks_at(int row, std::size_t i) const {
    const Colors own = colors_at(canvas_.peaks, row, i);
    if (glows_.peaks == nullptr) return own;
    return each(own, glow_at(&glow_peaks_[4 * i]),
                [](FloatVec a, FloatVec b) HWY_ATTR { return hn::Max(a, b); });
  }

  // Turns what is opaque, and `clear` where nothing is, into the whole graded picture.
  HWY_INLINE void grade(int row, std::size_t i, Colors& colors, FloatVec& clear) const {
    const auto over = [](const Colors& front, FloatVec shows, const Colors& back) HWY_ATTR {
      return each(front, back,
                  [&](FloatVec a, FloatVec b) HWY_ATTR { return hn::MulAdd(b, shows, a); });
    };
    const Look& look = shading_.look;
    colors = times(each(colors, [](FloatVec shade) HWY_ATTR { return light_of_shade(shade); }),
                   hn::Sub(all(1), clear));
    colors = over(colors, clear, {all(backdrop_[0]), all(backdrop_[1]), all(backdrop_[2])});
    if (canvas_.film != nullptr) {
      const auto shows = load(&cell_at(canvas_.film, row, i).clear[i % Canvas::kCellPixels]);
      colors = over(colors_at(canvas_.film, row, i), shows, colors);
      clear = hn::Mul(clear, shows);
    }
    colors = each(over(summed(row, i), all(1), colors), peaks_at(row, i),
                  [](FloatVec a, FloatVec b) HWY_ATTR { return hn::Max(a, b); });
    apply_grade(*look.grade, colors);
    clear = hn::Min(clear, hn::Sub(all(1), brightest(colors)));
    if (look.grade->backdrop) return;
    const auto own = [&](std::size_t index)
                         HWY_ATTR { return all(static_cast<float>(look.background[index]) / 255); };
    colors = over(colors, clear, {own(0), own(1), own(2)});
  }

  [[nodiscard]] HWY_INLINE Colors light_at(int row, std::size_t i) const {
    return each(summed(row, i), peaks_at(row, i), [](FloatVec sum, FloatVec peak) HWY_ATTR {
      return hn::Max(tone_map(sum), hn::Min(peak, all(1)));
    });
  }

  // Colours are multiplied by their alpha until the end.
  [[nodiscard]] HWY_INLINE hn::Vec<Words> finish(int row, std::size_t i) const {
    const auto base = hn::Load(Words(), &base_[i]);
    const auto channel = [&](int index) HWY_ATTR {
      const auto byte = hn::And(hn::ShiftRightSame(base, 8 * index), hn::Set(Words(), 0xFF));
      return hn::Mul(hn::ConvertTo(Floats(), hn::BitCast(Ints(), byte)), all(1.0F / 255));
    };
    Colors colors{channel(0), channel(1), channel(2)};
    auto clear = hn::Sub(all(1), channel(3));
    const auto cover_with = [&](const Colors& front, FloatVec shows) HWY_ATTR {
      colors = each(front, colors,
                    [&](FloatVec a, FloatVec b) HWY_ATTR { return hn::MulAdd(b, shows, a); });
      clear = hn::Mul(clear, shows);
    };
    const bool graded = shading_.look.grade.has_value();
    if (graded) grade(row, i, colors, clear);
    if (!graded && canvas_.film != nullptr) {
      cover_with(colors_at(canvas_.film, row, i),
                 load(&cell_at(canvas_.film, row, i).clear[i % Canvas::kCellPixels]));
    }
    if (!graded && (canvas_.sums || canvas_.peaks || glows_.sums || glows_.peaks)) {
      // Light hides as much of what is behind as its brightest channel says.
      const Colors light = light_at(row, i);
      cover_with(light, hn::Sub(all(1), brightest(light)));
    }
    auto alpha = all(1);
    auto scale = all(255);
    if (shading_.look.alpha) {  // a gas may give more light than it hides
      alpha = hn::Min(hn::Max(hn::Sub(all(1), clear), brightest(colors)), all(1));
      scale = hn::Div(scale, hn::Max(alpha, all(1e-6F)));
    }
    const auto to_byte = [](FloatVec share, FloatVec times, int index) HWY_ATTR {
      const auto scaled = hn::Clamp(hn::MulAdd(share, times, all(0.5F)), all(0), all(255));
      return hn::ShiftLeftSame(hn::BitCast(Words(), hn::ConvertInRangeTo(Ints(), scaled)),
                               8 * index);
    };
    return hn::Or(hn::Or(to_byte(colors.red, scale, 0), to_byte(colors.green, scale, 1)),
                  hn::Or(to_byte(colors.blue, scale, 2), to_byte(alpha, all(255), 3)));
  }

  const Canvas& canvas_;
  const Glows& glows_;
  const Shading& shading_;
  int width_;
  int columns_;
  std::array<float, 3> backdrop_;  // as light
  alignas(64) std::array<std::uint32_t, kRowPixels> rows_{};
  // The rest are in the order of cells.
  alignas(64) std::array<std::uint32_t, kRowPixels> base_;
  alignas(64) std::array<std::uint32_t, kRowPixels> done_;
  alignas(64) std::array<float, 4 * kRowPixels> glow_sums_;
  alignas(64) std::array<float, 4 * kRowPixels> glow_peaks_;
};

void develop(const Canvas& canvas, const Glows& glows, const Shading& shading, const Print& print) {
  Developer(canvas, glows, shading).develop(print);
}

}  // namespace
}  // namespace lodestream::render::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lodestream::render {

HWY_EXPORT(copy_depths);
HWY_EXPORT(close_cells);
HWY_EXPORT(develop);

void copy_depths(const Frame& frame, const Rect& area, Canvas::Plane* depths) {
  HWY_DYNAMIC_DISPATCH(copy_depths)(frame, area, depths);
}

void close_cells(Canvas& canvas) {
  HWY_DYNAMIC_DISPATCH(close_cells)(canvas);
}

void develop(const Canvas& canvas, const Glows& glows, const Shading& shading, const Print& print) {
  HWY_DYNAMIC_DISPATCH(develop)(canvas, glows, shading, print);
}

}  // namespace lodestream::render
#endif
