// Times whole evaluations of lodestream::lod under a moving camera, and prints one line of JSON.
//
//     lod_select groups COUNT [BUDGET_SHARE]    # ladders of five levels, about half in view
//     lod_select tree BRANCHES                  # a million groups, 10,000 of them open; 4 or 8
//     lod_select play|film LAYERS SLICES NODES  # a step each frame, in a viewer or a capture
//
// `seconds` is the mean over one turn of the orbit or up to 2,000 steps,
// with loads answered between frames.

#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <new>
#include <numbers>
#include <random>
#include <string>

#include "lodestream/lod.hpp"

namespace {

std::size_t allocations = 0;

}  // namespace

void* operator new(std::size_t bytes, std::align_val_t alignment) {
  ++allocations;
  const auto step = static_cast<std::size_t>(alignment);
  if (void* memory = std::aligned_alloc(step, (bytes / step + 1) * step)) return memory;
  throw std::bad_alloc();
}
void* operator new(std::size_t bytes) {
  return operator new(bytes, std::align_val_t{alignof(std::max_align_t)});
}
void operator delete(void* memory) noexcept {
  std::free(memory);
}
void operator delete(void* memory, std::size_t) noexcept {
  std::free(memory);
}
void operator delete(void* memory, std::align_val_t) noexcept {
  std::free(memory);
}
void operator delete(void* memory, std::size_t, std::align_val_t) noexcept {
  std::free(memory);
}

namespace {

using namespace lodestream::lod;

constexpr int kFramesPerTurn = 1200;  // 20 s at 60 frames a second.
constexpr Bytes kPlenty = Bytes{1} << 50;
constexpr Settings kSettings{.max_loads = 1'000'000};

struct Timing {
  double seconds = 0;
  double on_screen = 0;   // Draws.
  double dissolving = 0;  // Draws.
  std::size_t allocations = 0;
  double wanted = 0;  // Bytes.
};

/// A camera that circles the unit cube around the origin.
class Orbit {
 public:
  Orbit(Registry& registry, double fov_y) : registry_(registry), fov_y_(fov_y) {}

  Timing run(int frames) {
    Timing sum;
    for (int i = 0; i < frames; ++i) step(sum);
    sum.seconds /= frames;
    sum.wanted /= frames;
    sum.on_screen /= frames;
    sum.dissolving /= frames;
    return sum;
  }

 private:
  void step(Timing& sum) {
    const double angle = 2 * std::numbers::pi * (frame_ % kFramesPerTurn) / kFramesPerTurn;
    const Vec3 eye{1.3 * std::cos(angle), 1.3 * std::sin(angle), 0.4};
    const View view{{.eye = eye,
                     .forward = {-eye[0], -eye[1], -eye[2]},
                     .up = {0, 0, 1},
                     .fov_y = fov_y_,
                     .far_plane = 100,
                     .width = 1920,
                     .height = 1080}};
    const std::size_t allocated = allocations;
    const auto start = std::chrono::steady_clock::now();
    const Plan& plan = registry_.evaluate({.time = frame_++ / 60.0, .views = {&view, 1}});
    sum.seconds += std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    sum.allocations += allocations - allocated;
    sum.wanted += static_cast<double>(plan.wanted_bytes);
    for (const Draw& draw : plan.draw[0]) {
      sum.on_screen += draw.on_screen ? draw.weight : 0;
      sum.dissolving += draw.weight < 1 ? 1 : 0;
    }
    for (const Load& load : plan.load) registry_.commit(load.id);
  }

