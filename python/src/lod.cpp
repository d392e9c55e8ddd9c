// The policy core. Its values are the classes of `lod.py`, which are read here by attribute.

#include "lodestream/lod.hpp"

#include <nanobind/stl/array.h>

#include <algorithm>
#include <deque>

#include "bindings.hpp"

namespace lodestream::python {
namespace {

using Handle = nb::handle;
using Id = std::uint64_t;

template <class T>
void take(Handle from, const char* name, T& into) {
  if (nb::try_cast(from.attr(name), into)) return;
  throw nb::type_error((std::string(name) + " has the wrong type or length").c_str());
}

template <class Choice>
Choice choice_from(Handle from, std::initializer_list<std::string_view> names) {
  const auto name = nb::cast<std::string>(nb::str(from));
  const auto* found = std::ranges::find(names, name);
  if (found != names.end()) return static_cast<Choice>(found - names.begin());
  std::string message = "\"" + name + "\" is not one of";
  for (const std::string_view each : names) message.append(" ").append(each);
  throw nb::value_error(message.c_str());
}

lod::Selector selector_from(Handle name) {
  return choice_from<lod::Selector>(name, {"coverage", "screen_area", "footprint"});
}

// From two corners.
template <class Corners>
Corners corners_from(Handle pair) {
  Corners corners;
  if (pair.is_none()) return corners;
  if (nb::len(pair) != 2 || !nb::try_cast(pair[0], corners.min) ||
      !nb::try_cast(pair[1], corners.max))
    throw nb::type_error("a box is two corners: ((x0, y0, z0), (x1, y1, z1))");
  return corners;
}

lod::Camera camera_from(Handle from) {
  lod::Camera camera;
  take(from, "eye", camera.eye);
  take(from, "forward", camera.forward);
  take(from, "up", camera.up);
  take(from, "fov_y", camera.fov_y);
  take(from, "near_plane", camera.near_plane);
  take(from, "far_plane", camera.far_plane);
  take(from, "width", camera.width);
  take(from, "height", camera.height);
  if (!from.attr("half_height").is_none()) {
    camera.projection = lod::Projection::orthographic;
    take(from, "half_height", camera.half_height);
  }
  return camera;
}

lod::Settings settings_from(Handle from) {
  lod::Settings settings;
  take(from, "tolerance_px", settings.tolerance_px);
  take(from, "detail", settings.detail);
  take(from, "finest", settings.finest);
  take(from, "hysteresis", settings.hysteresis);
  take(from, "margin_px", settings.margin_px);
  take(from, "dissolve", settings.dissolve);
  take(from, "headroom", settings.headroom);
  take(from, "max_loads", settings.max_loads);
  return settings;
}

lod::Placement placement_from(Handle from) {
  lod::Placement where;
  Id parent = 0;
  take(from, "parent", parent);
  where.parent = lod::NodeId{parent};
  take(from, "level", where.level);
  take(from, "transform", where.transform);
  take(from, "dataset", where.dataset);
  return where;
}

lod::Leaf leaf_from(Handle from) {
  lod::Leaf leaf;
  take(from, "key", leaf.key);
  take(from, "bytes", leaf.bytes);
  leaf.element =
      choice_from<lod::Element>(from.attr("element"), {"points", "splats", "lines", "mesh"});
  return leaf;
}

lod::Level level_from(Handle from) {
  lod::Level level{.position_bounds = corners_from<lod::Bounds>(from.attr("bounds"))};
  if (!from.attr("leaf").is_none()) level.leaf = leaf_from(from.attr("leaf"));
  take(from, "threshold", level.threshold);
  take(from, "error", level.error);
  return level;
}

std::vector<lod::TreeNode> nodes_from(Handle all) {
  std::vector<lod::TreeNode> nodes;
  for (const Handle from : all) {
    lod::TreeNode& node = nodes.emplace_back();
    take(from, "key", node.key);
    node.box = corners_from<lod::Box>(from.attr("box"));
    take(from, "error", node.error);
    take(from, "bytes", node.bytes);
    take(from, "count", node.count);
    take(from, "has_children", node.has_children);
  }
  return nodes;
}

// A `Frame` of `lod.py`, and the lists that it points to.
struct HeldFrame {
  explicit HeldFrame(Handle from) {
    for (const Handle view : from.attr("views")) add(view, views);
    for (const Handle view : from.attr("upcoming")) add(view, upcoming);
    frame = {.views = views, .upcoming = upcoming};
    take(from, "time", frame.time);
    take(from, "version", frame.version);
    take(from, "playing", frame.playing);
  }

