#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdio>
#include <stdexcept>

#include "lodestream/lod.h"
#include "lodestream/lod.hpp"

using namespace lodestream::lod;

// The long lists of a plan are handed over as they are.
#define SAME_FIELD(c, cpp, field) \
  static_assert(sizeof(c) == sizeof(cpp) && offsetof(c, field) == offsetof(cpp, field))
SAME_FIELD(lod_draw, Draw, start);
SAME_FIELD(lod_draw, Draw, weight);
SAME_FIELD(lod_draw, Draw, brightness);
SAME_FIELD(lod_draw, Draw, on_screen);
SAME_FIELD(lod_load, Load, key);
SAME_FIELD(lod_load, Load, bytes);
SAME_FIELD(lod_load, Load, version);
SAME_FIELD(lod_load, Load, increment);
SAME_FIELD(lod_load, Load, prefetch);
SAME_FIELD(lod_expansion, Expansion, key);
SAME_FIELD(lod_slice_choice, SliceChoice, slice);
static_assert(LOD_FOOTPRINT == static_cast<int>(Selector::footprint) &&
              LOD_MESH == static_cast<int>(Element::mesh) &&
              LOD_FAILED == static_cast<int>(State::failed) &&
              LOD_REASON_HIDDEN == static_cast<int>(Reason::hidden));

struct lod_registry {  // NOLINT(readability-identifier-naming): named by the C header
  lod_registry(Bytes budget, Mode mode) : pool(budget), registry(pool, mode) {}

  CountingPool pool;
  Registry registry;
  std::array<char, 256> error{};
  std::string readout;
  std::vector<View> views;
  std::vector<lod_draw_list> draws;
  std::vector<lod_warning> warnings;
  lod_plan plan{};
};

namespace {

/// Runs `call`. An exception becomes the registry's error, and a result of zero.
auto guarded(lod_registry* self, const auto& call) -> decltype(call()) {
  try {
    return call();
  } catch (const std::exception& error) {
    std::snprintf(self->error.data(), self->error.size(), "%s", error.what());
    return {};
  }
}

bool succeeds(lod_registry* self, const auto& call) {
  return guarded(self, [&] { return call(), true; });
}

lod_node added(lod_registry* self, const auto& call) {
  return static_cast<lod_node>(guarded(self, call));
}

Bounds bounds_of(const lod_box* box) {
  return box == nullptr ? Bounds{} : Bounds{{box->min, box->min + 3}, {box->max, box->max + 3}};
}

std::vector<TreeNode> tree_nodes(const lod_tree_node* nodes, std::size_t count) {
  std::vector<TreeNode> all;
  for (const lod_tree_node& node : std::span(nodes, count)) {
    all.push_back({node.key,
                   {std::to_array(node.box.min), std::to_array(node.box.max)},
                   node.error,
                   node.bytes,
                   node.count,
                   node.has_children});
  }
  return all;
}

View view_of(const lod_view& view) {
  return {{.eye = std::to_array(view.eye),
           .forward = std::to_array(view.forward),
           .up = std::to_array(view.up),
           .projection = view.fov_y == 0 ? Projection::orthographic : Projection::perspective,
           .fov_y = view.fov_y,
           .half_height = view.half_height,
           .near_plane = view.near_plane,
           .far_plane = view.far_plane,
           .width = view.width,
           .height = view.height},
          {reinterpret_cast<const SliceChoice*>(view.slices), view.slice_count}};
}

Frame frame_of(lod_registry* self, const lod_frame& frame) {
  self->views.clear();
  for (const auto views : {std::span(frame.views, frame.view_count),
                           std::span(frame.upcoming, frame.upcoming_count)}) {
    for (const lod_view& view : views) self->views.push_back(view_of(view));
  }
  return {.time = frame.time,
          .views = std::span(self->views).first(frame.view_count),
          .upcoming = std::span(self->views).last(frame.upcoming_count),
          .version = frame.has_version ? std::optional(frame.version) : std::nullopt,
          .playing = frame.playing};
}

template <class To>
void hand_over(const auto& list, const To*& items, std::size_t& count) {
  items = reinterpret_cast<const To*>(list.data());
  count = list.size();
}

const lod_plan* plan_of(lod_registry* self, const Plan& plan) {
  self->draws.resize(plan.draw.size());
  for (std::size_t i = 0; i < plan.draw.size(); ++i) {
    hand_over(plan.draw[i], self->draws[i].draws, self->draws[i].count);
  }
  self->warnings.clear();
  for (const Warning& warning : plan.warnings) {
    self->warnings.push_back({static_cast<lod_node>(warning.node),
                              warning.text.data()});  // NOLINT(bugprone-*): a string literal
  }
  lod_plan& out = self->plan = {};
  hand_over(self->draws, out.draw, out.draw_count);
  hand_over(plan.release, out.release, out.release_count);
  hand_over(plan.cancel, out.cancel, out.cancel_count);
  hand_over(plan.load, out.load, out.load_count);
  hand_over(plan.expand, out.expand, out.expand_count);
  hand_over(plan.resync, out.resync, out.resync_count);
  hand_over(self->warnings, out.warnings, out.warning_count);
  if (plan.failure) {
    out.failure = plan.failure->reason.c_str();
    out.failed_node = static_cast<lod_node>(plan.failure->node);
    out.failed_key = plan.failure->key;
    out.failed_level = plan.failure->level;
  }
  out.wanted_bytes = plan.wanted_bytes;
  out.ample_bytes = plan.ample_bytes;
  out.next_evaluation = plan.next_evaluation;
  out.state = static_cast<std::uint8_t>(plan.state);
  out.skipped = plan.skipped;
  return &out;
}

}  // namespace

