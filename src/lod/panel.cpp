#include "lod/panel.hpp"

#include <cmath>
#include <numeric>

namespace lodestream::lod {
namespace {

bool is_tree(const Node& node) {
  return node.kind == Kind::tree || node.kind == Kind::slices;
}

/// Calls `visit` for every group and whole tree from `root` down.
void for_each_ladder(const Index& index, NodeIndex root, const auto& visit) {
  const Node& node = index.nodes[root];
  if (node.kind == Kind::group || is_tree(node)) visit(root);
  for (LevelNo level = 0; node.has_subtree && !is_tree(node) && level < node.levels; ++level) {
    for (const NodeIndex child : index.children(node.first_level + level)) {
      for_each_ladder(index, child, visit);
    }
  }
}

std::uint32_t ladder_length(const Index& index, NodeIndex node) {
  return is_tree(index.nodes[node]) ? index.owner(node).tree_levels : index.nodes[node].levels;
}

/// Of a tree: the greatest depth that it displays.
std::uint32_t displayed_level(const Index& index, const Viewpoint& view, NodeIndex node) {
  const Node& own = index.nodes[node];
  const NodeState& state = view.state(node);
  if (!state.open) return own.eager == kNoLevel ? 0 : own.eager;
  if (!is_tree(own)) return state.displayed;
  std::uint32_t deepest = 0;
  for (const NodeIndex child : index.children(own.first_level + state.displayed)) {
    deepest = std::max(deepest, displayed_level(index, view, child));
  }
  return own.kind == Kind::tree ? deepest + state.displayed : deepest;
}

bool has_failed(const Index& index, const Viewpoint& view, NodeIndex node, LevelNo number) {
  const LevelIndex level = index.nodes[node].first_level + number;
  return index.levels[level].failed ||
         std::ranges::any_of(index.children(level), [&](NodeIndex child) {
           const NodeState& state = view.state(child);
           const LevelNo first = std::min(state.fitted, index.nodes[child].eager);
           return state.wanted && has_failed(index, view, child, first);
         });
}

Reason reason_of(const Index& index, const Moment& moment, const Viewpoint& view, NodeIndex node) {
  const NodeState& state = view.state(node);
  const Node& group = index.nodes[node];
  const bool culled = state.open && state.zone < Zone::margin && !group.hidden &&
                      view.wants(group.parent, group.parent_level);
  if (culled) return Reason::off_screen;
  if (!state.wanted && !state.drawn) return state.counted ? Reason::budget : Reason::hidden;
  if (!view.on_screen(node)) return Reason::off_screen;
  if (has_failed(index, view, node, state.desired)) return Reason::failed;
  if (state.lit && state.displayed != state.aspiration && view.fresh(node, state.aspiration)) {
    return Reason::held;
  }
  if (state.lit && state.hold_end != kInfinity) return Reason::held;
  const LevelRecord& desired = index.levels[group.first_level + state.desired];
  if (state.unsettled || (desired.leaf && !moment.finished(desired))) return Reason::loading;
  if (state.fitted < state.pick) return Reason::budget;
  return group.locked() ? Reason::locked : Reason::picked;
}

}  // namespace

Explanation explanation_of(const Index& index, const Moment& moment, const Viewpoint& view,
                           NodeIndex node) {
  const NodeState& state = view.state(node);
  const Node& group = index.nodes[node];
  if (!state.open) {
    const std::uint32_t eager = group.eager == kNoLevel ? 0 : group.eager;
    return {Reason::hidden, kNaN, eager, eager, eager, eager, std::nullopt};
  }
  const double unit = group.selector == Selector::footprint ? moment.settings.tolerance_px : 1;
  return {.reason = reason_of(index, moment, view, node),
          .metric = view.metric(node) * unit,
          .pick = state.pick,
          .desired = state.desired,
          .aspiration = state.aspiration,
          .displayed = state.displayed,
          .held = state.held == kNoLevel ? std::nullopt : std::optional<std::uint32_t>(state.held)};
}

std::uint32_t longest_ladder(const Index& index, NodeIndex node) {
  if (index.nodes[node].kind == Kind::group) return index.nodes[node].levels;
  std::uint32_t longest = 0;
  for_each_ladder(index, node, [&](NodeIndex ladder) {
    longest = std::max(longest, ladder_length(index, ladder));
  });
  return longest;
}

std::string readout_of(const Index& index, const Viewpoint& view, NodeIndex node) {
  const Node& own = index.nodes[node];
  const std::string of_all = "/" + std::to_string(longest_ladder(index, node));
  std::string text = "L";
  if (own.kind == Kind::group || is_tree(own)) {
    const NodeState& state = view.state(node);
    text += std::to_string(displayed_level(index, view, node) + 1) + of_all;
    if (!state.open) return text;
    if (const auto quality = view.summarise(node, state.displayed).quality) {
      text += " · ~" + std::to_string(std::lround(100 * *quality)) + "%";
    }
    return view.on_screen(node) ? text : text + " (off-screen)";
  }
  std::uint32_t groups = 0;
  std::uint32_t lowest = kNone;
  std::uint32_t highest = 0;
  for_each_ladder(index, node, [&](NodeIndex ladder) {
    const std::uint32_t level = displayed_level(index, view, ladder) + 1;
    ++groups;
    lowest = std::min(lowest, level);
    highest = std::max(highest, level);
  });
  if (groups == 0) return {};
  text += std::to_string(lowest);
  if (highest != lowest) text += "–" + std::to_string(highest);
  return text + of_all + " · " + std::to_string(groups) + (groups == 1 ? " group" : " groups");
}

Bytes coarsest_bytes(const Index& index, NodeIndex node, std::size_t views) {
  const Node& group = index.nodes[node];
  const auto bytes_of = [&](LevelNo number) {
    const LevelIndex level = group.first_level + number;
    if (index.levels[level].leaf) return charge_of(index.levels[level]);
    Bytes bytes = 0;
    for (const NodeIndex child : index.children(level)) {
      if (!index.nodes[child].hidden) bytes += coarsest_bytes(index, child, views);
    }
    return bytes;
  };
  // Each view may add a pick below the eager level, or a slice of its own.
  std::vector<Bytes> below(std::min(group.eager, group.levels));
  for (std::size_t level = 0; level < below.size(); ++level) {
    below[level] = bytes_of(static_cast<LevelNo>(level));
  }
  std::ranges::sort(below, std::greater());
  below.resize(std::min(below.size(), views));
  return std::accumulate(below.begin(), below.end(),
                         group.eager == kNoLevel ? Bytes{0} : bytes_of(group.eager));
}

}  // namespace lodestream::lod
