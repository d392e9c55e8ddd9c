#include "engine/luxar_export/export.hpp"

#include <algorithm>
#include <atomic>
#include <glm/gtc/type_ptr.hpp>

#include "base/fail.hpp"
#include "base/workers.hpp"
#include "engine/luxar_export/elements.hpp"
#include "engine/luxar_export/output.hpp"
#include "engine/styling/placing.hpp"
#include "engine/viewing/stage.hpp"
#include "luxar/names.hpp"
#include "zarr/storage/stop_scope.hpp"

namespace lodestream::engine::luxar_export {
namespace {

Json list_of(const glm::dvec3& vector) {
  return Json::list(to_vector(vector));
}

// The view in which we frame the scene, as a camera that orbits a target.
struct Opening {
  explicit Opening(const Stage& stage) : camera(stage.framing(false).camera(0)) {
    distance = glm::dot(stage.outline_box().centre() - camera.eye, camera.forward);
    target = camera.eye + distance * camera.forward;
    if (camera.orthographic()) distance += camera.half_height / std::tan(camera.fov_y / 2);
  }

  [[nodiscard]] double pixel() const {
    return (camera.orthographic() ? 1 : distance) / camera.focal_length() * camera.height /
           kOpeningRows;
  }

  [[nodiscard]] Json describe(const glm::dvec3& up) const {
    Json json = {{"position", list_of(target - distance * camera.forward)},
                 {"target", list_of(target)},
                 {"up", list_of(up)},
                 {"fov", glm::degrees(camera.fov_y)}};
    if (camera.orthographic())
      json.add({{"zoom", distance * std::tan(camera.fov_y / 2) / camera.half_height}});
    return json;
  }

