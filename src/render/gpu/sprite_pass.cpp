// Blocks come nearest first, in batches that fit the room for sprites. A batch is projected and
// sorted by depth; then, in rounds that fit the room for pairs, its sprites are dealt to tiles and
// painted. A block that reaches past the nearest of the next batch is in both, and each takes its
// own part of it, so the order is that of one sort.
#include <hwy/contrib/sort/vqsort.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <utility>

#include "render/constants.hpp"
#include "render/gpu/passes.hpp"
#include "scene/point_buffer.hpp"

namespace lodestream::render::gpu {
namespace {

constexpr std::array<std::string_view, 4> kProjectors = {
    "project_points.wgsl", "project_splats.wgsl", "project_lines.wgsl", "project_triangles.wgsl"};
constexpr u32 kMostPiecesOfASegment = 128;

u32 depth_bits(float depth) {
  return std::bit_cast<u32>(depth) & 0x7FFFFFFF;
}

// A block that may draw on the band, or a run of the small blocks of splats.
struct Entry {
  u32 item;
  u32 block;  // with the flags of its task
  u32 slots;
  u32 nearest;
  u32 farthest;
};

// The tasks that one dispatch projects.
struct Troupe {
  ElementKind kind;
  const Memory* arena;
  std::vector<Task> tasks{};
};

class SpritePass {
 public:
  SpritePass(const Cast& cast, const Frame& frame, Workshop& workshop)
      : cast_(cast),
        frame_(frame),
        workshop_(workshop),
        loose_room_(workshop.capacity().loose_sprites / groups_for(frame.sprite_size, 4U)),
        room_(frame.film == kNoPlane
                  ? loose_room_
                  : workshop.capacity().sprites / groups_for(frame.sprite_size, 4U)) {}

  void draw() {
    const std::vector<Entry> entries = list_blocks();
    workshop_.clear(Binding::lists, kClosedTilesAt + frame_.tiles);
    std::vector<Entry> batch;
    batch.reserve(std::min<std::size_t>(entries.size(), room_ / kBlockPoints));
    u32 floor = 0;
    for (auto next = entries.begin(); next != entries.end();) {
      u32 slots = 0;
      for (const Entry& entry : batch) slots += entry.slots;
      for (; next != entries.end() && slots + next->slots <= room_; slots += next++->slots)
        batch.push_back(*next);
      const u32 ceiling = next != entries.end() ? next->nearest : kNoKey;
      mark_those_that_go_on(batch, ceiling);
      draw_batch(batch, slots, floor, ceiling);
      std::erase_if(batch, [](const Entry& entry) { return (entry.block & kHasCeiling) == 0; });
      for (Entry& entry : batch) entry.block = (entry.block & ~kHasCeiling) | kHasFloor;
      floor = ceiling;
    }
  }

 private:
  // Each segment has slots for as many pieces as the longest of its block could need, if there is
  // room for that.
  [[nodiscard]] static u32 slots_of(const ProjectedItem& item, std::size_t block,
                                    const BlockCover& cover, u32 most_pieces) {
    const ElementKind kind = item.buffer->kind;
    if (kind == ElementKind::points) return kBlockPoints;
    if (kind == ElementKind::splats) return kBlockSplats;
    if (kind == ElementKind::mesh) return item.as<MeshBuffer>().blocks[block].triangles;
    const Rect& area = cover.pixels;
    const int extent = std::max(area.right - area.left, area.bottom - area.top);
    return kBlockSegments *
           std::min(1 + static_cast<u32>(static_cast<float>(extent) / kLongestPiece), most_pieces);
  }

  [[nodiscard]] u32 most_pieces() const {
    std::size_t segments = 2 * kBlockSegments;
    for (std::size_t item = 0; item < cast_.projected.size(); ++item) {
      if (cast_.projected[item].buffer->kind != ElementKind::lines) continue;
      for (const BlockCover& cover : cast_.covers_of(item))
        segments += cover.pixels.empty() ? 0 : kBlockSegments;
    }
    return std::clamp(static_cast<u32>(loose_room_ / segments), 1U, kMostPiecesOfASegment);
  }

