#include "engine/scene.hpp"

#include <algorithm>
#include <map>

#include "base/fail.hpp"
#include "base/staging.hpp"
#include "engine/building/build.hpp"
#include "engine/building/cache.hpp"
#include "engine/luxar/luxar_scene.hpp"
#include "engine/luxar_export/export.hpp"
#include "engine/luxar_export/output.hpp"
#include "engine/options/sources.hpp"
#include "engine/slicing/dimensions.hpp"
#include "engine/styling/authored.hpp"
#include "formats/formats.hpp"
#include "lodestream/scene_file.hpp"
#include "luxar/store.hpp"
#include "scene/camera.hpp"
#include "scene/line_record.hpp"
#include "scene/mesh_record.hpp"
#include "scene/splat_record.hpp"
#include "store/layer_records.hpp"
#include "store/validate.hpp"
#include "zarr/storage/stop_scope.hpp"

namespace lodestream {
namespace {

namespace fs = std::filesystem;

using engine::is_meant_as_store;

using OpenStores = std::map<fs::path, std::shared_ptr<const engine::AuthoredScene>>;

// @pre `taken` has its store.
void choose_layers(const Source& source, Scene::Data::Authored& taken) {
  constexpr std::size_t kMostListed = 20;
  std::vector<LayerInfo>& layers = taken.layers = taken.store->layers();
  if (!source.layer.empty()) {
    const auto found = std::ranges::find(layers, source.layer, &LayerInfo::name);
    if (found == layers.end()) {
      std::string names;
      for (const LayerInfo& layer : std::span(layers).first(std::min(layers.size(), kMostListed)))
        names += fmt::format("{}{:.60?}", names.empty() ? "" : ", ", layer.name);
      fail("{}: has no layer {:.60?}; choose from {}{}", zarr::shown_name(source.inputs.front()),
           source.layer, names, layers.size() > kMostListed ? " and more" : "");
    }
    taken.only = found - layers.begin();
    layers = {*found};
  }
  for (LayerInfo& layer : layers) {
    if (!source.name.empty())
      layer.name = layers.size() == 1 ? source.name : source.name + "/" + layer.name;
  }
}

void add_layers(const fs::path& store, const Source& source, std::size_t index, OpenStores& open,
                Scene::Data& data, Monitor& monitor) {
  auto& authored = open[store];
  if (!authored) authored = engine::open_luxar(store, monitor);
  if (authored) {
    data.authored.push_back({index, authored, {}});
    return choose_layers(source, data.authored.back());
  }
  for (auto& layer : store::open_layers(zarr::open_storage(store))) {
    data.layers.push_back(layer);
    data.origins.push_back({index, source.name.empty() ? layer->manifest().name : source.name});
  }
}

// Without the fields that repeat them for further vertices, or that only the engine uses.
std::vector<std::string> attributes_of(const Schema& schema) {
  std::span<const Field> fields = schema.fields;
  if (schema.kind == ElementKind::mesh)
    fields = fields.first(std::max<std::size_t>(MeshLayout::of_mesh(schema).vertex_fields, 1));
  std::vector<std::string> names;
  for (const Field& field : fields.subspan(1)) {
    if (schema.kind != ElementKind::lines || !field.name.starts_with(field_names::kOfLine)) {
      names.push_back(field.name);
    }
  }
  return names;
}

// A mistyped name should not wait for a long build.
void check(const Source& source) {
  if (source.inputs.empty()) fail<UsageError>("a source needs at least one input");
  const auto store = std::ranges::find_if(source.inputs, is_meant_as_store);
  if (!source.layer.empty() && (store == source.inputs.end() || !luxar::has_luxar_name(*store))) {
    fail("{}: is no Luxar store, so it has no layers to choose from; leave out \"layer\"",
         zarr::shown_name(source.inputs.front()));
  }
  if (store == source.inputs.end()) {
    std::ignore = formats::list_inputs(source.inputs);
  } else if (source.inputs.size() > 1 || engine::reads_otherwise(source)) {
    fail<UsageError>("{}: is built already, so it is a source by itself and is read as it is",
                     zarr::shown_name(*store));
  }
}

void require_native(const Scene::Data& data, const fs::path& output) {
  if (!data.authored.empty()) {
    fail(
        "{}: a Luxar store can be drawn, described and validated, but not exported; export its "
        "input",
        output.string());
  }
}

}  // namespace

Scene Scene::open(std::span<const fs::path> sources, const BuildOptions& options,
                  Monitor& monitor) {
  // Its layers would come without their transforms and looks.
  if (const auto file = std::ranges::find_if(sources, is_scene_file); file != sources.end()) {
    fail(
        "{}: is no data; a scene file can be drawn or described, and exported "
        "only to a .luxar.zarr",
        file->string());
  }
  return open_sources(gather_scene(sources, options).sources, options, monitor);
}

Scene Scene::open_sources(std::span<const Source> sources, const BuildOptions& options,
                          Monitor& monitor) {
  if (sources.empty()) fail<UsageError>("a scene needs at least one source");
  for (const Source& source : sources) check(source);
  const zarr::StopScope scope(monitor);
  auto data = std::make_shared<Data>();
  OpenStores open;
  for (std::size_t index = 0; index < sources.size(); ++index) {
    const Source& source = sources[index];
    fs::path store = source.inputs.front();
    if (!is_meant_as_store(store)) {
      engine::CachedStore cached = engine::cached_store(source.inputs,
                                                        {.memory = options.memory,
                                                         .threads = options.threads,
                                                         .columns = source.columns,
                                                         .dimensions = source.dimensions,
                                                         .sequence = source.sequence,
                                                         .scale = source.scale,
                                                         .tracks = source.tracks,
                                                         .kind = source.kind,
                                                         .up = options.up},
                                                        monitor);
      store = cached.path;
      data->cache_claims.push_back(std::move(cached.claim));
    }
    add_layers(store, source, index, open, *data, monitor);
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
  Monitor unwatched;
  OpenStores open;
  add_layers(store, {}, 0, open, *data, unwatched);
  return Scene(data);
}

std::vector<LayerInfo> Scene::layers() const {
  std::vector<LayerInfo> layers;
  for (const auto& layer : data_->layers) {
    const store::LayerManifest& manifest = layer->manifest();
    const Data::Origin origin = data_->origin(layers.size());
    LayerInfo info{.name = origin.name,
                   .kind = kElementKindNames[static_cast<std::size_t>(manifest.schema.kind)],
                   .count = manifest.count,
                   .dropped = manifest.dropped,
                   .levels = manifest.levels,
                   .bounds = {to_vector(manifest.bounds.min), to_vector(manifest.bounds.max)},
                   .attributes = attributes_of(manifest.schema),
                   .crs = manifest.schema.crs,
                   .source = origin.source,
                   .up = manifest.schema.up};
    if (manifest.schema.kind == ElementKind::splats)
      info.harmonic_degree = splat_degree(manifest.schema);
    layers.push_back(std::move(info));
  }
  for (const Data::Authored& each : data_->authored) {
    for (const LayerInfo& info : each.layers) layers.emplace_back(info).source = each.source;
  }
  std::ranges::stable_sort(layers, {}, &LayerInfo::source);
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
  for (const engine::AuthoredScene* store : engine::stores_of(*data_)) store->validate(monitor);
}

bool Scene::exports_looks(const fs::path& output) {
  return engine::luxar_export::is_wanted(output);
}

void Scene::export_to(const fs::path& output, const ViewOptions& view, bool overwrite,
                      Monitor& monitor) const {
  if (!exports_looks(output))
    fail<UsageError>("{}: keeps no looks; name it like scene.luxar.zarr", output.string());
  require_native(*data_, output);
  const zarr::StopScope scope(monitor);
  engine::luxar_export::write(*this, view, output, overwrite, monitor);
}

void Scene::check_export(const fs::path& output, bool overwrite) {
  if (exports_looks(output)) return engine::luxar_export::require_free(output, overwrite);
  formats::require_writable_format(output);
  require_free_for_file(output, overwrite);
}

void Scene::export_to(const fs::path& output, bool overwrite, unsigned threads,
                      Monitor& monitor) const {
  if (exports_looks(output)) {
    ViewOptions view;
    view.threads = threads;
    return export_to(output, view, overwrite, monitor);
  }
  require_native(*data_, output);
  if (data_->layers.size() != 1) {
    fail("{}: a file holds one layer and this scene has {}; build the inputs into one store first",
         output.string(), data_->layers.size());
  }
  const zarr::StopScope scope(monitor);
  engine::write_file(*store::finest_records(*data_->layers.front()), output, overwrite, threads,
                     monitor);
}

}  // namespace lodestream
