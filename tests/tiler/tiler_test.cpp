#include "tiler/tiler.hpp"

#include <gmock/gmock.h>

#include <atomic>
#include <cmath>
#include <functional>
#include <glm/geometric.hpp>
#include <map>
#include <random>

#include "scene/point_buffer.hpp"
#include "store/layer_records.hpp"
#include "store/validate.hpp"
#include "support/memory_source.hpp"
#include "support/temporary_folder.hpp"
#include "tiler/buckets.hpp"
#include "tiler/shared_build.hpp"

namespace lodestream::tiler {
namespace {

constexpr std::uint32_t kCapacity = 256;

#pragma pack(push, 1)
template <class Coordinate>
struct Point {
  Coordinate position[3];
  std::uint32_t id;
  std::uint8_t color[3];
  std::uint8_t flags;
};
#pragma pack(pop)

template <class Coordinate>
testing::MemorySource source_of(const std::vector<glm::dvec3>& positions, ScalarType type) {
  std::vector<Point<Coordinate>> points;
  points.reserve(positions.size());
  for (const glm::dvec3& at : positions) {
    const auto id = static_cast<std::uint32_t>(points.size());
    points.push_back({{Coordinate(at.x), Coordinate(at.y), Coordinate(at.z)},
                      id,
                      {std::uint8_t(id), 200, 7},
                      std::uint8_t(id * 31)});
  }
  constexpr std::uint32_t kId = 3 * sizeof(Coordinate);
  Schema schema;
  schema.fields = {{"position", type, 0, 3},
                   {"id", ScalarType::u32, kId},
                   {"color", ScalarType::u8, kId + 4, 3},
                   {"low bits", ScalarType::u8, kId + 7, 1, 0, 3},
                   {"high/bits", ScalarType::u8, kId + 7, 1, 3, 5}};
  return {schema, points};
}

struct Shared {
  std::size_t concurrency;
};

// Runs the tasks of each stage in reverse order. A rival finishes task 0 while that is under way.
store::LayerManifest build_shared(const testing::MemorySource& source, std::size_t concurrency,
                                  const std::filesystem::path& folder,
                                  const zarr::Destination& layer) {
  Monitor monitor;
  const Settings settings{0, 2, folder, kCapacity};
  const WorkFolder work(folder / "work", false);
  work.prepare();
  const auto run = [&](std::string_view stage, std::size_t tasks, const auto& task) {
    while (tasks-- > 0) {
      const std::string name = WorkFolder::name_of(stage, tasks);
      work.make(name, [&](const auto& aside) {
        if (tasks == 0) work.make(name, [&](const auto& rival) { task(tasks, rival); });
        task(tasks, aside);
      });
    }
  };
  run(SharedBuild::kPlan, 1, [&](std::size_t, const auto& aside) {
    SharedBuild::plan(source, concurrency, 100, settings, aside, monitor);
  });
  const SharedBuild build(work, settings, monitor);
  const auto open = [&](auto, auto) { return std::make_unique<testing::MemorySource>(source); };
  run(SharedBuild::kScatter, build.scatter_tasks(),
      [&](std::size_t task, const auto& aside) { build.scatter(task, open, aside); });
  run(SharedBuild::kGather, 1, [&](std::size_t, const auto& aside) { build.gather({}, aside); });
  run(SharedBuild::kTile, build.tile_tasks(),
      [&](std::size_t task, const auto& aside) { build.tile(task, aside); });
  build.drop_scattered();
  run(SharedBuild::kJoin, build.join_tasks(),
      [&](std::size_t task, const auto& aside) { build.join(task, aside); });
  store::LayerManifest manifest = build.finish(layer);
  build.assemble(layer);
  build.assemble(layer);
  return manifest;
}

class Built {
 public:
  explicit Built(const RecordSource& source, std::uint64_t memory = 1 << 30, unsigned threads = 3)
      : Built([&](const auto& folder, const zarr::Destination& layer) {
          Monitor monitor;
          return build_layer(source, layer, {memory, threads, folder, kCapacity}, monitor);
        }) {}
  Built(const testing::MemorySource& source, Shared shared)
      : Built([&](const auto& folder, const zarr::Destination& layer) {
          return build_shared(source, shared.concurrency, folder, layer);
        }) {}
  explicit Built(const std::function<store::LayerManifest(const std::filesystem::path&,
                                                          const zarr::Destination&)>& build) {
    Monitor monitor;
    const zarr::Destination root{folder_ / "store", "store"};
    root.create_folder();
    const auto manifest = build(folder_.path(), root.child("0"));
    root.write_metadata(store::write_manifest({&manifest, 1}));
    layer_ = store::open_layers(zarr::open_folder(root.folder)).front();
    Workers workers(1);
    store::validate(*layer_, workers, monitor);
  }

  const store::Layer* operator->() const { return layer_.get(); }