  Camera camera;
  double distance;
  glm::dvec3 target;
};

// A layer that is far from zero for its size, as on a map, would lose its detail in floats.
glm::dvec3 origin_of(const stream::StyledLayer& style) {
  const Box box = world_box(style, style.axes[2].range);
  const double side = box.longest_side();
  if (glm::length(box.centre()) <= 4 * side) return glm::dvec3(0);
  const double unit = side > 0 ? std::exp2(std::floor(std::log2(side)) - 2) : 1;
  return unit * glm::round(box.centre() / unit);
}

bool all_glow(const render::Look& look) {
  return std::ranges::all_of(look.layers, &LayerLook::glows);
}

Json describe_layer(const LayerExport& layer, const render::Look& scene_look) {
  constexpr double kMostIntensity = 100;
  // Whole tracks are only the background of what moves along them.
  constexpr double kOpacityOfTracks = 0.06;
  const LayerLook& look = layer.style.look;
  double intensity = look.blend == Blend::opaque || look.blend == Blend::normal ? 1 : look.exposure;
  if (look.glows()) intensity *= scene_look.glow_exposure;
  double opacity = look.opacity;
  for (const HiddenColumn& column : layer.hidden) {
    const LayerDimension* own = layer.dimensions.in_layer(layer.index, column.index());
    if (own != nullptr && !own->periods.empty() && !column.dimension().only_of_tracks)
      opacity *= kOpacityOfTracks;
  }
  // The viewer's opaque points hide what is behind their faint rims too, which speckles a surface
  // with black. Only balls are large enough for that not to show.
  const Sizing sizing = layer.style.format.sizing;
  const bool are_specks = layer.style.layer->schema().kind == ElementKind::points &&
                          (sizing == Sizing::spacing || sizing == Sizing::uniform);
  const Blend blend = look.blend == Blend::opaque && are_specks ? Blend::normal : look.blend;
  Json json = {{"layer", true},
               {"blending_mode", kBlendNames[static_cast<std::size_t>(blend)]},
               {"opacity", opacity},
               {"intensity", std::min(intensity, kMostIntensity)},
               {"absorption", look.absorption}};
  if (layer.origin != glm::dvec3(0)) {
    glm::dmat4 shift(1);
    shift[3] = {layer.origin, 1};
    json.add({{"transform", Json::list(std::span(glm::value_ptr(shift), 16))}});
  }
  return json;
}

Json describe_viewer(const Stage& stage, const Opening& opening,
                     std::span<const HiddenColumn> hidden, const std::string& title) {
  const auto [red, green, blue] = stage.look().background;
  Json json = {{"title", title},
               {"camera", opening.describe(stage.layout().up)},
               {"background_color", fmt::format("#{:02x}{:02x}{:02x}", red, green, blue)},
               {"tone_mapping", all_glow(stage.look()) ? "Reinhard" : "None"}};
  if (opening.camera.orthographic()) json.add({{"control_type", "ortho"}});
  if (hidden.empty()) return json;
  std::vector<double> steps = {opening.target.x, opening.target.y, opening.target.z};
  for (const HiddenColumn& column : hidden) {
    const Window& window = stage.start()[column.index()];
    const Dimension& dimension = column.dimension();
    const bool continuous = dimension.steps.empty();
    steps.push_back(column.stored(continuous ? (window.low + window.high) / 2
                                             : dimension.steps[dimension.step_near(window.low)]));
  }
  json.add({{"dimensions", {{"current_step", Json::list(steps)}}}});
  return json;
}

void extend_leaves(Group& group, const Json& names) {
  if (group.kind == Group::Kind::leaf) group.attributes.add({{"extend_to_all", names}});
  for (Group& child : group.children) extend_leaves(child, names);
}

// The leaves of each cut of each plan. The largest cuts go first, so that the threads end together.
std::vector<std::vector<std::vector<Group>>> write_cuts(std::span<const LayerExport> layers,
                                                        std::span<const Plan> plans,
                                                        const zarr::Destination& scratch,
                                                        unsigned threads, Monitor& monitor) {
  struct Task {
    std::size_t layer;
    std::size_t cut;
    std::uint64_t count;
  };
  std::vector<Task> tasks;
  std::vector<std::vector<std::vector<Group>>> leaves;
  std::uint64_t total = 0;
  for (std::size_t layer = 0; layer < plans.size(); ++layer) {
    leaves.emplace_back(plans[layer].cuts.size());
    for (std::size_t cut = 0; cut < plans[layer].cuts.size(); ++cut)
      total += tasks.emplace_back(layer, cut, plans[layer].cuts[cut].count).count;
  }
  std::ranges::sort(tasks, std::greater(), &Task::count);

  std::atomic<std::uint64_t> written = 0;
  const NodeDone done = [&](const store::Node& node) {
    monitor.throw_if_cancelled();
    monitor.progress("exporting", written += node.count, total);
  };
  Workers workers(threads);
  std::vector<Tools> tools(workers.count());
  workers.for_each(tasks.size(), [&](std::size_t index, unsigned worker) {
    const zarr::StopScope scope(monitor);
    const Task& task = tasks[index];
    leaves[task.layer][task.cut] =
        write_elements(layers[task.layer], plans[task.layer].cuts[task.cut],
                       scratch.child(std::to_string(index)), tools[worker], done);
  });
  return leaves;
}

}  // namespace

void write(const Scene& scene, const ViewOptions& options, const std::filesystem::path& output,
           bool overwrite, Monitor& monitor) {
  check(options);
  require_free(output, overwrite);
  ViewOptions undrawn = options;
  undrawn.device = Device::cpu;
  Stage stage(scene, undrawn, lod::Mode::capture, monitor);
  stage.expose(stage.start());
  const Opening opening(stage);
  const std::vector<HiddenColumn> hidden = hidden_columns(stage.dimensions(), stage.layout());
  Images images;
  std::vector<LayerExport> layers;
  std::vector<Plan> plans;
  for (const auto& style : stage.styling().layers) {
    layers.push_back({*style, stage.styling(), stage.dimensions(), layers.size(), hidden,
                      opening.pixel(), origin_of(*style), images});
    plans.push_back(plan_layer(*style));
  }

  const std::filesystem::path place = place_of(output);
  const Staging staging(place);
  const zarr::Destination scratch{staging.folder(), place};
  auto leaves = write_cuts(layers, plans, scratch, options.threads, monitor);
  const zarr::Destination root = scratch.child("store");
  Hierarchy hierarchy(root);
  Extent whole;
  for (const LayerExport& layer : layers) {
    std::optional<Group> group = assemble(plans[layer.index].whole, leaves[layer.index]);
    if (!group) continue;
    Extent placed = group->extent;
    for (int axis = 0; axis < 3; ++axis) {
      placed.min[axis] += layer.origin[axis];
      placed.max[axis] += layer.origin[axis];
    }
    whole.add(placed);
    std::vector<std::string> extended;
    for (const HiddenColumn& column : hidden) {
      if (layer.extends_along(column)) extended.push_back(column.dimension().name);
    }
    if (!extended.empty()) extend_leaves(*group, Json::list(extended));
    group->attributes.add(describe_layer(layer, stage.look()));
    hierarchy.add_layer(
        stage.scene().data().origin(layer.index).name, std::move(*group),
        luxar::kLeafTypes[static_cast<std::size_t>(layer.style.layer->schema().kind)]);
  }
  if (whole.min.empty())
    fail("{}: nothing is left to export; widen --where or --clip", place.string());

  Json attributes = {
      {"type", "scene"},
      {"format_type", "luxar_zarr"},
      {"format_version", "0.2"},
      {"scene_dimensions",
       {{"dimensions", describe_columns(stage.dimensions(), stage.layout(), hidden)}}},
      {"position_bounds", whole.describe()},
      {"viewer_config",
       describe_viewer(stage, opening, hidden, stage.scene().data().origin(0).name)}};
  if (const std::string& crs = layers.front().style.layer->schema().crs; !crs.empty())
    attributes.add({{"source_crs", crs}});
  hierarchy.finish(std::move(attributes));
  publish(staging, root.folder, place, overwrite, monitor);
}

}  // namespace lodestream::engine::luxar_export
