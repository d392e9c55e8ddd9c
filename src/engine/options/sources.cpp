// Which of several sources the options for reading are meant for.

#include "engine/options/sources.hpp"

#include <algorithm>
#include <map>

#include "base/fail.hpp"
#include "formats/formats.hpp"
#include "formats/splats/splats.hpp"
#include "formats/text.hpp"
#include "lodestream/scene_file.hpp"
#include "luxar/store.hpp"
#include "zarr/array_layout.hpp"
#include "zarr/storage.hpp"

namespace lodestream {
namespace {

namespace fs = std::filesystem;

// From the most need of being told what its columns are, to the least.
enum class Form : std::uint8_t { table, cloud, survey, splats, lines, mesh };

struct Input {
  std::size_t source = 0;
  Form form = Form::table;
  std::string extension;
  bool is_folder = false;
  bool is_of_any_kind = false;
};

Form form_of(const fs::path& file, const std::string& extension) {
  const ElementKind kind = formats::kind_of(file, {});
  if (kind == ElementKind::splats) return Form::splats;
  if (kind == ElementKind::mesh || extension == ".obj") return Form::mesh;
  if (kind == ElementKind::lines) return Form::lines;
  if (extension == ".las" || extension == ".laz") return Form::survey;
  return extension == ".pcd" || extension == ".ply" ? Form::cloud : Form::table;
}

Input input_of(const fs::path& path, std::size_t source) {
  const std::vector<fs::path> files = formats::list_inputs({&path, 1});
  const auto telling = std::ranges::find_if_not(files, formats::is_of_any_kind);
  const fs::path& file = telling != files.end() ? *telling : files.front();
  const std::string extension = formats::lower_case(file.extension().string());
  return {source, form_of(file, extension), extension, file != path, telling == files.end()};
}

// An empty step of a sequence belongs with the files that are named like it.
void settle_forms(std::span<Input> inputs) {
  const auto model = std::ranges::find_if(inputs, [](const Input& input) {
    return input.extension == ".ply" && !input.is_of_any_kind;
  });
  for (Input& input : inputs) {
    if (input.is_of_any_kind && model != inputs.end()) input.form = model->form;
  }
}

// Each option goes to the inputs that need it most. With one input, its reader is the judge.
void deal_options(std::span<const Input> inputs, const BuildOptions& reading,
                  std::span<Source> sources) {
  const Form neediest = std::ranges::min(inputs, {}, &Input::form).form;
  const auto is_ambiguous = [](const Input& input) {
    return input.extension == ".ply" || input.extension == ".obj";
  };
  const bool any_is_ambiguous = std::ranges::any_of(inputs, is_ambiguous);
  for (const Input& input : inputs) {
    Source& source = sources[input.source];
    source.scale = reading.scale;
    if (input.form == neediest) {
      source.columns = reading.columns;
      source.tracks = reading.tracks;
    }
    if (input.form == neediest ||
        (input.form <= Form::survey && reading.tracks.empty() && reading.columns.empty())) {
      source.dimensions = reading.dimensions;
    }
    if (is_ambiguous(input) || !any_is_ambiguous) source.kind = reading.kind;
  }
  const bool needs_table = !reading.columns.empty() || !reading.tracks.empty();
  if (inputs.size() > 1 && needs_table && neediest > Form::cloud) {
    fail<UsageError>("{} is for tables, and none of the sources is one",
                     reading.tracks.empty() ? "--columns" : "--tracks");
  }
}

// Files of one kind are the steps of one layer. Beside them, a lone file of another stands still.
void join_sequences(std::span<const Input> inputs, const std::string& dimension, SceneFile& scene) {
  std::map<Form, std::vector<const Input*>> groups;
  for (const Input& input : inputs) {
    const bool as_points =
        scene.sources[input.source].kind == ElementKind::points && input.extension == ".ply";
    groups[as_points || input.form == Form::cloud ? Form::table : input.form].push_back(&input);
  }
  const auto has_steps = [](const auto& entry) {
    return entry.second.size() > 1 || entry.second.front()->is_folder;
  };
  const bool any_has_steps = std::ranges::any_of(groups, has_steps);
  for (const auto& entry : groups) {
    if (any_has_steps && !has_steps(entry)) continue;
    Source& first = scene.sources[entry.second.front()->source];
    first.sequence = dimension;
    for (const Input* later : std::span(entry.second).subspan(1)) {
      first.inputs.push_back(std::exchange(scene.sources[later->source].inputs, {}).front());
    }
  }
  SceneFile joined{{}, scene.view};
  joined.view.layers.clear();
  for (std::size_t i = 0; i < scene.sources.size(); ++i) {
    if (scene.sources[i].inputs.empty()) continue;
    joined.sources.push_back(std::move(scene.sources[i]));
    joined.view.layers.push_back(std::move(scene.view.layers[i]));
  }
  scene = std::move(joined);
}

}  // namespace

bool engine::is_meant_as_store(const fs::path& path) {
  std::error_code ignored;
  return zarr::is_url(path) || (zarr::is_zip(path) && fs::is_regular_file(path, ignored)) ||
         fs::exists(path / zarr::kMetadataName, ignored) ||
         (luxar::has_luxar_name(path) && fs::is_directory(path, ignored));
}

bool engine::reads_otherwise(const Source& source) {
  return source != Source{.inputs = source.inputs, .name = source.name, .layer = source.layer};
}

bool is_scene_file(const fs::path& path) {
  std::error_code ignored;
  return formats::lower_case(path.extension().string()) == ".json" && !zarr::is_url(path) &&
         !fs::is_directory(path, ignored) && !formats::splats::is_sog_index(path);
}

SceneFile gather_scene(std::span<const fs::path> paths, const BuildOptions& reading) {
  if (paths.empty()) fail<UsageError>("a scene needs at least one source");
  const bool has_options = engine::reads_otherwise({.columns = reading.columns,
                                                    .dimensions = reading.dimensions,
                                                    .sequence = reading.sequence,
                                                    .scale = reading.scale,
                                                    .tracks = reading.tracks,
                                                    .kind = reading.kind});
  SceneFile scene;
  std::vector<LayerOptions> layers;
  std::vector<Input> inputs;
  bool has_settings = false;
  for (const fs::path& path : paths) {
    if (is_scene_file(path)) {
      SceneFile file = read_scene_file(path);
      std::ranges::move(file.sources, std::back_inserter(scene.sources));
      std::ranges::move(file.view.layers, std::back_inserter(layers));
      if (!std::exchange(has_settings, true)) scene.view = std::move(file.view);
      continue;
    }
    if (has_options && !engine::is_meant_as_store(path)) {
      inputs.push_back(input_of(path, scene.sources.size()));
    }
    scene.sources.push_back({.inputs = {path}});
    layers.emplace_back();
  }
  scene.view.layers = std::move(layers);
  if (!has_options) return scene;
  if (inputs.empty()) {
    fail<UsageError>(
        "{}: {}; --columns, --dim, --kind, --scale, --sequence and --tracks go with {}",
        zarr::shown_name(paths.front()),
        is_scene_file(paths.front()) ? "says how each layer is read" : "is built already",
        is_scene_file(paths.front()) ? "input files" : "its input");
  }
  settle_forms(inputs);
  deal_options(inputs, reading, scene.sources);
  if (!reading.sequence.empty()) join_sequences(inputs, reading.sequence, scene);
  return scene;
}

}  // namespace lodestream
