#include "output/overlay.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ranges>

namespace lodestream::output {
namespace {

constexpr std::uint32_t kWhite = 0xFFFFFF;
constexpr std::uint32_t kNearBlack = 0x1A1A1A;
constexpr float kVeilOpacity = 0.78F;

// Lengths in ems.
constexpr double kSmallType = 0.84;
constexpr double kCapitals = 0.73;  // their height
constexpr double kMargin = 1.2;
constexpr double kPadding = 0.55;
constexpr double kLine = 1.35;
constexpr double kSmallLine = 1.2;
constexpr double kRampLength = 12;
constexpr double kRampThickness = 0.7;
constexpr double kTick = 0.25;
constexpr double kSwatch = 0.72;

struct Area {
  double left;
  double top;
  double right;
  double bottom;
};

struct Tick {
  double share;  // of the way along the ramp
  std::string label;
};

std::uint32_t ink_on(std::uint32_t color) {
  const double luma = 0.299 * (color & 0xFF) + 0.587 * (color >> 8 & 0xFF) + 0.114 * (color >> 16);
  return luma > 140 ? kNearBlack : kWhite;
}

// Round values, as close together as their labels allow.
std::vector<Tick> ticks_of(const std::array<double, 2>& range, double length, double gap,
                           const Typeface& type) {
  constexpr int kMostTicks = 12;
  const auto [low, high] = range;
  const double largest = std::max(std::abs(low), std::abs(high));
  std::vector<Tick> ticks;
  if (!std::isnormal(high - low)) return ticks;
  for (const double parts : {4.0, 2.0, 1.0}) {
    const double step = round_below((high - low) / parts);
    const int place = static_cast<int>(std::floor(std::log10(step) + 1e-9));
    const double first = std::ceil(low / step - 1e-9);
    double widest = 0;
    ticks.clear();
    for (int i = 0; i < kMostTicks && (first + i) * step <= high + 1e-9 * step; ++i) {
      const double value = (first + i) * step + 0.0;
      const int digits = static_cast<int>(std::floor(std::log10(largest))) - place + 1;
      ticks.push_back({(value - low) / (high - low),
                       place >= 6 || largest < 1e-4 ? fmt::format("{:.{}g}", value, digits)
                                                    : figure_number(value, std::max(-place, 0))});
      widest = std::max<double>(widest, type.width_of(ticks.back().label));
    }
    if (widest + gap <= length * step / (high - low)) break;
  }
  return ticks;
}

}  // namespace

double round_below(double limit) {
  limit *= 1 + 1e-9;
  const double power = std::pow(10.0, std::floor(std::log10(limit)));
  return power * (limit >= 5 * power ? 5 : limit >= 2 * power ? 2 : 1);
}

std::string figure_number(double value, int decimals) {
  const std::string digits = fmt::format("{:.{}f}", std::abs(value), decimals);
  const bool negative = value < 0 && digits.find_first_not_of("0.") != std::string::npos;
  return negative ? "\u2212" + digits : digits;
}

class Overlay::Painter {
 public:
  Painter(const Overlay& overlay, std::span<std::uint8_t> pixels) : on_(overlay), pixels_(pixels) {}

  // In whole pixels, so that edges are sharp.
  [[nodiscard]] double ems(double count) const {
    return std::max(std::round(count * on_.em_), 1.0);
  }

  // An edge inside a pixel covers its share of it.
  void fill(const Area& area, std::uint32_t color, float opacity = 1) const {
    for_each_pixel(area, [&](int x, int y) {
      const double share = (std::min(area.right, x + 1.0) - std::max<double>(area.left, x)) *
                           (std::min(area.bottom, y + 1.0) - std::max<double>(area.top, y));
      blend(x, y, color, opacity * static_cast<float>(share));
    });
  }

  // Behind `content`, with round corners.
  void veil(const Area& content) const {
    const double pad = ems(kPadding);
    const Area whole{content.left - pad, content.top - pad, content.right + pad,
                     content.bottom + pad};
    for_each_pixel(whole, [&](int x, int y) {
      const double across = std::max({content.left - x - 0.5, x + 0.5 - content.right, 0.0});
      const double down = std::max({content.top - y - 0.5, y + 0.5 - content.bottom, 0.0});
      const double share = std::clamp(pad + 0.5 - std::sqrt(across * across + down * down), 0., 1.);
      blend(x, y, on_.veil_, kVeilOpacity * static_cast<float>(share));
    });
  }

  void write(const Typeface& type, std::string_view text, double left, double baseline) const {
    type.draw(text, [&](int x, int y, float share) {
      blend(static_cast<int>(left) + x, static_cast<int>(baseline) + y, on_.ink_, share);
    });
  }