lod_settings lod_default_settings() {
  const Settings s;
  return {s.tolerance_px, s.detail,   s.hysteresis, s.margin_px,
          s.dissolve,     s.headroom, s.max_loads,  s.finest};
}

lod_registry* lod_create(uint64_t budget, bool capture) {
  try {
    return new lod_registry(budget, capture ? Mode::capture : Mode::viewer);
  } catch (const std::bad_alloc&) {
    return nullptr;
  }
}

void lod_destroy(lod_registry* registry) {
  delete registry;
}

const char* lod_error(const lod_registry* registry) {
  return registry->error.data();
}

bool lod_set_settings(lod_registry* registry, const lod_settings* settings) {
  return succeeds(registry, [&] {
    registry->registry.set_settings({.tolerance_px = settings->tolerance_px,
                                     .detail = settings->detail,
                                     .finest = settings->finest,
                                     .hysteresis = settings->hysteresis,
                                     .margin_px = settings->margin_px,
                                     .dissolve = settings->dissolve,
                                     .headroom = settings->headroom,
                                     .max_loads = settings->max_loads});
  });
}

void lod_set_budget(lod_registry* registry, uint64_t budget) {
  registry->pool.set_budget(budget);
}

uint64_t lod_resident(const lod_registry* registry) {
  return registry->pool.resident();
}

lod_node lod_add_group(lod_registry* registry, lod_node parent, uint32_t in_level,
                       const lod_box* box, uint8_t selector, const lod_level* levels, size_t count,
                       uint32_t default_level) {
  return added(registry, [&] {
    Group group{.selector = Selector{selector}, .default_level = default_level};
    for (const lod_level& level : std::span(levels, count)) {
      const Leaf leaf{level.key, level.bytes, Element{level.element}, level.reference_energy};
      group.levels.push_back({.leaf = level.subtree ? std::nullopt : std::optional(leaf),
                              .threshold = level.threshold,
                              .error = level.error,
                              .position_bounds = bounds_of(box)});
    }
    return registry->registry.add_group(group, {NodeId{parent}, in_level});
  });
}

lod_node lod_add_partition(lod_registry* registry, lod_node parent, uint32_t in_level,
                           const lod_box* box) {
  return added(registry, [&] {
    return registry->registry.add_partition(bounds_of(box), {NodeId{parent}, in_level});
  });
}