  Registry& registry_;
  double fov_y_;
  int frame_ = 0;
};

void print(const Timing& timing, std::size_t groups, std::size_t open) {
  std::printf(
      "{\"seconds\": %.4g, \"groups\": %zu, \"open\": %zu, \"in_view\": %.0f, "
      "\"dissolving\": %.0f, \"allocations\": %zu}\n",
      timing.seconds, groups, open, timing.on_screen, timing.dissolving, timing.allocations);
}

void time_groups(std::size_t count, double budget_share) {
  constexpr double kSize = 0.05;
  CountingPool pool(kPlenty);
  Registry registry(pool, Mode::viewer, kSettings);
  std::minstd_rand engine(1);
  const auto random = [&] { return static_cast<double>(engine()) / 2147483647 - 0.5; };
  Group group{.selector = Selector::screen_area, .levels = std::vector<Level>(5)};
  for (Key key = 0; key < count * 5;) {
    const Vec3 at{random(), random(), random()};
    const Bounds bounds{{at[0] - kSize / 2, at[1] - kSize / 2, at[2] - kSize / 2},
                        {at[0] + kSize / 2, at[1] + kSize / 2, at[2] + kSize / 2}};
    for (int level = 0; level < 5; ++level) {
      group.levels[level] = {.leaf = Leaf{.key = key++, .bytes = Bytes{1000} << 2 * level},
                             .threshold = level == 0 ? 0 : std::ldexp(0.0025, level),
                             .position_bounds = bounds};
    }
    registry.add_group(group);
  }
  Orbit orbit(registry, 0.36);
  if (budget_share < 1) {
    pool.set_budget(static_cast<Bytes>(budget_share * orbit.run(1).wanted));
    orbit.run(60);
    return print(orbit.run(kFramesPerTurn / 4), count, 0);
  }
  orbit.run(kFramesPerTurn + 100);
  print(orbit.run(kFramesPerTurn), count, 0);
}

/// A quadtree over the ground plane or an octree, whose nodes all have children, known or not.
std::vector<NodeId> grow_tree(Registry& registry, unsigned branches, std::size_t count) {
  const double height = branches == 8 ? 0.5 : 0.001;
  std::deque<TreeNode> unopened{{.box = {{-0.5, -0.5, -height}, {0.5, 0.5, height}},
                                 .error = 1,
                                 .bytes = 1000,
                                 .has_children = true}};
  std::vector<NodeId> ids{registry.add_tree(unopened.front(), 12)};
  for (std::size_t next = 0; ids.size() < count; ++next, unopened.pop_front()) {
    std::vector<TreeNode> children(branches, unopened.front());
    for (unsigned i = 0; i < branches; ++i) {
      TreeNode& child = children[i];
      child.key = ids.size() + i;
      child.error /= 2;
      for (unsigned axis = 0; 1U << axis < branches; ++axis) {
        const double middle = (child.box.min[axis] + child.box.max[axis]) / 2;
        ((i >> axis & 1) != 0 ? child.box.min : child.box.max)[axis] = middle;
      }
      unopened.push_back(child);
    }
    for (const NodeId id : registry.add_children(ids[next], children)) ids.push_back(id);
  }
  return ids;
}

void time_tree(unsigned branches) {
  constexpr std::size_t kOpen = 10'000;
  CountingPool pool(kPlenty);
  Registry registry(pool, Mode::viewer, kSettings);
  const std::vector<NodeId> ids = grow_tree(registry, branches, 1'000'000);
  Orbit orbit(registry, 0.6);
  // Each open group has all of its children counted.
  const auto open = [&](const Timing& timing) {
    return static_cast<std::size_t>(timing.wanted / 1000 / branches);
  };
  Settings settings = kSettings;
  settings.tolerance_px = 2000;
  do {
    settings.tolerance_px *= 0.99;
    registry.set_settings(settings);
  } while (open(orbit.run(1)) < kOpen);
  orbit.run(kFramesPerTurn + 100);
  const Timing timing = orbit.run(kFramesPerTurn);
  print(timing, ids.size(), open(timing));
}

/// A root, and `nodes - 1` children that it always opens to.
NodeId add_steps(Registry& registry, std::uint32_t slices, std::uint32_t nodes, bool first_empty) {
  std::vector<TreeNode> roots(slices, {.box = {{-1, -1, -1}, {1, 1, 1}},
                                       .error = 1,
                                       .bytes = 1000,
                                       .count = 100,
                                       .has_children = nodes > 1});
  if (first_empty) roots.front() = {};
  return registry.add_slices(roots, 2);
}

/// Plays through the slices of one layer, or else through layers whose second slice is a step,
/// with two steps prefetched and room for 50.
void time_steps(Mode mode, std::uint32_t layer_count, std::uint32_t slices, std::uint32_t nodes) {
  CountingPool pool(Bytes{50'000} * nodes);
  Registry registry(pool, mode, kSettings);
  std::vector<SliceChoice> steps;
  for (std::uint32_t i = 0; i < layer_count; ++i) {
    const NodeId layer = add_steps(registry, slices, nodes, layer_count > 1);
    for (std::uint32_t slice = layer_count > 1 ? 1 : 0; slice < slices; ++slice) {
      steps.push_back({layer, slice});
    }
  }
  const std::vector<TreeNode> children(
      nodes - 1, {.box = {{-1, -1, -1}, {1, 1, 1}}, .bytes = 1000, .count = 100});
  const auto supply = [&](std::span<const Expansion> expansions) {
    for (const Expansion& expansion : expansions) registry.add_children(expansion.node, children);
    return !expansions.empty();
  };
  const auto answer = [&](const Plan& plan) {
    for (const Load& load : plan.load) registry.commit(load.id);
    supply(plan.expand);
    return plan.state;
  };

  const std::size_t frames = std::min<std::size_t>(2 * steps.size(), 2000);
  const auto start = std::chrono::steady_clock::now();
  for (std::size_t number = 0; number < frames; ++number) {
    std::array<View, 3> views;
    for (std::size_t i = 0; i < views.size(); ++i) {
      views[i] = {{.eye = {0, 0, 3}, .width = 1920, .height = 1080},
                  {&steps[(number + i) % steps.size()], 1}};
    }
    const Frame frame{.time = static_cast<double>(number) / 30,
                      .views = std::span(views).first(1),
                      .upcoming = std::span(views).last(2),
                      .playing = true};
    if (mode == Mode::viewer) {
      answer(registry.evaluate(frame));
    } else {
      while (supply(registry.advance(frame))) continue;
      while (answer(registry.poll(0)) == State::loading) continue;
    }
  }
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
  std::printf("{\"seconds\": %.4g}\n", taken.count() / static_cast<double>(frames));
}

}  // namespace

int main(int argc, char** argv) {
  const std::string scene = argc > 2 ? argv[1] : "";
  if (scene == "groups") {
    time_groups(std::stoul(argv[2]), argc > 3 ? std::stod(argv[3]) : 1);
  } else if (scene == "tree") {
    time_tree(std::stoul(argv[2]) == 8 ? 8 : 4);
  } else if ((scene == "play" || scene == "film") && argc == 5) {
    time_steps(scene == "play" ? Mode::viewer : Mode::capture, std::stoul(argv[2]),
               std::stoul(argv[3]), std::stoul(argv[4]));
  } else {
    std::fputs(
        "usage: lod_select groups COUNT [BUDGET_SHARE] | tree BRANCHES"
        " | play|film LAYERS SLICES NODES\n",
        stderr);
    return 2;
  }
}