  // Where nothing hides anything, all depths count as 0.
  [[nodiscard]] std::vector<Entry> list_blocks() {
    const bool by_depth = frame_.film != kNoPlane;
    const u32 pieces = most_pieces();
    std::vector<Entry> entries;
    troupe_of_.resize(cast_.projected.size());
    entries.reserve(cast_.covers.size());
    for (u32 item = 0; item < cast_.projected.size(); ++item) {
      const ProjectedItem& own = cast_.projected[item];
      if (is_in_depth_buffer(own) || !std::isnormal(own.gain)) continue;
      admit(item);
      const bool in_runs = own.buffer->kind == ElementKind::splats;
      bool follows = false;  // the last block that was listed
      for (u32 next = 0; const BlockCover& cover : cast_.covers_of(item)) {
        const u32 block = next++;
        const bool shows = !cover.pixels.empty() && cover.pixels.bottom > frame_.top &&
                           cover.pixels.top < frame_.bottom;
        const bool joins = std::exchange(follows, shows) && in_runs;
        if (!shows) continue;
        if (!joins || entries.back().slots == kSplatThreads)
          entries.push_back({item, block, 0, kNoKey, 0});
        Entry& entry = entries.back();
        const u32 nearest = by_depth ? depth_bits(cover.nearest) : 0;
        entry.slots += slots_of(own, block, cover, pieces);
        entry.nearest = std::min(entry.nearest, nearest);
        if (by_depth)
          entry.farthest = std::max({entry.farthest, nearest, depth_bits(cover.farthest)});
      }
    }
    std::vector<std::uint64_t> keys(entries.size());
    for (u32 i = 0; i < keys.size(); ++i) keys[i] = std::uint64_t{entries[i].nearest} << 32 | i;
    hwy::VQSort(keys.data(), keys.size(), hwy::SortAscending());
    std::vector<Entry> sorted(entries.size());
    std::ranges::transform(keys, sorted.begin(),
                           [&](std::uint64_t key) { return entries[static_cast<u32>(key)]; });
    return sorted;
  }

  void admit(u32 item) {
    const ProjectedItem& own = cast_.projected[item];
    const ElementKind kind = own.buffer->kind;
    const auto troupe = std::ranges::find_if(troupes_, [&](const Troupe& each) {
      return each.kind == kind && each.arena == cast_.arenas[item];
    });
    troupe_of_[item] = static_cast<u32>(troupe - troupes_.begin());
    if (troupe == troupes_.end()) troupes_.push_back({kind, cast_.arenas[item]});
    cast_.allow_for(item, needs_);
    needs_.kinds |= 1U << static_cast<u32>(kind);
    needs_.plain &=
        (kind == ElementKind::lines ? veils(*own.look) : own.look->blend == Blend::normal) &&
        own.gain == 1 && own.dither_count == 0 && !own.to_light && !own.look->optics;
  }

  // Half a batch at most goes on to the next. If more sprites than that lie around one depth, the
  // blocks that end soonest are painted whole.
  void mark_those_that_go_on(std::vector<Entry>& batch, u32 ceiling) const {
    std::vector<Entry*> crossing;
    for (Entry& entry : batch) {
      if (entry.farthest > ceiling) crossing.push_back(&entry);
    }
    std::ranges::sort(crossing, std::greater(),
                      [](const Entry* entry) { return std::pair(entry->farthest, entry); });
    u32 slots = 0;
    for (Entry* entry : crossing) {
      slots += entry->slots;
      if (slots > room_ / 2) break;
      entry->block |= kHasCeiling;
    }
  }

  // Sets some words of `lists` aside, until `end_` is put back.
  u32 take(u32 words) {
    workshop_.reserve(Binding::lists, end_ + words);
    return std::exchange(end_, end_ + words);
  }

  // Sorts `count` keys, none above `greatest`, and their values from `places[0]`, by way of
  // `places[1]`. Afterwards they are at the first of these again.
  void sort(std::array<u32, 2>& places, u32 count, u32 greatest, u32 kept) {
    const u32 groups = groups_for(count, kSortSpan);
    const u32 table = take(kDigits * (groups + 1));
    SortJob job{.count = count,
                .kept = kept,
                .groups = groups,
                .table = table,
                .totals = table + kDigits * groups};
    do {
      job.source = places[0];
      job.destination = places[1];
      workshop_.dispatch({"sort.wgsl", "count"}, job, groups);
      workshop_.dispatch({"scan.wgsl"}, ScanJob{table, groups, job.totals}, kDigits);
      workshop_.dispatch({"sort.wgsl", "scatter"}, job, groups);
      std::swap(places[0], places[1]);
      job.shift += std::countr_zero(kDigits);
    } while (job.shift < static_cast<u32>(std::bit_width(greatest)));
    end_ = table;
  }