lod_node lod_add_trees(lod_registry* registry, lod_node parent, uint32_t in_level,
                       const lod_tree_node* roots, size_t count, uint32_t levels) {
  return added(registry, [&] {
    const std::vector<TreeNode> all = tree_nodes(roots, count);
    const Placement where{NodeId{parent}, in_level};
    return count == 1 ? registry->registry.add_tree(all[0], levels, where)
                      : registry->registry.add_slices(all, levels, where);
  });
}

bool lod_add_children(lod_registry* registry, lod_node node, const lod_tree_node* children,
                      size_t count) {
  return succeeds(registry, [&] {
    registry->registry.add_children(NodeId{node}, tree_nodes(children, count));
  });
}

bool lod_remove(lod_registry* registry, lod_node node) {
  return succeeds(registry, [&] { registry->registry.remove(NodeId{node}); });
}

bool lod_move(lod_registry* registry, lod_node node, const double transform[12]) {
  Transform rows;
  for (std::size_t row = 0; row < 3; ++row) std::copy_n(transform + 4 * row, 4, rows[row].begin());
  return succeeds(registry, [&] { registry->registry.move(NodeId{node}, rows); });
}

bool lod_set_hidden(lod_registry* registry, lod_node node, bool hidden) {
  return succeeds(registry, [&] { registry->registry.set_hidden(NodeId{node}, hidden); });
}

bool lod_lock(lod_registry* registry, lod_node node, int32_t level) {
  const auto lock = level < 0 ? std::nullopt : std::optional<std::uint32_t>(level);
  return succeeds(registry, [&] { registry->registry.lock(NodeId{node}, lock); });
}

const lod_plan* lod_evaluate(lod_registry* registry, const lod_frame* frame) {
  return guarded(registry, [&] {
    return plan_of(registry, registry->registry.evaluate(frame_of(registry, *frame)));
  });
}

const lod_plan* lod_advance(lod_registry* registry, const lod_frame* frame) {
  return guarded(registry, [&] {
    const auto missing = registry->registry.advance(frame_of(registry, *frame));
    return plan_of(registry, {.expand = missing, .state = State::loading});
  });
}

const lod_plan* lod_poll(lod_registry* registry, double now) {
  return guarded(registry, [&] { return plan_of(registry, registry->registry.poll(now)); });
}

bool lod_commit(lod_registry* registry, uint64_t load, const lod_increment* increment) {
  Commit commit;
  if (increment != nullptr) {
    if (increment->count >= 0) commit.count = increment->count;
    if (increment->energy >= 0) commit.energy = increment->energy;
    commit.complete = increment->complete;
  }
  return succeeds(registry, [&] { registry->registry.commit(LoadId{load}, commit); });
}

bool lod_fail(lod_registry* registry, uint64_t load, const char* reason, bool whole_archive) {
  return succeeds(registry, [&] {
    registry->registry.fail(LoadId{load}, reason, whole_archive ? Fault::archive : Fault::chunk);
  });
}

bool lod_abandon(lod_registry* registry, uint64_t load) {
  return succeeds(registry, [&] { registry->registry.abandon(LoadId{load}); });
}

bool lod_retry(lod_registry* registry, lod_node node, uint32_t level) {
  return guarded(registry, [&] {
    if (!registry->registry.retry(NodeId{node}, level)) {
      throw std::invalid_argument("that is neither a lazy leaf nor one that has failed");
    }
    return true;
  });
}

int lod_explain(const lod_registry* registry, lod_node node, uint32_t view, uint32_t* displayed) {
  const std::optional<Explanation> why = registry->registry.explain(NodeId{node}, view);
  if (why && displayed != nullptr) *displayed = why->displayed;
  return why ? static_cast<int>(why->reason) : -1;
}

const char* lod_readout(lod_registry* registry, lod_node node, uint32_t view) {
  return guarded(registry, [&] {
    registry->readout = registry->registry.readout(NodeId{node}, view);
    return registry->readout.c_str();
  });
}

ptrdiff_t lod_pick_level(const double* thresholds, size_t count, double metric, size_t current,
                         double hysteresis) {
  const auto level = pick_level({thresholds, count}, metric, current, hysteresis);
  return level ? static_cast<ptrdiff_t>(*level) : -1;
}