  void add(Handle camera, std::vector<lod::View>& to) {
    std::vector<lod::SliceChoice>& choices = slices.emplace_back();
    for (const Handle item : camera.attr("slices").attr("items")())
      choices.push_back({lod::NodeId{nb::cast<Id>(item[0])}, nb::cast<std::uint32_t>(item[1])});
    to.push_back({camera_from(camera), choices});
  }

  std::deque<std::vector<lod::SliceChoice>> slices;
  std::vector<lod::View> views;
  std::vector<lod::View> upcoming;
  lod::Frame frame;
};

nb::list list_of(std::span<const lod::Expansion> expansions) {
  nb::list list;
  for (const lod::Expansion& each : expansions)
    list.append(nb::make_tuple(Id(each.node), each.key));
  return list;
}

// In the order of the fields of `Plan` in `lod.py`.
nb::tuple tuple_of(const lod::Plan& plan) {
  nb::list views, release, cancel, load, resync, warnings;
  for (const auto& draws : plan.draw) {
    nb::list view;
    for (const lod::Draw& d : draws)
      view.append(nb::make_tuple(d.key, d.start, d.weight, d.brightness, d.on_screen));
    views.append(view);
  }
  for (const lod::Key key : plan.release) release.append(key);
  for (const lod::LoadId id : plan.cancel) cancel.append(Id(id));
  for (const lod::Load& l : plan.load)
    load.append(nb::make_tuple(Id(l.id), l.key, l.bytes, l.version, l.increment, l.prefetch));
  for (const lod::NodeId node : plan.resync) resync.append(Id(node));
  for (const lod::Warning& warning : plan.warnings) warnings.append(to_python(warning.text));
  return nb::make_tuple(views, release, cancel, load, list_of(plan.expand), resync, warnings,
                        static_cast<int>(plan.state),
                        plan.failure ? std::optional(plan.failure->reason) : std::nullopt,
                        plan.wanted_bytes, plan.next_evaluation);
}

struct Policy {
  Policy(lod::Bytes budget, bool capture)
      : pool(budget), registry(pool, capture ? lod::Mode::capture : lod::Mode::viewer) {}