  // How many rows a legend may have, if all of `keys` are to fit.
  [[nodiscard]] std::size_t rows_for(std::span<const ColorKey> keys) const {
    constexpr std::size_t kMostRows = 20;
    std::size_t rows = kMostRows;
    while (rows > 2 && !fit(keys, rows)) --rows;
    return rows;
  }

  [[nodiscard]] bool fit(std::span<const ColorKey> keys, std::size_t rows) const {
    double total = 2 * ems(kMargin) - gap();
    for (const ColorKey& key : keys) total += height_of(key, rows) + gap();
    return total <= on_.height_;
  }

  void draw_keys(std::span<const ColorKey> keys) const {
    const std::size_t rows = rows_for(keys);
    while (!keys.empty() && !fit(keys, rows)) keys = keys.first(keys.size() - 1);
    // They share a left edge.
    double width = 0;
    for (const ColorKey& key : keys) width = std::max(width, width_of(key, rows));
    Area area{.left = on_.width_ - ems(kMargin) - width,
              .top = 0,
              .right = on_.width_ - ems(kMargin),
              .bottom = on_.height_ - ems(kMargin)};
    for (const ColorKey& key : keys | std::views::reverse) {
      area.top = area.bottom - height_of(key, rows);
      veil(area);
      write(on_.large_, on_.large_.fitted(key.title, widest_key()), area.left,
            area.top + ems(kCapitals));
      const Area body{area.left, area.top + title_height(key), area.right, area.bottom};
      if (key.ramp.empty()) {
        draw_swatches(rows_of(key, rows), key.swatches.size() > rows, body);
      } else {
        draw_ramp(key, body);
      }
      area.bottom = area.top - gap();
    }
  }

 private:
  template <class Use>
  void for_each_pixel(const Area& area, const Use& use) const {
    const auto within = [](double at, int size) {
      return static_cast<int>(std::clamp<double>(at, 0, size));
    };
    const int right = within(std::ceil(area.right), on_.width_);
    const int bottom = within(std::ceil(area.bottom), on_.height_);
    for (int y = within(area.top, on_.height_); y < bottom; ++y) {
      for (int x = within(area.left, on_.width_); x < right; ++x) use(x, y);
    }
  }

  void blend(int x, int y, std::uint32_t color, float alpha) const {
    if (x < 0 || y < 0 || x >= on_.width_ || y >= on_.height_ || alpha <= 0) return;
    std::uint8_t* pixel = &pixels_[(std::size_t{1} * y * on_.width_ + x) * on_.channels_];
    const auto rounded = [](float value) { return static_cast<std::uint8_t>(std::lrint(value)); };
    if (on_.channels_ == 4) {
      const float both = alpha + (1 - alpha) * static_cast<float>(pixel[3]) / 255;
      pixel[3] = rounded(255 * both);
      alpha /= both;
    }
    for (int i = 0; i < 3; ++i) {
      const float under = pixel[i];
      pixel[i] = rounded(under + alpha * (static_cast<float>(color >> 8 * i & 0xFF) - under));
    }
  }

  [[nodiscard]] double gap() const { return 2 * ems(kPadding) + ems(0.4); }
  [[nodiscard]] double hairline() const { return ems(0.05); }
  [[nodiscard]] int widest_key() const { return on_.width_ * 2 / 5; }
  [[nodiscard]] double title_height(const ColorKey& key) const {
    return key.title.empty() ? 0 : ems(1.25);
  }
  [[nodiscard]] double indent() const { return ems(kSwatch + 0.45); }

  // The last row counts those that are left out.
  [[nodiscard]] std::vector<Swatch> rows_of(const ColorKey& key, std::size_t most) const {
    const std::size_t count = key.swatches.size();
    std::vector<Swatch> rows;
    for (const auto& [label, color] : std::span(key.swatches).first(std::min(count, most))) {
      rows.push_back({on_.small_.fitted(label, widest_key() - static_cast<int>(indent())), color});
    }
    if (count > most) rows.back().label = fmt::format("and {} more", count - most + 1);
    return rows;
  }

  [[nodiscard]] double height_of(const ColorKey& key, std::size_t rows) const {
    if (!key.ramp.empty()) return title_height(key) + ems(kRampThickness) + ems(kSmallLine);
    const auto count = static_cast<double>(std::clamp<std::size_t>(key.swatches.size(), 1, rows));
    return title_height(key) + (count - 1) * ems(kSmallLine) + ems(kSwatch);
  }

  [[nodiscard]] double width_of(const ColorKey& key, std::size_t rows) const {
    double width = on_.large_.width_of(on_.large_.fitted(key.title, widest_key()));
    if (!key.ramp.empty())
      width = std::max(width, std::min<double>(ems(kRampLength), widest_key()));
    for (const Swatch& row : rows_of(key, rows)) {
      width = std::max(width, indent() + on_.small_.width_of(row.label));
    }
    return width;
  }

