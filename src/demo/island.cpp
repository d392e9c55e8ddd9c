#include "demo/island.hpp"

#include <algorithm>
#include <cmath>
#include <glm/common.hpp>
#include <glm/geometric.hpp>

namespace lodestream::demo {
namespace {

using glm::dvec2;
using glm::dvec3;
using glm::mix;
using glm::smoothstep;

constexpr std::size_t kCells = 1280;
constexpr double kCell = 2.02 * Island::kRadius / kCells;
constexpr dvec3 kSun{-0.80, -0.28, 0.53};
constexpr double kTownRadius = 190;
constexpr std::uint8_t kGround = 2;
constexpr std::uint8_t kTree = 5;
constexpr std::uint8_t kBuilding = 6;
constexpr std::uint8_t kWater = 9;

// Shade is lit by the sky, and so is bluer.
dvec3 lit(const dvec3& color, double light) {
  return color * (dvec3(0.42, 0.48, 0.60) + light * dvec3(0.85, 0.76, 0.58));
}

double sunlight(const dvec3& normal) {
  return std::max(0.0, glm::dot(glm::normalize(normal), kSun));
}

}  // namespace

double noise_at(std::uint64_t seed, std::int64_t a, std::int64_t b) {
  std::uint64_t bits = seed * 0xD6E8FEB86659FD93 +
                       static_cast<std::uint64_t>(a) * 0xA0761D6478BD642F +
                       static_cast<std::uint64_t>(b) * 0xE7037ED1A0B428DB;
  for (int round = 0; round < 2; ++round) bits = (bits ^ (bits >> 32)) * 0xD6E8FEB86659FD93;
  return static_cast<double>(bits >> 11) * 0x1p-53;
}

// Smooth noise from -1 to 1, with features about one unit wide.
double Island::waves(const dvec2& at, std::uint64_t layer) const {
  const dvec2 cell = glm::floor(at);
  const dvec2 share = smoothstep(0.0, 1.0, at - cell);
  const auto corner = [&](int x, int y) {
    return noise_at(seed_ * 64 + layer, static_cast<std::int64_t>(cell.x) + x,
                    static_cast<std::int64_t>(cell.y) + y);
  };
  const double south = mix(corner(0, 0), corner(1, 0), share.x);
  return 2 * mix(south, mix(corner(0, 1), corner(1, 1), share.x), share.y) - 1;
}

double Island::relief(const dvec2& at) const {
  double hills = 0;
  double ridges = 0;
  double weight = 1;
  dvec2 place = (at + 70.0 * dvec2(waves(at / 260.0, 20), waves(at / 260.0, 21))) / 380.0;
  for (std::uint64_t octave = 0; octave < 7; ++octave) {
    const double wave = waves(place, octave);
    hills += weight * wave;
    ridges += weight * (1 - std::abs(wave)) * (1 - std::abs(wave));
    weight *= 0.47;
    place = dvec2(1.6 * place.x + 1.2 * place.y, 1.6 * place.y - 1.2 * place.x);
  }
  const double inland = 1 - glm::length(at) / 760 + 0.2 * hills;
  const double upland = smoothstep(720.0, 0.0, glm::distance(at, dvec2(-110, 150)));
  const double wild = 75 * inland + upland * upland * (110 + 125 * ridges);
  const double plain = 7 + 0.03 * (glm::length(kTown) - glm::length(at));
  return mix(plain, wild,
             smoothstep(0.7 * kTownRadius, 1.7 * kTownRadius, glm::distance(at, kTown)));
}

Island::Island(std::uint64_t seed) : seed_(seed), map_(kCells * kCells) {
  for (std::size_t i = 0; i < map_.size(); ++i) {
    const dvec2 cell(i % kCells, i / kCells);
    map_[i].x = static_cast<float>(relief((cell - 0.5 * kCells) * kCell));
  }
  // The top of the shadow is carried from cell to cell, away from the sun.
  std::vector<double> shadow(kCells, 0);
  const double drift = kSun.y / kSun.x;
  for (std::size_t x = 1; x + 1 < kCells; ++x) {
    for (std::size_t y = kCells - 2; y > 0; --y) {
      glm::vec3* cell = &map_[y * kCells + x];
      const double height = std::max(cell->x, 0.0F);
      const dvec2 slope =
          dvec2(cell[1].x - cell[-1].x, cell[kCells].x - (cell - kCells)->x) / (2 * kCell);
      shadow[y] = std::max(height, mix(shadow[y], shadow[y - 1], drift) + kCell * kSun.z / kSun.x);
      cell->y = static_cast<float>(glm::length(slope));
      cell->z = static_cast<float>(smoothstep(5.0, 0.0, shadow[y] - height) *
                                   sunlight({height > 0 ? -slope : dvec2(0), 1}));
    }
  }
}

Island::Ground Island::ground(const dvec2& at) const {
  const dvec2 place = glm::clamp(at / kCell + 0.5 * kCells, 1.0, kCells - 3.0);
  const glm::vec2 share = glm::fract(place);
  const glm::vec3* cell =
      &map_[static_cast<std::size_t>(place.y) * kCells + static_cast<std::size_t>(place.x)];
  const glm::vec3 value =
      mix(mix(cell[0], cell[1], share.x), mix(cell[kCells], cell[kCells + 1], share.x), share.y);
  return {value.x, value.y, value.z};
}

dvec3 Island::soil(const dvec2& at, const Ground& ground) const {
  const double patches = waves(at / 23.0, 30);
  const double height = ground.height + 14 * patches;
  dvec3 color =
      mix(dvec3(0.42, 0.60, 0.27), dvec3(0.60, 0.60, 0.34), smoothstep(30.0, 170.0, height));
  const dvec2 field = glm::floor(dvec2(at.x + 0.3 * at.y, at.y - 0.3 * at.x) / dvec2(62, 41));
  const double crop = noise_at(seed_, std::lround(field.x), std::lround(field.y));
  const double farmed =
      smoothstep(0.3, 0.2, ground.slope) * smoothstep(440.0, 420.0, glm::distance(at, kTown));
  color = mix(color, mix(dvec3(0.36, 0.58, 0.24), dvec3(0.86, 0.76, 0.38), crop * crop), farmed);
  const double strata = 0.04 * std::sin(0.5 * height);
  color = mix(color, dvec3(0.58, 0.54, 0.50) + strata,
              smoothstep(0.7, 1.1, ground.slope + height / 900));
  color = mix(color, dvec3(0.97), smoothstep(265.0, 285.0, height - 35 * ground.slope));
  return mix(dvec3(0.92, 0.85, 0.66), color, smoothstep(1.2, 3.0, ground.height));
}

// At most one house to a lot, with a ridge along its length. Streets run between the lots.
std::optional<Echo> Island::house(const dvec2& at, double chance) const {
  constexpr dvec2 kLot{26, 19};
  const dvec2 lot = glm::floor(at / kLot);
  const dvec2 centre = (lot + 0.5) * kLot;
  const double central = 1 - glm::distance(centre, kTown) / kTownRadius;
  const auto pick = [&](std::uint64_t what) {
    return noise_at(seed_ * 64 + 40 + what, std::lround(lot.x), std::lround(lot.y));
  };
  if (central < 0 || central < 0.45 * pick(0)) return std::nullopt;
  const Ground base = ground(centre);
  if (base.height < 3) return std::nullopt;

  const dvec2 offset = at - centre;
  const dvec2 half{5 + 4.5 * pick(1), 4 + 2 * pick(2)};
  const dvec2 inside = half - glm::abs(offset);
  if (std::min(inside.x, inside.y) < 0) {
    if (std::abs(offset.x) < 11 && std::abs(offset.y) < 7.5) return std::nullopt;
    return Echo{{at, ground(at).height}, lit(dvec3(0.62, 0.60, 0.58), base.light), kGround};
  }
  const double eaves = 5 + 5 * pick(3) + 16 * central * std::pow(pick(4), 5);
  const double roof = eaves + 0.65 * inside.y;
  if (std::min(inside.x, inside.y) > 1.1) {
    const dvec3 tiles = mix(dvec3(0.80, 0.33, 0.20), dvec3(0.88, 0.56, 0.36), pick(5));
    const double light = sunlight({0, std::copysign(0.65, offset.y), 1});
    return Echo{{at, base.height + roof}, lit(tiles, light), kBuilding};
  }
  const int axis = inside.x < inside.y ? 0 : 1;
  dvec3 outward{0};
  outward[axis] = std::copysign(1.0, offset[axis]);
  const double up = chance * roof;
  const bool window = glm::fract(up / 3.2) > 0.55 && glm::fract(offset[1 - axis] / 2.6) > 0.55;
  const dvec3 plaster = mix(dvec3(1.0, 0.97, 0.92), dvec3(0.98, 0.84, 0.58), pick(6) * pick(6));
  return Echo{dvec3(at, base.height + up) + (inside[axis] - 1.1) * outward,
              lit(window ? dvec3(0.25, 0.3, 0.38) : plaster, 0.3 + 0.7 * sunlight(outward)),
              kBuilding};
}

// At most one tree to a cell: round near the coast, and pointed higher up.
std::optional<Echo> Island::tree(const dvec2& at, double chance) const {
  constexpr double kStand = 9;
  const dvec2 cell = glm::floor(at / kStand);
  const auto pick = [&](std::uint64_t what) {
    return noise_at(seed_ * 64 + 50 + what, std::lround(cell.x), std::lround(cell.y));
  };
  const double radius = 2.4 + 2 * pick(0);
  const dvec2 trunk = cell * kStand + radius + dvec2(pick(1), pick(2)) * (kStand - 2 * radius);
  const dvec2 offset = (at - trunk) / radius;
  const double out = glm::length(offset);
  if (out >= 1 || chance < 0.1) return std::nullopt;
  const Ground base = ground(trunk);
  const double wooded =
      smoothstep(-0.25, 0.15, waves(trunk / 130.0, 31) + 0.4 * waves(trunk / 37.0, 32)) *
      smoothstep(200.0, 130.0, base.height) * smoothstep(1.0, 0.7, base.slope) *
      smoothstep(260.0, 420.0, glm::distance(trunk, kTown));
  if (base.height < 4 || base.height > 200 || pick(3) > wooded + 0.03) return std::nullopt;

  const bool pointed = base.height > 20 + 70 * pick(4);
  const double dome = std::sqrt(1 - out * out);
  const double height =
      radius * (pointed ? 0.5 + 3.6 * (1 - out) : 1.2 + 1.3 * dome) + 0.8 * chance;
  const dvec3 leaves =
      pointed ? mix(dvec3(0.13, 0.36, 0.22), dvec3(0.22, 0.46, 0.24), pick(5))
              : mix(dvec3(0.26, 0.52, 0.18), dvec3(0.62, 0.62, 0.18), std::pow(pick(5), 3));
  const double light = std::min(1.0, 2 * base.light) * sunlight({offset, 0.3 + dome});
  return Echo{{at, base.height + height}, lit(leaves * (0.85 + 0.3 * chance), light), kTree};
}

Echo Island::echo(const dvec2& at, double chance) const {
  const Ground here = ground(at);
  if (here.height < 0) {
    const double ripple = waves(at / dvec2(9, 3), 33);
    dvec3 color =
        mix(dvec3(0.30, 0.78, 0.76), dvec3(0.06, 0.30, 0.50), smoothstep(2.0, -20.0, here.height));
    color = mix(color, dvec3(1), smoothstep(-0.5, 0.0, here.height + 0.2 * ripple));
    return {{at, 0}, lit(color * (1 + 0.04 * ripple), here.light), kWater};
  }
  if (const auto hit = house(at, chance)) return *hit;
  if (const auto hit = tree(at, chance)) return *hit;
  return {{at, here.height}, lit(soil(at, here) * (0.96 + 0.08 * chance), here.light), kGround};
}

}  // namespace lodestream::demo
