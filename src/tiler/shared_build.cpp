#include "tiler/shared_build.hpp"

#include <numeric>

#include "tiler/archived.hpp"
#include "tiler/tiling.hpp"

namespace lodestream::tiler {
namespace {

namespace fs = std::filesystem;

// Several tasks for each worker even out their ends. More only add files and partly filled shards.
constexpr std::uint64_t kTasksPerWorker = 4;
constexpr std::uint64_t kLeastShareBytes = 1 << 20;
constexpr std::uint64_t kUsualShareBytes = 256 << 20;
// Tiling a bucket reads a stretch of every share.
constexpr std::uint64_t kMostShares = 4096;
constexpr std::uint64_t kUsualTileBytes = 1 << 30;
constexpr std::size_t kMostTilesToFinish = 16;

// How the input is shared out.
struct Sharing {
  std::size_t concurrency;
  std::size_t parts;
  std::size_t shares;
};

// The buckets of a task.
struct Tile {
  std::size_t first;
  std::size_t end;
  std::uint64_t count;
};

// A forest that a task could not join, and where its points are in that task's file.
struct Unjoined {
  std::uint32_t part = 0;
  Forest forest;
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
};
auto members(Unjoined& v) {
  return std::tie(v.part, v.forest, v.offset, v.size);
}

// Tasks end where large branches of the cut do, so that each leaves few forests to join.
std::vector<Tile> divide_into_tiles(const Cut& cut, std::span<const std::uint64_t> counts,
                                    std::uint64_t most) {
  const auto parts = cut.parts();
  std::vector<std::uint64_t> below(parts.size());
  for (std::size_t part = parts.size(); part-- > 0;) {
    const Cut::Part& own = parts[part];
    below[part] =
        own.bucket != Cut::kNone ? counts[own.bucket] : below[own.lower] + below[own.lower + 1];
  }
  std::vector<Tile> tiles{{0, 0, 0}};
  std::uint32_t last_branch = Cut::kNone;
  for (std::size_t bucket = 0; bucket < counts.size(); ++bucket) {
    std::uint32_t branch = cut.part_of(bucket);
    while (branch != 0 && below[parts[branch].parent] <= most) branch = parts[branch].parent;
    const std::uint64_t held = tiles.back().count;
    if (std::exchange(last_branch, branch) != branch && std::min(held, below[branch]) > 0 &&
        held + below[branch] > most) {
      tiles.push_back({bucket, bucket, 0});
    }
    ++tiles.back().end;
    tiles.back().count += counts[bucket];
  }
  std::ranges::stable_sort(tiles, std::greater(), &Tile::count);
  return tiles;
}

// The first shard of each of `pieces`, and then the number of all.
std::vector<std::uint32_t> first_shards_of(std::span<const fs::path> pieces) {
  std::vector<std::uint32_t> firsts{0};
  for (const fs::path& piece : pieces) {
    firsts.push_back(firsts.back() + archive::load<std::uint32_t>(piece / "shards"));
  }
  return firsts;
}

}  // namespace

struct SharedBuild::Division {
  Findings found;
  std::vector<Tile> tiles;
};

// One task's work on the trees.
class SharedBuild::Assembly {
 public:
  Assembly(const SharedBuild& build, Findings found, const zarr::Destination& destination)
      : layer(destination, build.plan_, build.settings_.name),
        cut_(build.plan_),
        tiling_(layer, build.settings_, build.settings_.scratch, build.monitor_),
        meeting_(cut_, tiling_.scratch()) {
    layer.learn(std::move(found));
  }

  void tile(SortedRecords& buckets, const Tile& tile) {
    tiling_.tile(buckets, tile.first, tile.end, meeting_);
  }

