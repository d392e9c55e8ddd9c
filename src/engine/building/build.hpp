#pragma once

// The steps behind the public `build` and `Scene::export_to`, for the rest of the engine.

#include <filesystem>
#include <functional>
#include <memory>
#include <span>
#include <string>

#include "lodestream/build.hpp"
#include "scene/record_source.hpp"

namespace lodestream {
class Cluster;
namespace formats {
struct OpenOptions;
}
namespace store {
struct LayerManifest;
}
namespace tiler {
struct Settings;
}
namespace zarr {
struct Destination;
}
}  // namespace lodestream

namespace lodestream::engine {

/// What a layer is called after the file or folder that it came from.
[[nodiscard]] std::string layer_name(const std::filesystem::path& path);

/// Opens a source, which may put things aside in `scratch`, and has `use` read it. It may do so
/// again, from the start, after `use` has thrown.
using SourceOpener = std::function<void(const std::filesystem::path& scratch,
                                        const std::function<void(const RecordSource&)>& use)>;

[[nodiscard]] formats::OpenOptions open_options(const BuildOptions& options,
                                                const std::filesystem::path& scratch);

/// For `files`, as `options` say. All three must outlive the result.
[[nodiscard]] SourceOpener file_opener(std::span<const std::filesystem::path> files,
                                       const BuildOptions& options, Monitor& monitor);

/// Throws now whatever `build_store` would for these two. Returns where the store will lie.
std::filesystem::path check_build(const std::filesystem::path& output, const BuildOptions& options);

/// `may_read_again` is as in `tiler::Settings`.
void build_store(const SourceOpener& open, const std::string& name,
                 const std::filesystem::path& output, const BuildOptions& options, Monitor& monitor,
                 bool may_read_again = false);

/// The same, where this process reads the source and `cluster` does the rest.
void build_store(const SourceOpener& open, const std::string& name,
                 const std::filesystem::path& output, const BuildOptions& options, Cluster& cluster,
                 Monitor& monitor);

/// The files that `inputs` name. Throws if they cannot be built into `output`.
[[nodiscard]] std::vector<std::filesystem::path> files_to_build(
    std::span<const std::filesystem::path> inputs, const std::filesystem::path& output,
    const BuildOptions& options);

[[nodiscard]] tiler::Settings tiler_settings(const RecordSource& source, const std::string& name,
                                             const BuildOptions& options,
                                             const std::filesystem::path& scratch);

/// Makes a store of `root`, into which the tiler has written `layer`.
void write_root(store::LayerManifest layer, const std::string& name, const BuildOptions& options,
                const zarr::Destination& root);

/// Writes `source` in the format that the extension of `output` names.
void write_file(const RecordSource& source, const std::filesystem::path& output, bool overwrite,
                unsigned threads, Monitor& monitor);

}  // namespace lodestream::engine