  lod::CountingPool pool;
  lod::Registry registry;
};

void bind_index(nb::class_<Policy>& policy) {
  using lod::NodeId;
  policy
      .def(
          "add_leaf",
          [](Policy& p, Handle leaf, Handle bounds, Handle where) {
            return Id(p.registry.add_leaf(leaf_from(leaf), corners_from<lod::Bounds>(bounds),
                                          placement_from(where)));
          },
          nb::arg(), nb::arg().none(), nb::arg())
      .def("add_group",
           [](Policy& p, Handle levels, Handle selector, std::uint32_t usual, Handle where) {
             lod::Group group{.selector = selector_from(selector), .default_level = usual};
             for (const Handle level : levels) group.levels.push_back(level_from(level));
             return Id(p.registry.add_group(group, placement_from(where)));
           })
      .def(
          "add_partition",
          [](Policy& p, Handle bounds, Handle where) {
            return Id(
                p.registry.add_partition(corners_from<lod::Bounds>(bounds), placement_from(where)));
          },
          nb::arg().none(), nb::arg())
      .def("add_trees",
           [](Policy& p, Handle roots, std::uint32_t levels, bool as_slices, Handle where) {
             const std::vector<lod::TreeNode> nodes = nodes_from(roots);
             return Id(as_slices ? p.registry.add_slices(nodes, levels, placement_from(where))
                                 : p.registry.add_tree(nodes.at(0), levels, placement_from(where)));
           })
      .def("add_children",
           [](Policy& p, Id node, Handle children) {
             nb::list ids;
             for (const NodeId id : p.registry.add_children(NodeId{node}, nodes_from(children)))
               ids.append(Id(id));
             return ids;
           })
      .def("remove", [](Policy& p, Id node) { p.registry.remove(NodeId{node}); })
      .def("move",
           [](Policy& p, Id node, const lod::Transform& to) { p.registry.move(NodeId{node}, to); })
      .def("set_hidden",
           [](Policy& p, Id node, bool hidden) { p.registry.set_hidden(NodeId{node}, hidden); })
      .def(
          "lock",
          [](Policy& p, Id node, std::optional<std::uint32_t> level) {
            p.registry.lock(NodeId{node}, level);
          },
          nb::arg(), nb::arg().none())
      .def("set_displayed_dimensions",
           [](Policy& p, const std::vector<std::uint32_t>& all) {
             p.registry.set_displayed_dimensions(all);
           })
      .def("set_settings",
           [](Policy& p, Handle settings) { p.registry.set_settings(settings_from(settings)); })
      .def("set_budget", [](Policy& p, lod::Bytes budget) { p.pool.set_budget(budget); });
}

void bind_frames(nb::class_<Policy>& policy) {
  using lod::LoadId;
  using lod::NodeId;
  policy.def("restart", [](Policy& p) { p.registry.restart(); })
      .def("evaluate",
           [](Policy& p, Handle frame) {
             return tuple_of(p.registry.evaluate(HeldFrame(frame).frame));
           })
      .def("advance",
           [](Policy& p, Handle frame) {
             return list_of(p.registry.advance(HeldFrame(frame).frame));
           })
      .def("poll", [](Policy& p, double now) { return tuple_of(p.registry.poll(now)); })
      .def(
          "commit",
          [](Policy& p, Id load, std::optional<std::uint64_t> count, bool complete) {
            p.registry.commit(LoadId{load}, {.count = count, .complete = complete});
          },
          nb::arg(), nb::arg().none(), nb::arg())
      .def("fail",
           [](Policy& p, Id load, const std::string& reason, bool archive) {
             p.registry.fail(LoadId{load}, reason,
                             archive ? lod::Fault::archive : lod::Fault::chunk);
           })
      .def("abandon", [](Policy& p, Id load) { p.registry.abandon(LoadId{load}); })
      .def("retry", [](Policy& p, Id node,
                       std::uint32_t level) { return p.registry.retry(NodeId{node}, level); })
      .def("budget", [](Policy& p) { return p.pool.budget(); })
      .def("resident", [](Policy& p) { return p.pool.resident(); })
      .def("least_budget", [](Policy& p) { return p.registry.least_budget(); })
      .def("readout", [](Policy& p, Id node,
                         std::uint32_t view) { return p.registry.readout(NodeId{node}, view); })
      .def("explain", [](Policy& p, Id node, std::uint32_t view) -> nb::object {
        const auto why = p.registry.explain(NodeId{node}, view);
        if (!why) return nb::none();
        return nb::make_tuple(static_cast<int>(why->reason), why->metric, why->pick, why->desired,
                              why->displayed);
      });
}

}  // namespace

void bind_lod(nb::module_& module) {
  module.def("pick_level", [](const std::vector<double>& thresholds, double metric,
                              std::size_t current, double hysteresis) {
    return lod::pick_level(thresholds, metric, current, hysteresis);
  });
  module.def("measure", [](Handle selector, Handle box, Handle camera) {
    return lod::measure(selector_from(selector), corners_from<lod::Box>(box), camera_from(camera));
  });
  nb::class_<Policy> policy(module, "Registry");
  policy.def(nb::init<lod::Bytes, bool>());
  bind_index(policy);
  bind_frames(policy);
}

}  // namespace lodestream::python
