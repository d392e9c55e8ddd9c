#include "scene/colormap.hpp"

#include <algorithm>
#include <cmath>

#include "base/fail.hpp"

namespace lodestream {
namespace {

// Evenly spaced stops, as 0xRRGGBB.
struct Ramp {
  std::string_view name;
  std::array<std::uint32_t, 9> stops;
};

// clang-format off
constexpr std::array<Ramp, 8> kRamps = {{
    {"height",   {0x2b5fa8, 0x2a8db5, 0x3cb39b, 0x74c96f, 0xbfd95e, 0xf2d45c, 0xf3a04b, 0xe4694a, 0xf7e9e4}},
    {"viridis",  {0x440154, 0x472d7b, 0x3b528b, 0x2c728e, 0x21918c, 0x28ae80, 0x5ec962, 0xaddc30, 0xfde725}},
    {"magma",    {0x000004, 0x1d1147, 0x51127c, 0x832681, 0xb73779, 0xe75263, 0xfc8961, 0xfec488, 0xfcfdbf}},
    {"inferno",  {0x000004, 0x210c4a, 0x57106e, 0x8a226a, 0xbc3754, 0xe45a31, 0xf98e09, 0xf9cb35, 0xfcffa4}},
    {"plasma",   {0x0d0887, 0x4c02a1, 0x7e03a8, 0xaa2395, 0xcc4778, 0xe66c5c, 0xf89540, 0xfdc527, 0xf0f921}},
    {"turbo",    {0x30123b, 0x466be3, 0x28bceb, 0x32f298, 0xa4fc3c, 0xeecf3a, 0xfb7e21, 0xd02f05, 0x7a0403}},
    {"coolwarm", {0x3b4cc0, 0x6282ea, 0x8db0fe, 0xb9d0f9, 0xdddcdc, 0xf5c4ac, 0xf4987a, 0xdd5f4b, 0xb40426}},
    {"gray",     {0x000000, 0x202020, 0x404040, 0x606060, 0x808080, 0x9f9f9f, 0xbfbfbf, 0xdfdfdf, 0xffffff}},
}};

// In the order of the LAS classes: never classified, unclassified, ground, low, medium and high
// vegetation, building, low noise, key point, water, rail, road, overlap, guard wire, conductor,
// tower, connector, bridge deck, high noise.
constexpr std::array<std::uint32_t, 19> kClassColors = {
    0x9aa0a6, 0xc4c8cc, 0xb8935f, 0xb5dd7c, 0x6cbf55, 0x2f9147, 0xe8604c, 0xe754c9, 0xf2e394, 0x3f8fe0,
    0x9467bd, 0x6f7580, 0xf5c0a0, 0xfff176, 0xffd21f, 0xff9326, 0x55d6d0, 0x8fa8e8, 0xff4f8b};

// Those that come first differ most.
constexpr std::array<std::uint32_t, 16> kLabelColors = {
    0x3f8fe0, 0xff9326, 0x3fb950, 0xe8484c, 0xa878e0, 0xffe03d, 0x45d6d6, 0xff7fc4,
    0xa9714b, 0xb9e86b, 0x3558b8, 0xf7cfae, 0x1f8070, 0xb02f7a, 0xb5d2ff, 0x8f8f2a};
// clang-format on

constexpr std::string_view kClasses = "classes";
constexpr std::string_view kLabels = "labels";

std::uint32_t blend(std::uint32_t from, std::uint32_t to, double share) {
  std::uint32_t color = 0;
  for (unsigned channel = 0; channel < 3; ++channel) {
    const auto of = [&](std::uint32_t rgb) { return double((rgb >> (16 - 8 * channel)) & 0xFF); };
    color |= static_cast<std::uint32_t>(std::lround(std::lerp(of(from), of(to), share)))
             << (8 * channel);
  }
  return color;
}

const Ramp* ramp_named(std::string_view name) {
  return std::ranges::find(kRamps, name == "grey" ? "gray" : name, &Ramp::name);
}

}  // namespace

bool Colormap::is_known(std::string_view name) {
  return name == kClasses || name == kLabels || ramp_named(name) != kRamps.end();
}

Colormap Colormap::named(std::string_view name) {
  if (!is_known(name))
    fail<UsageError>("there is no colormap \"{}\"; choose from {}", name, names());
  if (const Ramp* ramp = ramp_named(name); ramp != kRamps.end()) return through(ramp->stops);
  using Palette = std::span<const std::uint32_t>;
  const Palette palette = name == kClasses ? Palette(kClassColors) : Palette(kLabelColors);
  Colormap map{.categorical = true};
  for (std::size_t i = 0; i < map.colors.size(); ++i)
    map.colors[i] = blend(palette[i % palette.size()], 0, 0);
  return map;
}

Colormap Colormap::through(std::span<const std::uint32_t> stops) {
  Colormap map;
  const std::size_t last = stops.size() - 1;
  for (std::size_t i = 0; i < map.colors.size(); ++i) {
    const double at = static_cast<double>(i * last) / 255;
    const std::size_t below = std::min(static_cast<std::size_t>(at), last - 1);
    map.colors[i] = blend(stops[below], stops[below + 1], at - double(below));
  }
  return map;
}

std::string Colormap::names() {
  std::string names;
  for (const Ramp& ramp : kRamps) names.append(ramp.name).append(", ");
  return names.append(kClasses).append(", ").append(kLabels);
}

}  // namespace lodestream
