#include <algorithm>
#include <cmath>
#include <vector>

#include "engine/luxar/styling.hpp"

namespace lodestream::luxar {
namespace {

// Evenly spaced, as 0xRRGGBB.
std::vector<std::uint32_t> stops_of(std::string_view name) {
  constexpr std::array<std::pair<std::string_view, std::uint32_t>, 10> kFromBlack = {
      {{"red", 0xff0000},
       {"green", 0x00ff00},
       {"blue", 0x0000ff},
       {"cyan", 0x00ffff},
       {"magenta", 0xff00ff},
       {"yellow", 0xffff00},
       {"orange", 0xffa500},
       {"bop_blue", 0x0026ff},
       {"bop_orange", 0xff8000},
       {"bop_purple", 0x9900ff}}};
  for (const auto& [known, color] : kFromBlack) {
    if (name == known) return {0, color};
  }
  if (name == "fire") return {0, 0xff0000, 0xffff00, 0xffffff};
  if (name == "ice") return {0, 0x0000ff, 0x00ffff, 0xffffff};
  if (name == "phase")
    return {0xff0000, 0xffff00, 0x00ff00, 0x00ffff, 0x0000ff, 0xff00ff, 0xff0000};
  if (name != "RdBu") return {};
  // ColorBrewer's.
  return {0x67001f, 0xb2182b, 0xd6604d, 0xf4a582, 0xfddbc7, 0xf7f7f7,
          0xd1e5f0, 0x92c5de, 0x4393c3, 0x2166ac, 0x053061};
}

}  // namespace

Colormap colormap_named(std::string_view name) {
  if (const std::vector stops = stops_of(name); !stops.empty()) return Colormap::through(stops);
  return Colormap::named(Colormap::is_known(name) ? name : "viridis");
}

}  // namespace lodestream::luxar
