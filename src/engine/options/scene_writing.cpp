// Writes what scene_file.cpp reads.

#include <fmt/ranges.h>

#include <algorithm>

#include "base/staging.hpp"
#include "engine/options/scene_json.hpp"
#include "zarr/storage.hpp"

namespace lodestream {
namespace {

namespace fs = std::filesystem;
using engine::Json;
using engine::Names;

// What equals its default is left out.
template <class T>
void put(Json& json, const char* key, const T& value, const T& usual = {}) {
  if (value != usual) json[key] = value;
}

template <class Choice>
void put_choice(Json& json, const char* key, const std::optional<Choice>& choice, Names names) {
  if (choice) json[key] = names[static_cast<std::size_t>(*choice)];
}

std::string text_of(const Color& color) {
  return fmt::format("#{:02x}", fmt::join(color, ""));
}

double nearest_finite(double value) {
  return std::clamp(value, std::numeric_limits<double>::lowest(),
                    std::numeric_limits<double>::max());
}

Json json_of(const Value& value) {
  return std::visit([](const auto& held) { return Json(held); }, value);
}

// A link keeps its own name, whose ending may be all that tells its format.
std::string path_from(const fs::path& folder, const fs::path& input) {
  if (zarr::is_url(input)) return zarr::shown_name(input);  // scene files get passed around
  const fs::path whole = fs::absolute(input);
  const fs::path real = fs::weakly_canonical(whole.parent_path()) / whole.filename();
  return real.lexically_normal().lexically_proximate(folder).string();
}

Json json_of(const Source& source, const LayerOptions& own, const fs::path& folder) {
  Json json = Json::object();
  for (const fs::path& input : source.inputs) json["source"].push_back(path_from(folder, input));
  if (source.inputs.size() == 1) json["source"] = Json(json["source"][0]);
  put(json, "layer", source.layer);
  put(json, "name", source.name);
  put(json, "columns", source.columns);
  put(json, "dims", source.dimensions);
  put(json, "tracks", source.tracks);
  put_choice(json, "kind", source.kind, kElementKindNames);
  put(json, "scale", source.scale, Source().scale);
  put(json, "sequence", source.sequence);
  put(json, "visible", own.visible, true);
  Json transform;
  put(transform, "scale", own.transform.scale, Transform().scale);
  put(transform, "rotate", own.transform.rotate);
  put(transform, "pivot", own.transform.pivot);
  put(transform, "translate", own.transform.translate);
  put(transform, "matrix", own.transform.matrix);
  put(json, "transform", transform);
  if (own.color) json["color"] = text_of(*own.color);
  put(json, "color_by", own.color_by);
  put(json, "colormap", own.colormap);
  put(json, "color_range", own.color_range);
  put(json, "opacity", own.opacity);
  put_choice(json, "blend", own.blend, kBlendNames);
  put(json, "exposure", own.exposure);
  put(json, "absorption", own.absorption);
  put(json, "point_size", own.point_size);
  put(json, "line_width", own.line_width);
  put_choice(json, "shading", own.lighting, engine::kShadingNames);
  put(json, "level", own.level);
  for (const Where& where : own.where) {
    Json values = Json::array();
    for (const Value& value : where.values) values.push_back(json_of(value));
    json["where"].push_back(Json::object({{where.attribute, values}}));
  }
  return json;
}

Json json_of(const SceneFile& scene, const fs::path& folder) {
  const ViewOptions& view = scene.view;
  Json json;
  if (view.background != Color{})
    json["background"] = view.background ? text_of(*view.background) : "none";
  put_choice(json, "up", view.up, kAxisNames);
  put(json, "axes", view.axes);
  for (const Slice& slice : view.slices) json["slice"][slice.dimension] = json_of(slice.value);
  if (view.clip) {
    for (const Vector& corner : {view.clip->min, view.clip->max}) {
      for (const double x : corner) json["clip"].push_back(nearest_finite(x));
    }
  }
  if (view.trail) json["trail"] = nearest_finite(*view.trail);
  for (std::size_t i = 0; i < scene.sources.size(); ++i) {
    json["layers"].push_back(json_of(
        scene.sources[i], i < view.layers.size() ? view.layers[i] : LayerOptions(), folder));
  }
  return json;
}

}  // namespace

Json engine::json_of_look(const ViewOptions& view) {
  return json_of(SceneFile{std::vector<Source>(view.layers.size()), view}, {});
}

std::string engine::text_of_scene(const SceneFile& scene, const fs::path& file) {
  const fs::path folder = file.empty() ? file : fs::canonical(fs::absolute(file).parent_path());
  try {
    return json_of(scene, folder).dump(2) + "\n";
  } catch (const Json::type_error&) {
    fail("{}a scene file holds only UTF-8, and a name or path is not; rename it",
         file.empty() ? "" : file.string() + ": ");
  }
}

void write_scene_file(const SceneFile& scene, const fs::path& file, bool overwrite) {
  engine::check(scene.view);
  require_free_for_file(file, overwrite);
  const Staging staging(file);
  const std::string text = engine::text_of_scene(scene, file);
  std::ignore = parse_scene_file(text, file);
  const fs::path staged = staging.folder() / "scene";
  File written = File::create(staged, file);
  written.write_text(text);
  written.close();
  staging.publish(staged, file, overwrite);
}

}  // namespace lodestream
