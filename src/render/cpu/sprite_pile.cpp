#include "render/cpu/sprite_pile.hpp"

#include <hwy/contrib/sort/vqsort.h>

#include <algorithm>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "render/cpu/sprite_pile.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "render/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lodestream::render::HWY_NAMESPACE {
namespace {

// Moves the sprites that are not in [end, ceiling) to the empty `gone`, and frees their slots.
HWY_INLINE void part(SpritePile& pile, DepthBits end, DepthBits ceiling, SpritePile& gone) {
  const Words u;
  SpritePile kept = pile;
  kept.count = 0;
  const auto free_slots = hn::LoadU(u, pile.keys + pile.count);  // which may be written over
  for (std::size_t i = 0, count = pile.count; i < count; i += kLanes) {
    const auto depths = hn::LoadU(u, kept.depths + i);
    const auto keys = hn::LoadU(u, kept.keys + i);
    const auto move = [&](hn::Mask<Words> lanes, SpritePile& to) HWY_ATTR {
      hn::StoreU(hn::Compress(depths, lanes), u, to.depths + to.count);
      hn::StoreU(hn::Compress(keys, lanes), u, to.keys + to.count);
      to.count += hn::CountTrue(u, lanes);
    };
    const auto live = hn::FirstN(u, count - i);
    const auto stays = hn::Lt(hn::Sub(depths, hn::Set(u, end)), hn::Set(u, ceiling - end));
    move(hn::And(stays, live), kept);
    move(hn::AndNot(stays, live), gone);
  }
  std::copy_n(gone.keys, gone.count, kept.keys + kept.count);
  hn::StoreU(free_slots, u, pile.keys + pile.count);
  pile.count = kept.count;
}

// Sorts words that have a depth above its place in `from`, which takes `bits`.
template <class Word>
HWY_INLINE void sort_as(const SpritePile& from, DepthBits nearest, int bits,
                        Word* HWY_RESTRICT words, SpriteKey* HWY_RESTRICT sorted) {
  const std::size_t count = from.count;
  for (std::size_t i = 0; i < count; ++i)
    words[i] = Word{from.depths[i] - nearest} << bits | static_cast<Word>(i);
  hwy::VQSort(words, count, hwy::SortAscending());
  for (std::size_t i = 0; i < count; ++i) sorted[i] = from.keys[words[i] & ((1U << bits) - 1)];
}

// Returns how many it has put in `sorted`. The shell that waits is mostly so thin that words of 32
// bits will do, which sort twice as fast.
std::size_t take_sprites(SpritePile& pile, std::array<DepthBits, 3> bounds, SpritePile gone,
                         std::byte* words, SpriteKey* sorted) {
  const auto [floor, end, ceiling] = bounds;
  part(pile, end, ceiling, gone);
  DepthBits nearest = ~DepthBits{0};
  DepthBits farthest = 0;
  for (std::size_t i = 0; i < gone.count; ++i) {
    nearest = std::min(nearest, gone.depths[i]);
    farthest = std::max(farthest, gone.depths[i]);
  }
  if (nearest < floor || farthest >= end) {
    const std::size_t count = std::exchange(gone.count, 0);
    for (std::size_t i = 0; i < count; ++i) {
      gone.keys[gone.count] = gone.keys[i];
      gone.depths[gone.count] = gone.depths[i];
      gone.count += gone.depths[i] - floor < end - floor ? 1 : 0;
    }
  }
  const int bits = static_cast<int>(std::bit_width(gone.count));
  if (bits <= std::countl_zero(farthest - nearest)) {
    sort_as(gone, nearest, bits, reinterpret_cast<std::uint32_t*>(words), sorted);
  } else {
    sort_as(gone, nearest, bits, reinterpret_cast<std::uint64_t*>(words), sorted);
  }
  return gone.count;
}

}  // namespace
}  // namespace lodestream::render::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lodestream::render {

HWY_EXPORT(take_sprites);

namespace {

// Each has 32 bits a sprite, but the last 64.
enum List : std::uint8_t {
  pile_keys,
  pile_depths,
  gone_keys,
  gone_depths,
  sorted_keys,
  sort_words
};

// A vector may reach past the end of a list. This is also no multiple of a page, so that the lists
// do not vie for the same lines of the cache.
constexpr std::size_t kListPadding = 144;

}  // namespace

SpriteQueue::SpriteQueue(std::size_t room)
    : list_length_(room + kListPadding),
      sprites_(room * sizeof(Sprite)),
      lists_((sort_words + 2) * list_length_ * sizeof(std::uint32_t)),
      pile_{sprites_.as<Sprite>(), list(pile_keys), list(pile_depths)} {}

SpritePile& SpriteQueue::pile_to_add_to() {
  for (; slots_ < pile_.count + SpritePile::kMostOfABlock; ++slots_)
    pile_.keys[slots_] = static_cast<SpriteKey>(slots_ << 2);
  return pile_;
}

std::span<const SpriteKey> SpriteQueue::take_all() {
  return {pile_.keys, std::exchange(pile_.count, 0)};
}

std::span<const SpriteKey> SpriteQueue::take(DepthBits floor, DepthBits end, DepthBits ceiling) {
  const SpritePile gone{.keys = list(gone_keys), .depths = list(gone_depths)};
  return {list(sorted_keys),
          HWY_DYNAMIC_DISPATCH(take_sprites)(pile_, {floor, end, ceiling}, gone,
                                             reinterpret_cast<std::byte*>(list(sort_words)),
                                             list(sorted_keys))};
}

DepthBits SpriteQueue::depth_at(std::size_t rank) {
  DepthBits* const copy = list(gone_depths);
  std::copy_n(pile_.depths, pile_.count, copy);
  std::nth_element(copy, copy + rank, copy + pile_.count);
  return copy[rank];
}

}  // namespace lodestream::render
#endif