  // Takes over `pieces`, whose shards start at `first_shards`, and joins their forests.
  void join(std::span<const fs::path> pieces, std::span<const std::uint32_t> first_shards) {
    std::vector<std::pair<const fs::path*, Unjoined>> sides;
    for (std::size_t i = 0; i < pieces.size(); ++i) {
      const std::uint32_t shift =
          layer.absorb(archive::load<LayerBuild::Piece>(pieces[i] / "piece"), first_shards[i]);
      for (Unjoined& side : archive::load<std::vector<Unjoined>>(pieces[i] / "forests")) {
        for (std::uint32_t& root : side.forest.roots) root += shift;
        sides.emplace_back(&pieces[i], std::move(side));
      }
    }
    const auto load = [&](std::size_t index) {
      auto& [piece, side] = sides[index];
      std::vector<std::byte> points(side.size);
      File::open(*piece / "points").read(side.offset, points);
      return Meeting::Side{side.part, std::move(side.forest), std::move(points)};
    };
    tiling_.join(sides.size(), load, meeting_);
  }

  void save_piece(const fs::path& aside) {
    std::vector<Unjoined> sides;
    File points = File::create(aside / "points");
    for (std::uint64_t offset = 0; auto side = meeting_.take_waiting();) {
      points.write(offset, side->points);
      sides.push_back({side->part, std::move(side->forest), offset, side->points.size()});
      offset += side->points.size();
    }
    points.close();
    const LayerBuild::Piece piece = layer.finish_piece();
    archive::save(aside / "forests", sides);
    archive::save(aside / "shards", piece.nodes.shards);
    archive::save(aside / "piece", piece);
  }

  LayerBuild layer;

