#include "lodestream/scene_file.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "base/fail.hpp"
#include "base/file.hpp"
#include "engine/options/scene_json.hpp"
#include "engine/options/sources.hpp"
#include "formats/text.hpp"
#include "zarr/storage.hpp"

namespace lodestream {
namespace {

namespace fs = std::filesystem;
using engine::Entry;
using engine::Json;
using engine::kMostLayers;

constexpr std::uint64_t kMostBytes = 16 << 20;
constexpr int kMostDepth = 8;
// Beyond these two, the parser's time would grow faster than the text.
constexpr std::size_t kMostObjects = 8192;
constexpr std::size_t kMostKeys = 256;

constexpr std::array kSceneKeys = {"layers", "background", "up", "axes", "slice", "clip", "trail"};
constexpr std::array kLayerKeys = {"source",     "layer",   "name",     "columns",    "dims",
                                   "tracks",     "kind",    "scale",    "sequence",   "visible",
                                   "transform",  "color",   "color_by", "colormap",   "color_range",
                                   "opacity",    "blend",   "exposure", "absorption", "point_size",
                                   "line_width", "shading", "where",    "level"};
// So many of those say where a layer comes from.
constexpr std::size_t kSourceKeys = 9;
constexpr std::array kTransformKeys = {"translate", "rotate", "scale", "pivot", "matrix"};

std::vector<fs::path> read_inputs(const Entry& entry, const fs::path& folder) {
  std::vector<fs::path> inputs;
  for (const Entry& part : entry.parts()) {
    if (!part.json.is_string() || part.text().empty()) entry.refuse("a path, or a list of them");
    if (zarr::is_url(part.text())) {
      inputs.emplace_back(part.text());
      continue;
    }
    const fs::path& input = inputs.emplace_back(folder / part.text());
    if (std::error_code ignored; !fs::exists(input, ignored)) {
      throw FileError(ENOENT,
                      fmt::format("{}: there is no {}; a path starts from the scene file's folder",
                                  entry.place, input.string()));
    }
    if (is_scene_file(input)) {
      fail("{}: {} is no data, and scene files do not nest; name both on the command line",
           entry.place, input.string());
    }
  }
  if (inputs.empty()) entry.refuse("a path, or a list of them");
  return inputs;
}

Source read_source(const Entry& layer, const fs::path& folder) {
  const auto inputs = layer.find("source");
  if (!inputs) fail("{}: it needs a \"source\"", layer.place);
  Source source{.inputs = read_inputs(*inputs, folder)};
  if (const auto e = layer.find("layer")) {
    source.layer = e->text();
    if (source.layer.empty()) e->refuse("the name of a layer of the store");
  }
  if (const auto e = layer.find("name")) source.name = e->text();
  if (const auto e = layer.find("columns")) {
    source.columns = e->columns();
    if (source.columns.size() < 2 || source.columns.size() > 3) e->refuse("a list of two or three");
  }
  if (const auto e = layer.find("dims")) source.dimensions = e->columns();
  if (const auto e = layer.find("tracks"))
    source.tracks = fmt::to_string(fmt::join(e->columns(), ","));
  if (const auto e = layer.find("sequence")) source.sequence = e->text();
  if (const auto e = layer.find("kind")) {
    source.kind = static_cast<ElementKind>(e->choice(kElementKindNames));
  }
  if (const auto e = layer.find("scale")) {
    source.scale = e->factors();
    if (std::ranges::min(source.scale) <= 0) e->refuse("above 0");
  }
  if (std::ranges::any_of(source.inputs, engine::is_meant_as_store) &&
      (source.inputs.size() > 1 || engine::reads_otherwise(source))) {
    fail(
        "{}: a store is built already; it is a source by itself, with no columns, dims, tracks, "
        "kind, scale or sequence",
        layer.place);
  }
  return source;
}

Transform read_transform(const Entry& entry) {
  entry.require_keys(kTransformKeys);
  Transform transform;
  if (const auto e = entry.find("translate")) transform.translate = e->vector();
  if (const auto e = entry.find("rotate")) transform.rotate = e->vector();
  if (const auto e = entry.find("scale")) transform.scale = e->factors();
  if (const auto e = entry.find("pivot")) transform.pivot = e->vector();
  if (const auto e = entry.find("matrix")) {
    constexpr std::string_view kWanted =
        "three rows of four numbers, or four ending in [0, 0, 0, 1]";
    std::vector<std::array<double, 4>> rows;
    for (const Entry& row : e->parts()) rows.push_back(row.numbers<4>(kWanted));
    if (rows.size() == 4 && rows.back() == std::array<double, 4>{0, 0, 0, 1}) rows.pop_back();
    if (rows.size() != 3) e->refuse(kWanted);
    transform.matrix = {rows[0], rows[1], rows[2]};
  }
  return transform;
}

std::vector<Where> read_where(const Entry& entry) {
  std::vector<Where> all;
  for (const Entry& part : entry.parts()) {
    for (const auto& [name, values] : part.named(R"({"class": [2, 6], "z": "0:10"})")) {
      Where& where = all.emplace_back(Where{name, {}});
      for (const Entry& value : values.parts()) where.values.push_back(value.value());
    }
  }
  return all;
}

LayerOptions read_options(const Entry& layer) {
  LayerOptions own;
  if (const auto e = layer.find("visible")) {
    if (!e->json.is_boolean()) e->refuse("true or false");
    own.visible = e->json.get<bool>();
  }
  if (const auto e = layer.find("transform")) own.transform = read_transform(*e);
  if (const auto e = layer.find("color")) own.color = e->color(R"("#rrggbb", "black" or "white")");
  if (const auto e = layer.find("color_by")) own.color_by = e->text();
  if (const auto e = layer.find("colormap")) own.colormap = e->text();
  if (const auto e = layer.find("color_range")) own.color_range = e->numbers<2>("[low, high]");
  if (const auto e = layer.find("opacity")) own.opacity = e->number();
  if (const auto e = layer.find("blend")) own.blend = static_cast<Blend>(e->choice(kBlendNames));
  if (const auto e = layer.find("exposure")) own.exposure = e->number();
  if (const auto e = layer.find("absorption")) own.absorption = e->number();
  if (const auto e = layer.find("point_size")) own.point_size = e->pixels();
  if (const auto e = layer.find("line_width")) own.line_width = e->pixels();
  if (const auto e = layer.find("shading")) {
    own.lighting = engine::kShadings[e->choice(engine::kShadingNames)];
  }
  if (const auto e = layer.find("where")) own.where = read_where(*e);
  if (const auto e = layer.find("level"); e && e->json != "auto") {
    if (!e->json.is_number_unsigned()) e->refuse(R"(a whole number from 1, or "auto")");
    own.level = static_cast<std::uint32_t>(std::min(e->number(), 1e6));
  }
  if (const auto fault = engine::fault_of(own)) {
    fail("{}: \"{}\" {}", layer.place, fault->key, fault->rule);
  }
  return own;
}

ViewOptions read_settings(const Entry& scene) {
  ViewOptions view;
  if (const auto e = scene.find("background")) {
    view.background.reset();
    if (e->json != "none") view.background = e->color(R"("#rrggbb", "black", "white" or "none")");
  }
  if (const auto e = scene.find("up")) view.up = static_cast<Axis>(e->choice(kAxisNames));
  if (const auto e = scene.find("axes")) {
    for (const Entry& part : e->parts()) view.axes.push_back(part.text());
  }
  if (const auto e = scene.find("slice")) view.slices = engine::read_slices(*e);
  if (const auto e = scene.find("clip")) {
    const auto box = e->numbers<6>("six numbers, [x0, y0, z0, x1, y1, z1]");
    view.clip = {{box[0], box[1], box[2]}, {box[3], box[4], box[5]}};
  }
  if (const auto e = scene.find("trail")) view.trail = e->number();
  if (const auto fault = engine::fault_of(view)) {
    fail("{}: \"{}\" {}", scene.place, fault->key, fault->rule);
  }
  return view;
}

}  // namespace

Json engine::parse_json(const std::string& text, const std::string& name) {
  std::vector<std::set<std::string>> keys;  // of each open object
  std::size_t objects = 0;
  const auto watch = [&](int depth, Json::parse_event_t event, const Json& parsed) {
    using Event = Json::parse_event_t;
    if (depth > kMostDepth) fail("{}: is nested more than {} deep", name, kMostDepth);
    if (event == Event::object_start) keys.emplace_back();
    if (event == Event::object_end) keys.pop_back();
    if (event == Event::key && !keys.back().insert(parsed.get<std::string>()).second) {
      fail("{}: has \"{}\" twice in one object; keep one", name,
           formats::excerpt(parsed.get<std::string>()));
    }
    if ((event == Event::object_start && ++objects > kMostObjects) ||
        (event == Event::key && keys.back().size() > kMostKeys)) {
      fail("{}: has more than {} objects, or {} keys in one, and so is no scene file", name,
           kMostObjects, kMostKeys);
    }
    return true;
  };
  try {
    return Json::parse(text, watch);
  } catch (const Json::exception& error) {
    const std::string_view cause = error.what();
    fail("{}: not valid JSON: {}", name, formats::to_utf8(cause.substr(cause.find(' ') + 1, 200)));
  }
}

std::vector<Slice> engine::read_slices(const Entry& slices) {
  std::vector<Slice> read;
  for (const auto& [name, value] : slices.named(R"({"time": 3, "z": [0, 9]})")) {
    read.push_back({name, value.value()});
  }
  return read;
}

ViewOptions engine::read_look(const Entry& look) {
  look.require_keys(kSceneKeys);
  ViewOptions view = read_settings(look);
  const auto layers = look.find("layers");
  for (Entry layer : layers ? layers->parts() : std::vector<Entry>()) {
    layer.place = fmt::format("layer {}", view.layers.size() + 1);
    layer.require_keys(std::span(kLayerKeys).subspan(kSourceKeys));
    view.layers.push_back(read_options(layer));
  }
  return view;
}

SceneFile parse_scene_file(const std::string& text, const fs::path& file) {
  const Json json = engine::parse_json(text, file.string());
  const Entry root{json, file.string()};
  if (json.contains("keyframes")) {
    fail("{0}: is a camera path, not a source; pass it as --path {0}", root.place);
  }
  const auto layers = root.find("layers");
  if (!layers || !layers->json.is_array() || layers->json.empty()) {
    fail(R"({}: a scene file is {{"layers": [{{"source": "FILE"}}, ...]}})", root.place);
  }
  if (layers->json.size() > kMostLayers) {
    fail("{}: has more than {} layers; list the files that look alike as one source", root.place,
         kMostLayers);
  }
  root.require_keys(kSceneKeys);
  SceneFile scene{{}, read_settings(root)};
  for (const Json& each : layers->json) {
    Entry layer{each, fmt::format("{}: layer {}", root.place, scene.sources.size() + 1)};
    if (const auto name = layer.find("name")) {
      layer.place += fmt::format(" ({})", formats::excerpt(name->text()));
    }
    layer.require_keys(kLayerKeys);
    scene.sources.push_back(read_source(layer, file.parent_path()));
    scene.view.layers.push_back(read_options(layer));
  }
  return scene;
}

SceneFile read_scene_file(const fs::path& file) {
  return parse_scene_file(File::open(file).read_text(kMostBytes), file);
}

}  // namespace lodestream
