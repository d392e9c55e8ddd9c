// The public calls: each checks its input, changes the index and tells the views.

#include <cmath>

#include "lod/core.hpp"
#include "lod/panel.hpp"

namespace lodestream::lod {
namespace {

using Outcome = Loads::Report::Outcome;

Settings checked(const Settings& settings) {
  const auto within = [](double value, double low, double high) {
    return value >= low && value <= high;
  };
  require(within(settings.tolerance_px, 1e-9, 1e9), "the tolerance must be positive and finite");
  require(within(settings.detail, 1e-9, 1e9), "the detail must be positive and finite");
  require(within(settings.hysteresis, 0, 1), "the hysteresis must be from 0 to 1");
  require(within(settings.margin_px, 0, 1e9), "the margin must be finite and not negative");
  require(within(settings.dissolve, 0, 1e9), "a dissolve must be finite and not negative");
  require(within(settings.headroom, 0, 0.9), "the headroom must be from 0 to 0.9");
  require(settings.max_loads > 0, "at least one load must be allowed");
  return settings;
}

/// The node, if the host placed it itself. One inside a tree counts as unknown.
NodeIndex find_placed(const Index& index, NodeId id) {
  const NodeIndex node = index.find(id);
  return node != kNone && index.details[node].placed ? node : kNone;
}

}  // namespace

NodeId Registry::Core::place(NodeIndex node) {
  // The first node of a new scene starts the settle clock afresh.
  if (index.nodes[node].parent == kTop && index.children(0).size() == 1) moment.version.reset();
  introduce({&node, 1});
  reshape(index.nodes[node].parent);
  needs_reselect = true;
  return index.id_of(node);
}

void Registry::Core::repick(NodeIndex root) {
  selections.for_each_view([&](Viewpoint& view) { view.repick_below(root); });
  changed = needs_reselect = true;
}

void Registry::Core::moved(NodeIndex root) {
  selections.for_each_view([&](Viewpoint& view) {
    view.for_each_open(root, [&](NodeIndex node) { reshaped_.push_back(node); });
  });
  reshape(root);
  changed = needs_reselect = true;
}

Registry::Registry(Pool& pool, Mode mode, const Settings& settings)
    : core_(std::make_unique<Core>(pool, mode, checked(settings))) {}

Registry::~Registry() = default;

NodeId Registry::add_leaf(const Leaf& leaf, const Bounds& bounds, const Placement& where) {
  return core_->place(core_->index.add_leaf(leaf, bounds, where));
}

NodeId Registry::add_group(const Group& group, const Placement& where) {
  return core_->place(core_->index.add_group(group, where, core_->warnings));
}

NodeId Registry::add_partition(const Bounds& bounds, const Placement& where) {
  return core_->place(core_->index.add_partition(bounds, where));
}

NodeId Registry::add_tree(const TreeNode& root, std::uint32_t levels, const Placement& where) {
  return core_->place(core_->index.add_tree(root, levels, where));
}

NodeId Registry::add_slices(std::span<const TreeNode> roots, std::uint32_t levels,
                            const Placement& where) {
  return core_->place(core_->index.add_slices(roots, levels, where));
}

std::vector<NodeId> Registry::add_children(NodeId node, std::span<const TreeNode> children) {
  Index& index = core_->index;
  const NodeIndex parent = index.find(node);
  std::vector<NodeId> ids;
  if (parent == kNone || !index.lacks_children(parent)) return ids;
  index.add_children(parent, children);
  const std::vector<NodeIndex>& added = index.children(index.nodes[parent].first_level + 1);
  core_->introduce(added);
  ids.reserve(added.size());
  for (const NodeIndex child : added) ids.push_back(index.id_of(child));
  return ids;
}

void Registry::remove(NodeId node) {
  Index& index = core_->index;
  const NodeIndex root = find_placed(index, node);
  if (root == kNone) return;
  core_->selections.for_each_view([&](Viewpoint& view) { view.removing(root); });
  index.for_each_below(root, [&](NodeIndex below) {
    const Node& removed = index.nodes[below];
    for (LevelNo level = 0; level < removed.levels; ++level) {
      core_->loads.forget(removed.first_level + level);
    }
  });
  core_->reshape(index.nodes[root].parent);
  index.remove(root);
  core_->changed = core_->needs_reselect = true;
}

void Registry::move(NodeId node, const Transform& transform) {
  const NodeIndex root = find_placed(core_->index, node);
  if (root == kNone) return;
  core_->index.move(root, transform);
  core_->moved(root);
}

void Registry::set_hidden(NodeId node, bool hidden) {
  const NodeIndex root = find_placed(core_->index, node);
  if (root == kNone || core_->index.nodes[root].hidden == hidden) return;
  core_->index.nodes[root].hidden = hidden;
  core_->repick(root);
}

void Registry::lock(NodeId node, std::optional<std::uint32_t> level) {
  const NodeIndex root = find_placed(core_->index, node);
  if (root == kNone) return;
  const std::uint32_t levels = longest_ladder(core_->index, root);
  if (level && levels > 0 && *level >= levels) {
    core_->warnings.push_back(
        {node, "the level to lock is past the finest, which is used instead"});
  }
  core_->index.lock(root, level ? static_cast<LevelNo>(std::min(*level, kMaxLevels)) : kNoLevel);
  core_->repick(root);
}

void Registry::set_displayed_dimensions(std::span<const std::uint32_t> dimensions) {
  core_->index.display(dimensions);
  core_->moved(kTop);
}

void Registry::set_updating(bool updating) {
  core_->changed |= updating != core_->updating;
  core_->updating = updating;
}

void Registry::set_settings(const Settings& settings) {
  core_->moment.settings = checked(settings);
  core_->repick(kTop);
}

void Registry::restart() {
  core_->restart();
  core_->changed = true;
}

const Plan& Registry::evaluate(const Frame& frame) {
  return core_->evaluate(frame);
}

std::span<const Expansion> Registry::advance(const Frame& frame) {
  return core_->advance(frame);
}

const Plan& Registry::poll(Seconds now) {
  return core_->poll(now);
}

void Registry::commit(LoadId load, const Commit& commit) {
  require(!commit.extent || is_valid(*commit.extent), "an extent must be finite, with min <= max");
  require(!commit.energy || std::isfinite(*commit.energy), "an energy must be finite");
  core_->report(load, {.outcome = Outcome::committed, .commit = commit});
}

void Registry::fail(LoadId load, std::string reason, Fault fault) {
  core_->report(load, {.outcome = Outcome::failed, .fault = fault, .reason = std::move(reason)});
}

void Registry::abandon(LoadId load) {
  core_->report(load, {.outcome = Outcome::abandoned});
}

bool Registry::retry(NodeId node, std::uint32_t level) {
  const Index& index = core_->index;
  const NodeIndex found = index.find(node);
  if (found == kNone || level >= index.nodes[found].levels) return false;
  const LevelIndex at = index.nodes[found].first_level + level;
  const LevelRecord& leaf = index.levels[at];
  if (!leaf.leaf || (level == index.nodes[found].eager && !leaf.failed)) return false;
  core_->loads.clear_failure(at);
  core_->scheduler.retry(node, static_cast<LevelNo>(level));
  core_->changed = true;
  return true;
}

bool Registry::quiescent() const {
  const State state = core_->plan.state;
  return core_->index.empty() ||
         (!core_->changed && (state == State::settled || state == State::budget_limited));
}

Bytes Registry::least_budget() const {
  return core_->least_budget();
}

std::vector<Failure> Registry::failures() const {
  std::vector<Failure> all;
  for (const auto& [level, setback] : core_->loads.setbacks()) {
    all.push_back(core_->loads.describe(level));
  }
  return all;
}

std::optional<Explanation> Registry::explain(NodeId node, std::uint32_t view) const {
  const NodeIndex found = core_->index.find(node);
  if (found == kNone || core_->view(view) == nullptr) return std::nullopt;
  return explanation_of(core_->index, core_->moment, *core_->view(view), found);
}

std::string Registry::readout(NodeId node, std::uint32_t view) const {
  const NodeIndex found = find_placed(core_->index, node);
  if (found == kNone || core_->view(view) == nullptr) return {};
  return readout_of(core_->index, *core_->view(view), found);
}

std::uint32_t Registry::level_count(NodeId node) const {
  const NodeIndex found = find_placed(core_->index, node);
  return found == kNone ? 0 : longest_ladder(core_->index, found);
}

}  // namespace lodestream::lod