  // A frame keeps a colour that is like the background from vanishing in it.
  void frame(const Area& area) const {
    const double line = hairline();
    fill({area.left - line, area.top - line, area.right + line, area.bottom + line}, on_.ink_,
         0.7F);
  }

  void draw_swatches(std::span<const Swatch> rows, bool cut_short, const Area& area) const {
    double top = area.top;
    for (const Swatch& row : rows) {
      const Area square{area.left, top, area.left + ems(kSwatch), top + ems(kSwatch)};
      if (!cut_short || &row != &rows.back()) {
        frame(square);
        fill(square, row.color);
      }
      write(on_.small_, row.label, area.left + indent(),
            top + ems(0.5 * (kSwatch + kSmallType * kCapitals)));
      top += ems(kSmallLine);
    }
  }

  void draw_ramp(const ColorKey& key, const Area& area) const {
    const Area bar{area.left, area.top, area.right, area.top + ems(kRampThickness)};
    const double length = bar.right - bar.left;
    frame(bar);
    for_each_pixel(bar, [&](int x, int y) {
      const double share = (x + 0.5 - bar.left) / length;
      blend(x, y, key.ramp[static_cast<std::size_t>(share * double(key.ramp.size()))], 1);
    });
    double free_from = bar.left - ems(kPadding);
    for (const auto& [share, label] : ticks_of(key.range, length, ems(0.9), on_.small_)) {
      const double x = std::round(bar.left + share * length - 0.5 * hairline());
      fill({x, bar.bottom, x + hairline(), bar.bottom + ems(kTick)}, on_.ink_);
      // A label at an end moves in, to stay on the veil.
      const double width = on_.small_.width_of(label);
      const double left =
          std::max(std::min(x - 0.5 * width, bar.right + ems(0.3) - width), bar.left - ems(0.3));
      if (left < free_from) continue;
      write(on_.small_, label, std::round(left), area.bottom);
      free_from = left + width + ems(0.3);
    }
  }

  const Overlay& on_;
  std::span<std::uint8_t> pixels_;
};

Overlay::Overlay(int width, int height,
                 const std::optional<std::array<std::uint8_t, 3>>& background)
    : width_(width),
      height_(height),
      channels_(background ? 3 : 4),
      veil_(background ? (*background)[0] | (*background)[1] << 8 | (*background)[2] << 16
                       : kWhite),
      ink_(ink_on(veil_)),
      em_(std::max(std::min(height, width) / 38, 11)),
      large_(em_),
      small_(static_cast<int>(std::lround(kSmallType * em_))) {}

void Overlay::draw_stamp(std::span<const std::string> lines, std::span<std::uint8_t> pixels) const {
  if (lines.empty()) return;
  const Painter painter(*this, pixels);
  const double margin = painter.ems(kMargin);
  std::vector<std::string> fitted;
  int width = 0;
  for (const std::string& line : lines) {
    width =
        std::max(width, large_.width_of(fitted.emplace_back(large_.fitted(line, width_ * 4 / 5))));
  }
  double baseline = margin + painter.ems(kCapitals);
  painter.veil({margin, margin, margin + width,
                baseline + static_cast<double>(lines.size() - 1) * painter.ems(kLine)});
  for (const std::string& line : fitted) {
    painter.write(large_, line, margin, baseline);
    baseline += painter.ems(kLine);
  }
}

void Overlay::draw_scale_bar(double length, const std::string& label,
                             std::span<std::uint8_t> pixels) const {
  if (!std::isnormal(length)) return;
  const Painter painter(*this, pixels);
  const std::string text = large_.fitted(label, width_ * 2 / 5);
  const double text_width = large_.width_of(text);
  const double left = painter.ems(kMargin);
  const double width = std::max(length, text_width);
  const double bottom = height_ - left;
  const double top = bottom - painter.ems(0.25);
  const double baseline = top - painter.ems(0.5);
  painter.veil({left, baseline - painter.ems(kCapitals), left + width, bottom});
  const double start = left + std::floor(0.5 * (width - length));
  painter.fill({start, top, start + length, bottom}, ink_);
  painter.write(large_, text, left + std::round(0.5 * (width - text_width)), baseline);
}

void Overlay::draw_keys(std::span<const ColorKey> keys, std::span<std::uint8_t> pixels) const {
  Painter(*this, pixels).draw_keys(keys);
}

bool Overlay::has_room_for(std::span<const ColorKey> keys) const {
  const Painter painter(*this, {});
  return painter.fit(keys, painter.rows_for(keys));
}

}  // namespace lodestream::output