  [[nodiscard]] std::vector<store::Node> nodes() const {
    std::vector<store::Node> nodes(layer_->manifest().node_count);
    for (std::uint32_t id = 0; id < nodes.size(); ++id) nodes[id] = layer_->node(id);
    return nodes;
  }

  [[nodiscard]] std::vector<std::byte> records(const store::Node& node) {
    return layer_->read_records(node, codec_);
  }

  // The finest records in the order of their ids.
  [[nodiscard]] std::vector<std::byte> finest() const {
    const auto source = store::finest_records(*layer_);
    const std::size_t size = source->schema().record_size;
    std::vector<std::byte> all(source->count() * size);
    std::vector<std::byte> scratch(100 * size);
    for (std::size_t part = 0; part < source->part_count(); ++part) {
      source->read(part, scratch, [&](std::span<const std::byte> records) {
        for (std::size_t at = 0; at < records.size(); at += size) {
          std::uint32_t id = 0;
          std::memcpy(&id, &records[at + source->schema().find("id")->offset], sizeof id);
          std::memcpy(&all.at(id * size), &records[at], size);
        }
      });
    }
    return all;
  }

  // For a layer of doubles.
  [[nodiscard]] std::vector<glm::dvec3> positions(const store::Node& node) {
    const auto bytes = records(node);
    std::vector<glm::dvec3> points(node.count);
    for (std::size_t i = 0; i < points.size(); ++i) {
      std::memcpy(&points[i].x, &bytes[i * sizeof(Point<double>)], sizeof(glm::dvec3));
    }
    return points;
  }

