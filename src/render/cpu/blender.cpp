// Blocks come nearest first, so every sprite that is nearer than the next block can be painted.
// Only a thin shell of sprites then waits at any time, and blocks behind closed cells are never
// read. If the shell is too full, its far part is dropped and painted in a further pass.
#include "render/cpu/blender.hpp"

#include <hwy/cache_control.h>
#include <hwy/contrib/sort/vqsort.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "render/cpu/glow.hpp"
#include "render/cpu/painter.hpp"

namespace lodestream::render {
namespace {

// Sprites are sorted once this many have come, or as many as were left waiting.
constexpr std::size_t kBatch = 1024;
constexpr std::size_t kMostWaiting = 1 << 16;
constexpr std::size_t kRoom = 2 * kMostWaiting + SpritePile::kMostOfABlock;
constexpr SpriteKey kNoCeiling = ~SpriteKey{0};
constexpr SpriteKey kDepthBits = kNoCeiling << 32;

// Looking for closed cells costs about as much as painting a few hundred.
constexpr std::size_t kWorkBetweenClosings = 6000;
constexpr std::size_t kSpritesInARun = 64;

// How the blocks of an item are painted, in the order in which that is done.
enum class Way : std::uint8_t { summed_points, brightest_points, as_they_come, by_depth };

}  // namespace

Blender::Blender()
    : cells_(3 * Canvas::kCells * sizeof(Canvas::Cell)),
      depths_(Canvas::kCells * sizeof(Canvas::Plane)),
      glow_sums_(Tile::kBytes),
      glow_peaks_(Tile::kBytes),
      sprites_(kRoom * sizeof(Sprite)),
      keys_(kRoom * sizeof(SpriteKey)),
      ready_(kRoom * sizeof(SpriteKey)),
      pile_{sprites_.as<Sprite>(), keys_.as<SpriteKey>()} {}

void Blender::blend(const Rect& area, std::span<const ProjectedItem> items,
                    std::span<TileEntry> entries, const Shading& shading, const Print& print) {
  view_ = &shading.view;
  canvas_ = {.area = area, .items = items};
  if (shading.frame != nullptr) {
    copy_depths(*shading.frame, area, depths_.as<Canvas::Plane>());
    canvas_.depths = depths_.as<Canvas::Plane>();
  }
  const bool anything_hides =
      std::ranges::any_of(items, [](const ProjectedItem& item) { return hides(item.look->blend); });
  const auto way_of = [&](const TileEntry& entry) {
    const ProjectedItem& item = items[entry.item];
    if (anything_hides && item.look->blend != Blend::additive) return Way::by_depth;
    if (item.buffer->kind != ElementKind::points || item.look->optics) return Way::as_they_come;
    return item.look->blend == Blend::max ? Way::brightest_points : Way::summed_points;
  };
  std::ranges::sort(entries, {}, [&](const TileEntry& entry) {
    const Way way = way_of(entry);
    const SpriteKey depth = way == Way::by_depth ? SpritePile::least_key(entry.nearest) >> 32 : 0;
    return std::pair(SpriteKey{static_cast<std::uint8_t>(way)} << 32 | depth,
                     std::uint64_t{entry.item} << 16 | entry.block);
  });
  const auto painted = [&](Way way) {
    return std::span<const TileEntry>(std::ranges::equal_range(entries, way, {}, way_of));
  };
  const Glows glows{glow(painted(Way::summed_points), glow_sums_),
                    glow(painted(Way::brightest_points), glow_peaks_)};
  clear_canvas(entries.last(painted(Way::as_they_come).size() + painted(Way::by_depth).size()));
  const std::span unordered = painted(Way::as_they_come);
  for (const TileEntry& entry : unordered) {
    project(entry, unordered);
    paint({pile_.keys, std::exchange(pile_.count, 0)});
  }
  paint_by_depth(painted(Way::by_depth));
  develop(canvas_, glows, shading, print);
}

const std::byte* Blender::glow(std::span<const TileEntry> entries, const Pages& memory) const {
  if (entries.empty()) return nullptr;
  paint_glowing({canvas_.area, canvas_.items, entries, memory.data()}, *view_);
  return memory.data();
}

void Blender::clear_canvas(std::span<const TileEntry> entries) {
  const Rect& area = canvas_.area;
  const int rows = (area.bottom - area.top + Canvas::kSide - 1) / Canvas::kSide;
  const int columns = (area.right - area.left + Canvas::kSide - 1) / Canvas::kSide;
  std::fill_n(canvas_.open.begin(), rows, (std::uint64_t{1} << columns) - 1);
  Canvas::Cell empty{};
  empty.clear.fill(1);
  auto* unused = cells_.as<Canvas::Cell>();
  for (const TileEntry& entry : entries) {
    const Blend blend = canvas_.items[entry.item].look->blend;
    Canvas::Cell*& cells = hides(blend)          ? canvas_.film
                           : blend == Blend::max ? canvas_.peaks
                                                 : canvas_.sums;
    if (cells != nullptr) continue;
    cells = std::exchange(unused, unused + Canvas::kCells);
    std::fill_n(cells, rows * Canvas::kColumns, empty);
  }
}

bool Blender::is_hidden(const TileEntry& entry) const {
  const auto cell = [](int pixel) { return static_cast<std::uint8_t>(pixel / Canvas::kSide); };
  const CellRange cells{cell(entry.left), cell(entry.right), cell(entry.top), cell(entry.bottom)};
  std::uint64_t open = 0;
  for (int row = cells.top; row <= cells.bottom; ++row) open |= canvas_.open[row];
  return (open & cells.columns()) == 0;
}

// `entry` is one of `entries`, whose order is not that of memory.
void Blender::project(const TileEntry& entry, std::span<const TileEntry> entries) {
  if (const TileEntry* next = &entry + 1; &entry != &entries.back() && !is_hidden(*next)) {
    const ProjectedItem& item = canvas_.items[next->item];
    const auto memory = painter_of(item.buffer->kind).memory_of(item, next->block);
    for (std::size_t at = 0; at < memory.size(); at += 64) hwy::Prefetch(&memory[at]);
  }
  const ProjectedItem& item = canvas_.items[entry.item];
  painter_of(item.buffer->kind).project(item, entry, *view_, canvas_.area, pile_);
}

void Blender::paint(std::span<const SpriteKey> keys) {
  while (!keys.empty()) {
    const ElementKind kind = SpritePile::kind_of(keys.front());
    std::size_t run = 1;
    while (run < std::min(keys.size(), kSpritesInARun) && SpritePile::kind_of(keys[run]) == kind)
      ++run;
    painter_of(kind).paint(pile_, keys.first(run), canvas_);
    keys = keys.subspan(run);
    if (canvas_.film != nullptr && canvas_.work > kWorkBetweenClosings) {
      close_cells(canvas_);
      canvas_.work = 0;
    }
  }
}

void Blender::paint_by_depth(std::span<const TileEntry> entries) {
  for (SpriteKey floor = 0; floor != kNoCeiling;) floor = paint_from(floor, entries);
}

// Paints the sprites from `floor` up to a key that it returns.
SpriteKey Blender::paint_from(SpriteKey floor, std::span<const TileEntry> entries) {
  SpriteKey ceiling = kNoCeiling;
  std::size_t waiting = 0;
  for (const TileEntry& entry : entries) {
    const SpriteKey nearest = SpritePile::least_key(entry.nearest);
    if (pile_.count >= waiting + std::max(waiting, kBatch)) {
      paint_up_to(floor, std::min(nearest | ~kDepthBits, ceiling), ceiling);
      if (pile_.count > kMostWaiting) {
        const SpriteKey lower = lower_ceiling();
        // Sprites at one depth have no order to keep.
        const bool level = lower <= *std::min_element(pile_.keys, pile_.keys + pile_.count);
        if (!level) ceiling = lower;
        paint_up_to(floor, level ? lower | ~kDepthBits : 0, ceiling);
      }
      waiting = pile_.count;
    }
    if (nearest >= ceiling) break;
    if (!is_hidden(entry)) project(entry, entries);
  }
  paint_up_to(floor, ceiling, ceiling);
  return ceiling;
}

// The least key at a depth that leaves fewer than `kMostWaiting` sprites in front of it.
SpriteKey Blender::lower_ceiling() {
  const std::span keys(ready_.as<SpriteKey>(), pile_.count);
  std::copy_n(pile_.keys, pile_.count, keys.begin());
  std::ranges::nth_element(keys, keys.begin() + kMostWaiting * 3 / 4);
  return keys[kMostWaiting * 3 / 4] & kDepthBits;
}

// Paints the waiting sprites in [floor, end), keeps those in [end, ceiling), and drops the rest.
void Blender::paint_up_to(SpriteKey floor, SpriteKey end, SpriteKey ceiling) {
  SpriteKey* const keys = pile_.keys;
  auto* const ready = ready_.as<SpriteKey>();
  end = std::max(end, floor);
  std::size_t ready_count = 0;
  std::size_t kept = 0;
  for (std::size_t i = 0, count = pile_.count; i < count; ++i) {
    const SpriteKey key = keys[i];
    ready[ready_count] = key;
    keys[kept] = key;
    ready_count += key - floor < end - floor ? 1 : 0;
    kept += key - end < ceiling - end ? 1 : 0;
  }
  hwy::VQSort(ready, ready_count, hwy::SortAscending());
  paint({ready, ready_count});
  for (std::size_t i = 0; i < kept; ++i) {
    const std::size_t from = SpritePile::index_of(keys[i]);
    if (from == i) continue;
    pile_.sprites[i] = pile_.sprites[from];
    keys[i] -= (from - i) << 2;
  }
  pile_.count = kept;
}

}  // namespace lodestream::render
