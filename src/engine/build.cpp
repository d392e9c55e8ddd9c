#include "engine/build.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "base/staging.hpp"
#include "formats/formats.hpp"
#include "lodestream/scene.hpp"
#include "tiler/tiler.hpp"

namespace lodestream {
namespace {

namespace fs = std::filesystem;

constexpr std::uint64_t kLeastMemory = 16 << 20;

fs::path without_last_slash(const fs::path& path) {
  return path.has_filename() ? path : path.parent_path();
}

void require_free_for_store(const fs::path& output, bool overwrite) {
  std::error_code ignored;
  if (!fs::exists(fs::symlink_status(output, ignored))) return;
  if (!store::is_store(output)) {
    fail("{}: exists and is not a store, so it is never replaced; choose another name",
         output.string());
  }
  if (!overwrite)
    fail("{}: already exists; choose another name or pass --overwrite", output.string());
  for (const auto& entry : fs::directory_iterator(output)) {
    const std::string name = entry.path().filename();
    const bool is_layer = name.find_first_not_of("0123456789") == std::string::npos;
    if (!is_layer && name != zarr::kMetadataName && !name.starts_with('.')) {
      fail("{}: is not part of the store and would be lost; move it, or choose another name",
           entry.path().string());
    }
  }
}

}  // namespace

std::string engine::layer_name(const fs::path& path) {
  const fs::path whole = without_last_slash(fs::absolute(path).lexically_normal());
  if (fs::is_directory(whole) && whole.extension() != ".zarr") return whole.filename();
  const fs::path stem = whole.stem();
  return stem.extension() == ".copc" ? stem.stem() : stem;
}

void engine::build_store(const RecordSource& source, const std::string& name,
                         const fs::path& output, const BuildOptions& options, Monitor& monitor) {
  if (options.memory < kLeastMemory) fail<UsageError>("--memory must be 16MiB or more");
  const fs::path place = without_last_slash(output);
  require_free_for_store(place, options.overwrite);

  const Staging staging(place);
  const zarr::Destination root{staging.folder() / "store", place};
  root.create_folder();
  store::LayerManifest layer = tiler::build_layer(
      source, root.child("0"),
      {.memory = options.memory, .threads = options.threads, .scratch = staging.folder()}, monitor);
  layer.name = name;
  layer.up = options.up;
  root.write_metadata(store::write_manifest({&layer, 1}));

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
  Workers workers(threads);
  formats::write(source, file, workers, monitor);
  file.close();
  staging.publish(staged, output, overwrite);
}

void build(std::span<const fs::path> inputs, const fs::path& output, const BuildOptions& options,
           Monitor& monitor) {
  if (inputs.empty()) fail<UsageError>("there is no input to build");
  if (output.empty()) fail<UsageError>("the store needs a name");
  for (const fs::path& input : inputs) {
    if (store::is_store(input)) fail("{}: is a store already; render or export it", input.string());
  }
  const auto source = formats::open(formats::list_inputs(inputs), {}, monitor);
  engine::build_store(*source, engine::layer_name(inputs.size() == 1 ? inputs.front() : output),
                      output, options, monitor);
}

}  // namespace lodestream