 private:
  testing::TemporaryFolder folder_;
  std::shared_ptr<const store::Layer> layer_;
  zarr::ChunkCodec codec_;
};

std::vector<glm::dvec3> cloud(const std::string& shape, std::size_t count) {
  std::mt19937_64 random(count);
  const auto unit = [&] { return std::uniform_real_distribution<double>(-1, 1)(random); };
  const std::map<std::string, std::function<glm::dvec3(std::size_t)>> shapes = {
      {"surface",
       [&](auto) {
         const double x = unit();
         return glm::dvec3(x, unit(), 0.1 * std::sin(5 * x));
       }},
      {"volume", [&](auto) { return glm::dvec3{unit(), unit(), unit()}; }},
      {"line", [&](auto i) { return glm::dvec3(double(i) / double(count), 0, 0); }},
      {"peak", [&](auto) { return std::pow(unit(), 9) * glm::dvec3{unit(), unit(), unit()}; }},
      {"coincident", [&](auto) { return glm::dvec3(0.25); }},
      {"half_coincident",
       [&](auto i) { return i % 2 ? glm::dvec3(0.25) : glm::dvec3{unit(), unit(), 0}; }},
      {"outlier",
       [&](auto i) { return i == 1 ? glm::dvec3(1e4) : 1e-2 * glm::dvec3{unit(), unit(), 0}; }}};
  std::vector<glm::dvec3> points(count);
  for (std::size_t i = 0; i < count; ++i) points[i] = 1e5 * shapes.at(shape)(i);
  return points;
}

class Shapes : public ::testing::TestWithParam<const char*> {};
INSTANTIATE_TEST_SUITE_P(Tiler, Shapes,
                         ::testing::Values("surface", "volume", "line", "peak", "coincident",
                                           "half_coincident", "outlier"),
                         [](const auto& shape) { return shape.param; });

TEST_P(Shapes, KeepEveryRecordInFewNodes) {
  for (const std::size_t count : {1, 2, 257, 12'000}) {
    const auto source = source_of<std::int32_t>(cloud(GetParam(), count), ScalarType::i32);
    const Built built(source);
    EXPECT_TRUE(built.finest() == source.bytes()) << count;
    EXPECT_LE(built.nodes().size(), 8 + 6 * count / kCapacity) << count;
    std::size_t coarse = 0;
    for (const store::Node& node : built.nodes()) coarse += node.child_count > 0 ? node.count : 0;
    EXPECT_LE(coarse, 1 + count * 6 / 10);
  }
}

void expect_same_trees(Built one, Built other) {
  const auto nodes = one.nodes();
  ASSERT_EQ(nodes.size(), other.nodes().size());
  for (std::uint32_t id = 0; id < nodes.size(); ++id) {
    ASSERT_EQ(nodes[id].error, other->node(id).error);
    ASSERT_EQ(nodes[id].child_count, other->node(id).child_count);
    ASSERT_TRUE(one.records(nodes[id]) == other.records(other->node(id))) << id;
  }
  EXPECT_TRUE(one.records(one->sample()) == other.records(other->sample()));
}

TEST_P(Shapes, GiveTheSameTreeForAnyMemoryAndThreads) {
  const auto source = source_of<float>(cloud(GetParam(), 10'000), ScalarType::f32);
  expect_same_trees(Built(source, 1 << 30, 4), Built(source, 0, 1));
}

// With little memory, so many points take several waves. The last are from all over.
TEST(Tiler, GivesTheSameTreeWhenRecordsWaitInTheirSource) {
  struct Counting : testing::MemorySource {
    explicit Counting(const MemorySource& source) : MemorySource(source) {}
    void read(std::size_t part, std::span<std::byte> scratch,
              const Consumer& consume) const override {
      ++reads;
      MemorySource::read(part, scratch, consume);
    }
    mutable std::atomic<std::size_t> reads = 0;
  };
  std::vector<glm::dvec3> points = cloud("line", 40'000);
  for (std::size_t i = 0; i < 1000; ++i) points.push_back(points[40 * i]);
  for (glm::dvec3& at : points) at.x = std::floor(at.x / 4);  // the order of ties must hold too
  const auto plain = source_of<float>(points, ScalarType::f32);
  const Counting source(plain);
  expect_same_trees(Built(plain), Built([&](const auto& folder, const zarr::Destination& layer) {
                      Monitor monitor;
                      const Settings settings{.memory = Buckets::kMemoryPerThread + 300'000,
                                              .scratch = folder,
                                              .node_capacity = kCapacity,
                                              .may_read_again = true};
                      return build_layer(source, layer, settings, monitor);
                    }));
  EXPECT_GT(source.reads, source.part_count());
  EXPECT_LT(source.reads, 4 * source.part_count());
}

TEST_P(Shapes, GiveTheSameTreeWhenProcessesShareTheBuild) {
  const auto source = source_of<float>(cloud(GetParam(), 10'000), ScalarType::f32);
  expect_same_trees(Built(source), Built(source, Shared{1}));
}

// So many that they are scattered in shares, and the tiles are joined in two rounds.
TEST(Tiler, GivesTheSameTreeWhenManyProcessesShareTheBuild) {
  const auto source = source_of<double>(cloud("half_coincident", 70'000), ScalarType::f64);
  expect_same_trees(Built(source), Built(source, Shared{6}));
}

TEST_P(Shapes, HaveACoarsePointInTheCellOfEachFinerOne) {
  Built built(source_of<double>(cloud(GetParam(), 2000), ScalarType::f64));
  for (const store::Node& node : built.nodes()) {
    const auto coarse = built.positions(node);
    for (std::uint32_t i = 0; i < node.child_count; ++i) {
      for (const glm::dvec3& fine : built.positions(built->node(node.first_child + i))) {
        ASSERT_TRUE(std::ranges::any_of(coarse, [&](const glm::dvec3& point) {
          return std::abs(point.x - fine.x) <= node.error &&
                 std::abs(point.y - fine.y) <= node.error &&
                 std::abs(point.z - fine.z) <= node.error;
        }));
      }
    }
  }
}

TEST(Tiler, CopesWithASampleThatMissesNearlyEverything) {
  struct Misleading : testing::MemorySource {
    explicit Misleading(const MemorySource& source) : MemorySource(source) {}
    [[nodiscard]] std::vector<std::byte> sample(std::size_t /*wanted*/) const override {
      return MemorySource::sample(1);
    }
  };
  for (const char* shape : {"surface", "coincident"}) {
    const Misleading source(source_of<std::int64_t>(cloud(shape, 20'000), ScalarType::i64));
    EXPECT_TRUE(Built(source, 0).finest() == source.bytes()) << shape;
  }
}

TEST(Tiler, PutsAFarOutlierInALeafOfItsOwn) {
  for (const std::size_t count : {100, 5000}) {
    const Built built(source_of<double>(cloud("outlier", count), ScalarType::f64));
    for (const store::Node& node : built.nodes()) {
      if (node.child_count > 0) continue;
      EXPECT_LE(node.bounds.longest_side(), 2000);
    }
  }
}

double median_spacing(const std::vector<glm::dvec3>& points) {
  const Built built(source_of<double>(points, ScalarType::f64));
  std::vector<std::uint8_t> codes(built->sample().count);
  zarr::ChunkCodec codec;
  built->read_spacings(built->sample(), codes.data(), codec);
  std::ranges::sort(codes);
  const double octaves = double(codes[codes.size() / 2] - kSpacingOfUnit) / kSpacingSteps;
  return built->manifest().spacing_unit * std::exp2(octaves);
}

TEST(Tiler, MeasuresTheSpacingAlongAWire) {
  std::vector<glm::dvec3> wire(5000);
  for (std::size_t i = 0; i < wire.size(); ++i) wire[i] = double(i) * glm::dvec3(2, 1, 2);
  EXPECT_NEAR(median_spacing(wire), 3, 0.6);
}

TEST(Tiler, MeasuresTheSpacingOfAGrid) {
  std::vector<glm::dvec3> grid;
  for (int y = 0; y < 100; ++y) {
    for (int x = 0; x < 100; ++x) grid.emplace_back(3 * x, 3 * y, 0);
  }
  EXPECT_NEAR(median_spacing(grid), 3, 0.6);
}

}  // namespace
}  // namespace lodestream::tiler
