#pragma once

// The steps behind the public `build` and `Scene::export_to`, for the rest of the engine.

#include <filesystem>
#include <functional>
#include <memory>
#include <span>
#include <string>

#include "lodestream/build.hpp"
#include "scene/record_source.hpp"

namespace lodestream::formats {
struct OpenOptions;
}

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

void build_store(const SourceOpener& open, const std::string& name,
                 const std::filesystem::path& output, const BuildOptions& options,
                 Monitor& monitor);

/// Writes `source` in the format that the extension of `output` names.
void write_file(const RecordSource& source, const std::filesystem::path& output, bool overwrite,
                unsigned threads, Monitor& monitor);

}  // namespace lodestream::engine
