// A viewer without a window. It dives at a terrain of 22 million tiles inside a budget of 8 MiB,
// with a loader of its own that makes tiles up on other threads, and prints what it would draw.

#include <chrono>
#include <cmath>
#include <cstdio>
#include <future>
#include <map>
#include <thread>
#include <vector>

#include <lodestream/lod.hpp>

namespace lod = lodestream::lod;

namespace {

constexpr std::uint32_t kLevels = 13;
constexpr std::uint64_t kSide = 64;  // Heights along the edge of a tile.
constexpr double kWorld = 100'000;   // Metres.

using Heights = std::vector<float>;

/// A square of the quadtree. Its key is all that the registry knows of it.
struct Tile {
  std::uint64_t depth, x, y;

  static Tile of(lod::Key key) { return {key >> 32, key >> 16 & 0xFFFF, key & 0xFFFF}; }
  [[nodiscard]] double size() const { return kWorld / static_cast<double>(1 << depth); }

  [[nodiscard]] lod::TreeNode node() const {
    const double west = static_cast<double>(x) * size(), south = static_cast<double>(y) * size();
    return {.key = depth << 32 | x << 16 | y,
            .box = {{west, south, -10}, {west + size(), south + size(), 10}},
            .error = size() / kSide,
            .bytes = kSide * kSide * sizeof(float),
            .count = kSide * kSide,
            .has_children = depth + 1 < kLevels};
  }

  [[nodiscard]] std::vector<lod::TreeNode> children() const {
    std::vector<lod::TreeNode> four;
    for (const std::uint64_t i : {0, 1, 2, 3}) {
      four.push_back(Tile{depth + 1, 2 * x + i % 2, 2 * y + i / 2}.node());
    }
    return four;
  }

  /// Stands for reading a file.
  [[nodiscard]] Heights read() const {
    Heights heights(kSide * kSide);
    for (std::size_t i = 0; i < heights.size(); ++i) {
      const double east = static_cast<double>(x * kSide + i % kSide) * size() / kSide;
      heights[i] = static_cast<float>(10 * std::sin(east / 50));
    }
    return heights;
  }
};

class Loader {
 public:
  /// Cancels are advice: this loader lets its short loads finish.
  void carry_out(const lod::Plan& plan) {
    for (const lod::Key key : plan.release) tiles_.erase(key);
    for (const lod::Load& load : plan.load) {
      jobs_.push_back({load, std::async(std::launch::async, &Tile::read, Tile::of(load.key))});
    }
  }

  /// The registry is only ever called on the main thread.
  void report(lod::Registry& registry) {
    std::erase_if(jobs_, [&](Job& job) {
      if (job.result.wait_for(std::chrono::seconds(0)) != std::future_status::ready) return false;
      try {
        tiles_[job.load.key] = job.result.get();
        registry.commit(job.load.id);
      } catch (const std::exception& error) {
        registry.fail(job.load.id, error.what());
      }
      return true;
    });
  }

  [[nodiscard]] const Heights& tile(lod::Key key) const { return tiles_.at(key); }

 private:
  struct Job {
    lod::Load load;
    std::future<Heights> result;
  };
  std::vector<Job> jobs_;
  std::map<lod::Key, Heights> tiles_;
};

}  // namespace

int main() {
  lod::CountingPool pool(8 << 20);
  lod::Registry registry(pool, lod::Mode::viewer, {.tolerance_px = 2, .max_loads = 16});
  const lod::NodeId terrain = registry.add_tree(Tile{0, 0, 0}.node(), kLevels);
  Loader loader;

  for (int frame = 0;; ++frame) {
    const double time = frame / 60.0;
    const double altitude = std::max(200.0, kWorld * std::exp(-2 * time));
    const lod::View view{{.eye = {kWorld / 2, kWorld / 2 - altitude, altitude},
                          .forward = {0, 1, -1},
                          .up = {0, 0, 1},
                          .width = 1920,
                          .height = 1080}};

    loader.report(registry);
    const lod::Plan& plan = registry.evaluate({.time = time, .views = {&view, 1}});
    loader.carry_out(plan);
    for (const lod::Expansion& expansion : plan.expand) {
      registry.add_children(expansion.node, Tile::of(expansion.key).children());
    }

    // A renderer would keep the pixels whose dither value is in [start, start + weight).
    double heights = 0;
    for (const lod::Draw& draw : plan.draw[0]) {
      heights += draw.weight * static_cast<double>(loader.tile(draw.key).size());
    }

    const bool done =
        altitude == 200 && registry.quiescent() && plan.next_evaluation == lod::kInfinity;
    if (frame % 30 == 0 || done) {
      std::printf("%6.0f m  %-6s %8.0f heights  %.1f MiB\n", altitude,
                  registry.readout(terrain).c_str(), heights,
                  static_cast<double>(pool.resident()) / (1 << 20));
    }
    if (done)
      return std::puts(plan.state == lod::State::settled ? "settled" : "budget-limited") < 0;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}
