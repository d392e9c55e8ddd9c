#include "formats/lines/branches.hpp"

#include <algorithm>
#include <cmath>
#include <glm/common.hpp>
#include <glm/geometric.hpp>
#include <span>

namespace lodestream::formats::lines {
namespace {

// A branch that ends may go on after this many steps without a spot.
constexpr std::uint8_t kLongestGap = 2;

struct Tip {
  glm::dvec3 place;
  std::uint32_t spot;
  std::uint8_t axis = 0;  // on which it parts the tips before it from those after
  std::uint8_t steps_missed = 0;
  bool goes_on = false;
};

// Makes a k-d tree of `tips`, with the root in the middle.
void arrange_tips(std::span<Tip> tips) {
  if (tips.size() < 2) return;
  glm::dvec3 low = tips[0].place;
  glm::dvec3 high = low;
  for (const Tip& tip : tips) {
    low = glm::min(low, tip.place);
    high = glm::max(high, tip.place);
  }
  const glm::dvec3 size = high - low;
  const std::uint8_t axis = size.x >= std::max(size.y, size.z) ? 0 : size.y >= size.z ? 1 : 2;
  const std::size_t half = tips.size() / 2;
  std::ranges::nth_element(tips, tips.begin() + std::ptrdiff_t(half), {},
                           [&](const Tip& tip) { return tip.place[axis]; });
  tips[half].axis = axis;
  arrange_tips(tips.first(half));
  arrange_tips(tips.subspan(half + 1));
}

struct NearestTip {
  void search(std::span<Tip> tips) {
    if (tips.empty() || tries_left == 0) return;
    --tries_left;
    const std::size_t half = tips.size() / 2;
    const glm::dvec3 way = place - tips[half].place;
    if (const double square = glm::dot(way, way); tip == nullptr || square < least_square) {
      tip = &tips[half];
      least_square = square;
    }
    const double across = way[tips[half].axis];
    search(across < 0 ? tips.first(half) : tips.subspan(half + 1));
    if (across * across < least_square)
      search(across < 0 ? tips.subspan(half + 1) : tips.first(half));
  }

  glm::dvec3 place;
  Tip* tip = nullptr;
  double least_square = 0;
  int tries_left = 256;  // far from all tips, where any will do, the search would try them all
};

}  // namespace

std::vector<std::uint32_t> find_branches(std::uint32_t count,
                                         const std::function<Spot(std::uint32_t)>& spot) {
  std::vector<std::uint32_t> sources(count, kNobody);
  std::vector<Tip> tips;
  double length = 0;
  std::uint32_t segments = 0;
  for (std::uint32_t first = 0, end = 0; first < count; first = end) {
    arrange_tips(tips);
    for (const double time = spot(first).time; end < count && spot(end).time == time; ++end) {
      NearestTip nearest{spot(end).place};
      nearest.search(tips);
      if (nearest.tip == nullptr) continue;
      nearest.tip->goes_on = true;
      sources[end] = nearest.tip->spot;
      length += std::sqrt(nearest.least_square);
      ++segments;
    }
    std::erase_if(tips,
                  [](const Tip& tip) { return tip.goes_on || tip.steps_missed == kLongestGap; });
    for (Tip& tip : tips) ++tip.steps_missed;
    for (std::uint32_t i = first; i < end; ++i) tips.push_back({spot(i).place, i});
  }
  double in_one_line = 0;
  for (std::uint32_t i = 1; i < count; ++i)
    in_one_line += glm::distance(spot(i - 1).place, spot(i).place);
  if (length * (count - 1) >= in_one_line * segments) sources.clear();
  return sources;
}

}  // namespace lodestream::formats::lines
