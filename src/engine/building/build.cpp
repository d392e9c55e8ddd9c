#include "engine/building/build.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "base/staging.hpp"
#include "engine/options/values.hpp"
#include "formats/formats.hpp"
#include "lodestream/scene_file.hpp"
#include "scene/camera.hpp"
#include "tiler/tiler.hpp"

namespace lodestream {
namespace {

namespace fs = std::filesystem;

constexpr std::uint64_t kLeastMemory = 16 << 20;

fs::path without_last_slash(const fs::path& path) {
  return path.has_filename() ? path : path.parent_path();
}

// Where a store named `output` goes: a link to one is followed, so that it stays a link.
fs::path place_of(const fs::path& output) {
  const fs::path place = without_last_slash(output);
  return fs::is_symlink(place) && store::is_store(place) ? fs::canonical(place) : place;
}

// A column's name, and the kind that may follow it.
std::pair<std::string, std::optional<DimensionKind>> split_kind(const std::string& text) {
  for (const DimensionKind kind : {DimensionKind::discrete, DimensionKind::continuous}) {
    const std::string suffix = fmt::format(":{}", kDimensionKindNames[static_cast<int>(kind)]);
    if (text.ends_with(suffix)) return {text.substr(0, text.size() - suffix.size()), kind};
  }
  return {text, std::nullopt};
}

std::map<std::string, DimensionKind> stated_kinds(const Schema& schema,
                                                  const BuildOptions& options) {
  std::map<std::string, DimensionKind> kinds;
  for (const std::string& text : options.dimensions) {
    const auto [column, kind] = split_kind(text);
    if (!kind) continue;
    const auto found = std::ranges::find_if(
        schema.dimensions, [&](const auto& name) { return engine::same_name(name, column); });
    if (found == schema.dimensions.end())
      fail<UsageError>("--dim {}: with a kind, give the column's name as `info` shows it", text);
    kinds[*found] = *kind;
  }
  return kinds;
}

// Readers of tables keep to an eighth of the memory, and load libraries besides.
std::uint64_t memory_of_reader(const RecordSource& source, const BuildOptions& options) {
  constexpr std::uint64_t kLibraries = 32 << 20;
  const bool is_table = source.header().format != "las";
  return std::min(options.memory, is_table ? options.memory / 8 + kLibraries : options.memory / 32);
}

void require_drawable_size(const store::LayerManifest& layer, const std::string& name) {
  constexpr double kLargest = 1e40;
  constexpr double kSmallest = 1e-25;
  const Box world = layer.bounds.mapped(layer.schema.stretch);
  const Box allowed{glm::dvec3(-kLargest), glm::dvec3(kLargest)};
  if (!allowed.contains(world.min) || !allowed.contains(world.max)) {
    fail("{}: has coordinates beyond {}; if they stand for no data, write nan in their place", name,
         kLargest);
  }
  const double width = world.longest_side();
  if (layer.spacing_unit < kSmallest || (width > 0 && width < kSmallest))
    fail("{}: is less than {} wide; enlarge it with --scale", name, kSmallest);
}

void require_free_for_store(const fs::path& output, bool overwrite) {
  std::error_code ignored;
  if (!fs::exists(fs::symlink_status(output, ignored))) return;
  if (!store::is_store(output)) {
    fail_exists(output, "exists and is not a store, so it is never replaced; choose another name");
  }
  if (!overwrite) fail_exists(output);
  for (const auto& entry : fs::directory_iterator(output)) {
    const std::string name = entry.path().filename();
    const bool is_layer = name.find_first_not_of("0123456789") == std::string::npos;
    const bool is_litter =
        name.starts_with('.') && !entry.is_directory();  // as file managers leave
    if (!is_layer && name != zarr::kMetadataName && !is_litter) {
      fail("{}: is not part of the store and would be lost; move it, or choose another name",
           entry.path().string());
    }
  }
}

}  // namespace

std::string engine::layer_name(const fs::path& path) {
  const fs::path whole = without_last_slash(fs::absolute(path).lexically_normal());
  if (fs::is_directory(whole) && whole.extension() != ".zarr") return whole.filename();
  if (whole.filename() == "meta.json") return whole.parent_path().filename();  // of a SOG scene
  const fs::path stem = whole.stem();
  return stem.extension() == ".copc" ? stem.stem() : stem;
}

formats::OpenOptions engine::open_options(const BuildOptions& options, const fs::path& scratch) {
  formats::OpenOptions opening{.columns = options.columns,
                               .sequence = options.sequence,
                               .tracks = options.tracks,
                               .kind = options.kind,
                               .scratch = scratch,
                               .memory = options.memory,
                               .threads = options.threads};
  for (const std::string& text : options.dimensions)
    opening.dimensions.push_back(split_kind(text).first);
  return opening;
}

engine::SourceOpener engine::file_opener(std::span<const fs::path> files,
                                         const BuildOptions& options, Monitor& monitor) {
  return [files, &options, &monitor](const fs::path& scratch, const auto& use) {
    formats::read_with(files, open_options(options, scratch), monitor, use);
  };
}

fs::path engine::check_build(const fs::path& output, const BuildOptions& options) {
  if (output.empty() || output == "-")
    fail<UsageError>("a store is a folder; name it like scene.zarr");
  if (options.memory < kLeastMemory) fail<UsageError>("--memory must be 16MiB or more");
  if (!std::ranges::all_of(options.scale,
                           [](double size) { return size > 1e-30 && size < 1e30; })) {
    fail<UsageError>("--scale takes three sizes above 0");
  }
  fs::path place = place_of(output);
  require_free_for_store(place, options.overwrite);
  return place;
}

tiler::Settings engine::tiler_settings(const RecordSource& source, const std::string& name,
                                       const BuildOptions& options, const fs::path& scratch) {
  return {.memory = options.memory - memory_of_reader(source, options),
          .threads = options.threads,
          .scratch = scratch,
          .name = name,
          .scale = to_glm(options.scale),
          .kinds = stated_kinds(source.schema(), options)};
}

void engine::write_root(store::LayerManifest layer, const std::string& name,
                        const BuildOptions& options, const zarr::Destination& root) {
  require_drawable_size(layer, name);
  layer.name = name;
  layer.schema.up = options.up.value_or(layer.schema.up);
  root.write_metadata(store::write_manifest({&layer, 1}));
}

void engine::build_store(const SourceOpener& open, const std::string& name, const fs::path& output,
                         const BuildOptions& options, Monitor& monitor, bool may_read_again) {
  const fs::path place = check_build(output, options);
  const Staging staging(place);
  const zarr::Destination root{staging.folder() / "store", place};
  store::LayerManifest layer;
  open(staging.folder(), [&](const RecordSource& source) {
    fs::remove_all(root.folder);
    root.create_folder();
    tiler::Settings settings = tiler_settings(source, name, options, staging.folder());
    settings.may_read_again = may_read_again;
    layer = tiler::build_layer(source, root.child("0"), settings, monitor);
  });
  write_root(std::move(layer), name, options, root);

  monitor.throw_if_cancelled();
  require_free_for_store(place, options.overwrite);
  staging.publish(root.folder, place, options.overwrite);
}

void engine::write_file(const RecordSource& source, const fs::path& output, bool overwrite,
                        unsigned threads, Monitor& monitor) {
  Scene::check_export(output, overwrite);
  const Staging staging(output);
  const fs::path staged = staging.folder() / "export";
  File file = File::create(staged, output);
  constexpr unsigned kMostThreads =
      12;  // each holds a few nodes, and the disk is the limit by then
  Workers workers(std::min(threads != 0 ? threads : available_threads(), kMostThreads));
  formats::write(source, file, workers, monitor);
  file.close();
  staging.publish(staged, output, overwrite);
}

std::vector<fs::path> engine::files_to_build(std::span<const fs::path> inputs,
                                             const fs::path& output, const BuildOptions& options) {
  if (inputs.empty()) fail<UsageError>("there is no input to build");
  if (output.empty() || output == "-")
    fail<UsageError>("a store is a folder; name it like scene.zarr");
  for (const fs::path& input : inputs) {
    if (store::is_store(input)) fail("{}: is a store already; render or export it", input.string());
    if (is_scene_file(input)) {
      fail("{}: is no data; render a scene file as it is, or build its sources", input.string());
    }
  }
  std::vector<fs::path> files = formats::list_inputs(inputs);
  if (output.has_extension() && output.extension() == files.front().extension() &&
      !fs::exists(output)) {
    fail<UsageError>("{}: a store is a folder; name it like scene.zarr, or use `lodestream export`",
                     output.string());
  }
  const std::string inside = fs::weakly_canonical(fs::absolute(place_of(output))).string() + "/";
  for (const fs::path& file : options.overwrite ? files : std::vector<fs::path>()) {
    if (fs::weakly_canonical(fs::absolute(file)).string().starts_with(inside)) {
      fail("{}: lies in the store that would be replaced; move it first", file.string());
    }
  }
  return files;
}

void build(std::span<const fs::path> inputs, const fs::path& output, const BuildOptions& options,
           Monitor& monitor) {
  const std::vector<fs::path> files = engine::files_to_build(inputs, output, options);
  engine::build_store(engine::file_opener(files, options, monitor),
                      engine::layer_name(inputs.size() == 1 ? inputs.front() : output), output,
                      options, monitor);
}

}  // namespace lodestream
