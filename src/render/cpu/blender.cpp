// Blocks come nearest first, so every sprite that is nearer than the next block can be painted.
// Only a thin shell of sprites then waits at any time, and blocks behind closed cells are never
// read. If the shell is too full, its far part is dropped and painted in a further pass.
#include "render/cpu/blender.hpp"

#include <hwy/cache_control.h>

#include <algorithm>
#include <utility>

#include "render/cpu/glow.hpp"
#include "render/cpu/painter.hpp"

namespace lodestream::render {
namespace {

// Sprites are sorted once this many have come, or as many as were left waiting.
constexpr std::size_t kBatch = 1024;
constexpr std::size_t kMostWaiting = 1 << 16;
constexpr std::size_t kRoom = 2 * kMostWaiting + SpritePile::kMostOfABlock;
constexpr DepthBits kNoCeiling = ~DepthBits{0};

// Looking for closed cells costs about as much as painting a few hundred.
constexpr std::size_t kWorkBetweenClosings = 6000;

// How the blocks of an item are painted, in the order in which that is done.
enum class Way : std::uint8_t { summed_points, brightest_points, as_they_come, by_depth };

}  // namespace

Blender::Blender()
    : cells_(3 * Canvas::kCells * sizeof(Canvas::Cell)),
      depths_(Canvas::kCells * sizeof(Canvas::Plane)),
      glow_sums_(Tile::kBytes),
      glow_peaks_(Tile::kBytes),
      queue_(kRoom) {}

void Blender::blend(const Rect& area, std::span<const ProjectedItem> items,
                    std::span<TileEntry> entries, const Shading& shading, const Print& print) {
  view_ = &shading.view;
  queue_.clear();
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
    const DepthBits depth = way == Way::by_depth ? std::bit_cast<DepthBits>(entry.nearest) : 0;
    return std::pair(std::uint64_t{static_cast<std::uint8_t>(way)} << 32 | depth,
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
    paint(queue_.take_all());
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
  std::uint64_t open = 0;
  for (int row = entry.box.top / Canvas::kSide; row <= entry.box.bottom / Canvas::kSide; ++row)
    open |= canvas_.open[row];
  return (open & columns_of(entry.box)) == 0;
}

// `entry` is one of `entries`, whose order is not that of memory.
void Blender::project(const TileEntry& entry, std::span<const TileEntry> entries) {
  if (const TileEntry* next = &entry + 1; &entry != &entries.back() && !is_hidden(*next)) {
    const ProjectedItem& item = canvas_.items[next->item];
    const auto memory = painter_of(item.buffer->kind).memory_of(item, next->block);
    for (std::size_t at = 0; at < memory.size(); at += 64) hwy::Prefetch(&memory[at]);
  }
  const ProjectedItem& item = canvas_.items[entry.item];
  painter_of(item.buffer->kind).project(item, entry, *view_, canvas_.area, queue_.pile_to_add_to());
}

void Blender::paint(std::span<const SpriteKey> keys) {
  while (!keys.empty()) {
    const ElementKind kind = SpritePile::kind_of(keys.front());
    std::size_t run = 1;
    while (run < std::min(keys.size(), Painter::kMostSprites) &&
           SpritePile::kind_of(keys[run]) == kind)
      ++run;
    for (std::size_t next = run; next < std::min(keys.size(), 2 * run); ++next)
      hwy::Prefetch(&queue_.pile().at<Sprite>(keys[next]));
    painter_of(kind).paint(queue_.pile(), keys.first(run), canvas_);
    keys = keys.subspan(run);
    if (canvas_.film != nullptr && canvas_.work > kWorkBetweenClosings) {
      close_cells(canvas_);
      canvas_.work = 0;
    }
  }
}

void Blender::paint_by_depth(std::span<const TileEntry> entries) {
  for (DepthBits floor = 0; floor != kNoCeiling;) floor = paint_from(floor, entries);
}

// Paints the sprites from `floor` up to a depth that it returns.
DepthBits Blender::paint_from(DepthBits floor, std::span<const TileEntry> entries) {
  const SpritePile& pile = queue_.pile();
  DepthBits ceiling = kNoCeiling;
  const auto paint_up_to = [&](DepthBits end) {
    paint(queue_.take(floor, std::clamp(end, floor, ceiling), ceiling));
  };
  std::size_t waiting = 0;
  for (const TileEntry& entry : entries) {
    const auto nearest = std::bit_cast<DepthBits>(entry.nearest);
    if (pile.count >= waiting + std::max(waiting, kBatch)) {
      paint_up_to(nearest + 1);
      if (pile.count > kMostWaiting) {
        const DepthBits lower = queue_.depth_at(kMostWaiting * 3 / 4);
        // Sprites at one depth have no order to keep.
        const bool level = lower == queue_.depth_at(0);
        if (!level) ceiling = lower;
        paint_up_to(level ? lower + 1 : floor);
      }
      waiting = pile.count;
    }
    if (nearest >= ceiling) break;
    if (!is_hidden(entry)) project(entry, entries);
  }
  paint_up_to(ceiling);
  return ceiling;
}

}  // namespace lodestream::render
