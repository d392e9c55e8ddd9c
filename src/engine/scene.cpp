#include "engine/scene.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "base/staging.hpp"
#include "engine/build.hpp"
#include "engine/cache.hpp"
#include "engine/dimensions.hpp"
#include "formats/formats.hpp"
#include "scene/camera.hpp"
#include "store/layer_records.hpp"
#include "store/validate.hpp"

namespace lodestream {
namespace {

namespace fs = std::filesystem;

bool is_meant_as_store(const fs::path& source) {
  std::error_code ignored;
  return fs::exists(source / zarr::kMetadataName, ignored);
}

void add_layers(const fs::path& store, Scene::Data& data) {
  for (auto& layer : store::open_layers(zarr::open_folder(store))) data.layers.push_back(layer);
}

}  // namespace

Scene Scene::open(std::span<const fs::path> sources, const BuildOptions& options,
                  Monitor& monitor) {
  if (sources.empty()) fail<UsageError>("a scene needs at least one source");
  std::vector<fs::path> inputs;
  std::ranges::remove_copy_if(sources, std::back_inserter(inputs), is_meant_as_store);
  if (!inputs.empty())
    std::ignore = formats::list_inputs(inputs);  // a mistyped name should not wait for a long build
  const bool reads_otherwise = !options.columns.empty() || !options.dimensions.empty() ||
                               !options.sequence.empty() || !options.tracks.empty() ||
                               options.kind || options.scale != BuildOptions().scale;
  if (inputs.empty() && reads_otherwise) {
    fail<UsageError>(
        "{}: is built already; --columns, --dim, --kind, --scale, --sequence and --tracks go with "
        "its input",
        sources.front().string());
  }

  auto data = std::make_shared<Data>();
  const auto add_input = [&](std::span<const fs::path> paths) {
    engine::CachedStore cached = engine::cached_store(paths, options, monitor);
    add_layers(cached.path, *data);
    data->cache_claims.push_back(std::move(cached.claim));
  };
  if (!options.sequence.empty()) add_input(inputs);
  for (const fs::path& source : sources) {
    if (is_meant_as_store(source)) {
      add_layers(source, *data);
    } else if (options.sequence.empty()) {
      add_input({&source, 1});
    }
  }
  return Scene(data);
}

Scene Scene::open_store(const fs::path& store) {
  if (!is_meant_as_store(store)) {
    std::error_code ignored;
    fail("{}: {}; make one with `lodestream build`", store.string(),
         fs::exists(store, ignored) ? "not a store" : "no such store");
  }
  auto data = std::make_shared<Data>();
  add_layers(store, *data);
  return Scene(data);
}

std::vector<LayerInfo> Scene::layers() const {
  std::vector<LayerInfo> layers;
  for (const auto& layer : data_->layers) {
    const store::LayerManifest& manifest = layer->manifest();
    LayerInfo info{.name = manifest.name,
                   .kind = kElementKindNames[static_cast<std::size_t>(manifest.schema.kind)],
                   .count = manifest.count,
                   .dropped = manifest.dropped,
                   .levels = manifest.levels,
                   .bounds = {to_vector(manifest.bounds.min), to_vector(manifest.bounds.max)},
                   .attributes = {},
                   .crs = manifest.schema.crs};
    for (const Field& field : std::span(manifest.schema.fields).subspan(1)) {
      info.attributes.push_back(field.name);
    }
    layers.push_back(std::move(info));
  }
  return layers;
}

std::vector<DimensionInfo> Scene::dimensions() const {
  const engine::Dimensions dimensions(*data_);
  std::vector<DimensionInfo> infos;
  for (const engine::Dimension& dimension : dimensions.all()) {
    infos.push_back({.name = dimension.name,
                     .unit = dimension.unit,
                     .kind = dimension.kind,
                     .displayed = dimension.position_axis.has_value(),
                     .range = {dimension.range.low, dimension.range.high},
                     .steps = dimension.steps,
                     .labels = dimension.labels});
  }
  return infos;
}

void Scene::validate(unsigned threads, Monitor& monitor) const {
  Workers workers(threads);
  for (const auto& layer : data_->layers) store::validate(*layer, workers, monitor);
}

void Scene::check_export(const fs::path& output, bool overwrite) {
  formats::require_writable_format(output);
  require_free_for_file(output, overwrite);
}

void Scene::export_to(const fs::path& output, bool overwrite, unsigned threads,
                      Monitor& monitor) const {
  if (data_->layers.size() != 1) {
    fail("{}: a file holds one layer and this scene has {}; build the inputs into one store first",
         output.string(), data_->layers.size());
  }
  engine::write_file(*store::finest_records(*data_->layers.front()), output, overwrite, threads,
                     monitor);
}

}  // namespace lodestream