  void project(std::span<const Entry> batch, const ProjectJob& job) {
    static_assert(kBlockSplats == kBlockSegments);
    for (u32 slot = 0; const Entry& entry : batch) {
      troupes_[troupe_of_[entry.item]].tasks.push_back(
          {entry.item, entry.block, slot, static_cast<u32>(entry.slots / kBlockSegments)});
      slot += entry.slots;
    }
    for (auto& [kind, arena, tasks] : troupes_) {
      const bool is_mesh = kind == ElementKind::mesh;
      const Variant variant{.any_optics = is_mesh && needs_.any_optics,
                            .any_textures = is_mesh && needs_.any_textures,
                            .any_harmonics = kind == ElementKind::splats && needs_.any_harmonics};
      workshop_.dispatch({kProjectors[static_cast<std::size_t>(kind)], "main", variant}, job, arena,
                         tasks);
      tasks.clear();
    }
  }

  void draw_batch(std::span<const Entry> batch, u32 slots, u32 floor, u32 ceiling) {
    const u32 rows = groups_for(slots, kSortSpan);
    const u32 each = 2 * rows * kSortSpan;
    end_ = kClosedTilesAt + frame_.tiles;
    workshop_.reserve(Binding::sprites, std::uint64_t{4} * slots * frame_.sprite_size);
    const u32 boxes = take(3 * each + rows);
    std::array<u32, 2> keys = {boxes + each, boxes + 2 * each};
    const u32 totals = boxes + 3 * each;
    const u32 nearest = std::ranges::min(batch, {}, &Entry::nearest).nearest;
    const u32 farthest = std::ranges::max(batch, {}, &Entry::farthest).farthest;
    project(batch, {0, keys[0], boxes, floor, ceiling, nearest, farthest});
    sort(keys, slots, farthest - nearest, kKeptSpritesAt);

    const DealJob job{.order = keys[0], .boxes = boxes, .starts = keys[1]};
    workshop_.dispatch({"deal.wgsl", "measure"}, job, rows * kSortSpan / kDealThreads);
    workshop_.dispatch({"scan.wgsl"}, ScanJob{job.starts, kSortSpan, totals}, rows);
    std::vector<u32> pairs_of_rows(rows);
    workshop_.fetch(totals, rows)(std::as_writable_bytes(std::span(pairs_of_rows)));
    if (std::ranges::max(pairs_of_rows) > std::uint64_t{kSortSpan} * frame_.tiles)
      workshop_.device().give_up("computes wrongly");

    std::vector<Task> tasks;
    u32 pairs = 0;
    for (u32 row = 0; row < rows; ++row) {
      for (u32 first = 0, count = 0; first < pairs_of_rows[row]; first += count) {
        count = std::min(pairs_of_rows[row] - first, kDealThreads * kPairsOfAThread);
        if (pairs + count > workshop_.capacity().pairs)
          paint(job, std::exchange(tasks, {}), std::exchange(pairs, 0));
        tasks.push_back({row, first, first + count, pairs});
        pairs += count;
      }
    }
    if (pairs > 0) paint(job, tasks, pairs);
  }

  void paint(DealJob job, std::span<const Task> tasks, u32 pairs) {
    job.ranges = take(frame_.tiles + 1 + 4 * pairs);
    job.pairs = job.ranges + frame_.tiles + 1;
    std::array<u32, 2> places = {job.pairs, job.pairs + 2 * pairs};
    workshop_.dispatch({"deal.wgsl", "pair"}, job, nullptr, tasks);
    sort(places, pairs, frame_.tiles - 1, kKeptPairsAt);
    job.pairs = places[0];
    workshop_.dispatch({"deal.wgsl", "delimit"}, job, frame_.tiles / kDealThreads + 1);
    Variant variant = needs_;
    variant.any_harmonics = false;
    variant.any_balls &= (variant.kinds >> static_cast<u32>(ElementKind::lines) & 1) != 0;
    variant.sprite_size = frame_.sprite_size;
    workshop_.dispatch({"paint.wgsl", "main", variant}, job, frame_.tile_columns,
                       frame_.tiles / frame_.tile_columns);
    workshop_.spend(std::uint64_t{pairs} * kTileSide * kTileSide);
    end_ = job.ranges;
  }

  const Cast& cast_;
  const Frame& frame_;
  Workshop& workshop_;
  // For sprites.
  u32 loose_room_;
  u32 room_;
  Variant needs_{.plain = true};
  std::vector<Troupe> troupes_;
  std::vector<u32> troupe_of_;  // by item
  u32 end_ = 0;
};

}  // namespace

void draw_sprites(const Cast& cast, const Frame& frame, Workshop& workshop) {
  SpritePass(cast, frame, workshop).draw();
}

}  // namespace lodestream::render::gpu