 private:
  Cut cut_;
  Tiling tiling_;
  Meeting meeting_;
};

void SharedBuild::plan(const RecordSource& source, std::size_t concurrency, std::size_t most_shares,
                       const Settings& settings, const fs::path& aside, Monitor& monitor) {
  const Plan plan = Plan::of(source, settings);
  const Findings so_far = Findings::of(source, 0);
  const std::uint64_t bytes = source.count() * source.schema().record_size;
  const std::uint64_t wanted = std::max(kTasksPerWorker * concurrency, bytes / kUsualShareBytes);
  std::size_t shares =
      std::min({wanted, bytes / kLeastShareBytes, source.part_count(), kMostShares, most_shares});
  // What a source drops without being read, every share would count again.
  if (shares == 0 || so_far.dropped > 0) shares = 1;

  archive::save(aside / "plan", plan);
  archive::save(aside / "labels", so_far.labels);
  archive::save(aside / "sharing", Sharing{concurrency, source.part_count(), shares});
  archive::save(aside / "header", source.header());
  if (shares == 1)
    scatter_share(source, {}, plan, Cut(plan), so_far.labels, settings, aside, monitor);
}

SharedBuild::SharedBuild(WorkFolder folder, Settings settings, Monitor& monitor)
    : folder_(std::move(folder)),
      settings_(std::move(settings)),
      monitor_(monitor),
      plan_(archive::load<Plan>(part(kPlan, 0) / "plan")),
      known_labels_(archive::load<store::Labels>(part(kPlan, 0) / "labels")) {
  const auto [concurrency, parts, shares] = archive::load<Sharing>(part(kPlan, 0) / "sharing");
  concurrency_ = concurrency;
  source_parts_ = parts;
  for (std::size_t share = 0; share < shares; ++share) {
    shares_.push_back(part(shares > 1 ? kScatter : kPlan, share));
  }
}

fs::path SharedBuild::part(std::string_view stage, std::size_t task) const {
  return folder_.part(WorkFolder::name_of(stage, task));
}

void SharedBuild::scatter(std::size_t task, const Opener& open, const fs::path& aside) const {
  const Cut cut(plan_);
  const Share share{task, shares_.size()};
  const Runs runs(cut, plan_.layer.schema.record_size, plan_.layer.count, source_parts_, share);
  scatter_share(*open(runs.first_part_of(runs.first), runs.first_part_of(runs.end)), share, plan_,
                cut, known_labels_, settings_, aside, monitor_);
}

void SharedBuild::gather(const LabelWatcher& watch, const fs::path& aside) const {
  const Schema& schema = plan_.layer.schema;
  const auto [found, counts] =
      gather_shares(shares_, schema, known_labels_, watch, aside / "index");
  const std::uint64_t most = std::min(found.count / (kTasksPerWorker * concurrency_),
                                      kUsualTileBytes / schema.record_size);
  archive::save(aside / "findings", found);
  archive::save(aside / "tiles", divide_into_tiles(Cut(plan_), counts, most));
}

SharedBuild::Division SharedBuild::division() const {
  return {archive::load<Findings>(part(kGather, 0) / "findings"),
          archive::load<std::vector<Tile>>(part(kGather, 0) / "tiles")};
}

std::size_t SharedBuild::tile_tasks() const {
  return division().tiles.size();
}

void SharedBuild::tile(std::size_t task, const fs::path& aside) const {
  const auto [found, tiles] = division();
  const Tile& own = tiles.at(task);
  const auto buckets = open_scattered(shares_, plan_.layer.schema, known_labels_, found.labels,
                                      part(kGather, 0) / "index", own.first, own.end);
  Assembly assembly(*this, found, {aside / "layer", aside});
  assembly.tile(*buckets, own);
  assembly.save_piece(aside);
}

void SharedBuild::drop_scattered() const {
  for (const fs::path& share : shares_) drop_share(share);
}

std::size_t SharedBuild::join_tasks() const {
  const std::size_t tiles = tile_tasks();
  return tiles > kMostTilesToFinish ? static_cast<std::size_t>(std::sqrt(tiles) / 2) : 0;
}

std::vector<fs::path> SharedBuild::pieces(bool joins) const {
  const std::vector<Tile> tiles = division().tiles;
  std::map<std::size_t, std::size_t> by_bucket;
  for (std::size_t task = 0; task < tiles.size(); ++task) by_bucket[tiles[task].first] = task;
  std::vector<fs::path> folders;
  folders.reserve(tiles.size());
  for (const auto& [bucket, task] : by_bucket) folders.push_back(part(kTile, task));
  for (std::size_t task = 0, end = joins ? join_tasks() : 0; task < end; ++task) {
    folders.push_back(part(kJoin, task));
  }
  return folders;
}

void SharedBuild::join(std::size_t task, const fs::path& aside) const {
  const std::vector<fs::path> tiles = pieces(false);
  const std::size_t first = tiles.size() * task / join_tasks();
  const std::size_t end = tiles.size() * (task + 1) / join_tasks();
  const std::vector<std::uint32_t> first_shards = first_shards_of(std::span(tiles).first(end));
  Assembly assembly(*this, division().found, {aside / "layer", aside});
  assembly.join(std::span(tiles).subspan(first, end - first),
                std::span(first_shards).subspan(first));
  assembly.save_piece(aside);
}

store::LayerManifest SharedBuild::finish(const zarr::Destination& layer) const {
  const std::vector<fs::path> all = pieces(true);
  const std::vector<std::uint32_t> first_shards = first_shards_of(all);
  const std::size_t joined = join_tasks() > 0 ? tile_tasks() : 0;
  Assembly assembly(*this, division().found, layer);
  assembly.layer.writer.start_at(first_shards.back());
  assembly.join(std::span(all).subspan(joined), std::span(first_shards).subspan(joined));
  return assembly.layer.finish(archive::load<FormatHeader>(part(kPlan, 0) / "header"));
}

void SharedBuild::assemble(const zarr::Destination& layer) const {
  constexpr unsigned kMovers = 8;  // they wait for the file server, not for a core
  const std::vector<fs::path> all = pieces(true);
  const std::vector<std::uint32_t> firsts = first_shards_of(all);
  Workers(kMovers).for_each(all.size(), [&](std::size_t i, unsigned /*worker*/) {
    monitor_.throw_if_cancelled();
    store::move_shards(plan_.layer, all[i] / "layer", firsts[i + 1] - firsts[i], layer, firsts[i]);
  });
}

}  // namespace lodestream::tiler
