#include "engine/scene.hpp"

#include "base/fail.hpp"
#include "base/staging.hpp"
#include "engine/build.hpp"
#include "engine/cache.hpp"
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
  for (const fs::path& source : sources) {  // a mistyped name should not wait for a long build
    if (!is_meant_as_store(source)) std::ignore = formats::list_inputs({&source, 1});
  }
  auto data = std::make_shared<Data>();
  for (const fs::path& source : sources) {
    if (is_meant_as_store(source)) {
      add_layers(source, *data);
    } else {
      engine::CachedStore cached = engine::cached_store(source, options, monitor);
      add_layers(cached.path, *data);
      data->cache_claims.push_back(std::move(cached.claim));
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
                   .kind = "points",
                   .count = manifest.count,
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
