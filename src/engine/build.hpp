#pragma once

// The steps behind the public `build` and `Scene::export_to`, for the rest of the engine.

#include <filesystem>
#include <string>

#include "lodestream/build.hpp"
#include "scene/record_source.hpp"

namespace lodestream::engine {

/// What a layer is called after the file or folder that it came from.
[[nodiscard]] std::string layer_name(const std::filesystem::path& path);

void build_store(const RecordSource& source, const std::string& name,
                 const std::filesystem::path& output, const BuildOptions& options,
                 Monitor& monitor);

/// Writes `source` in the format that the extension of `output` names.
void write_file(const RecordSource& source, const std::filesystem::path& output, bool overwrite,
                unsigned threads, Monitor& monitor);

}  // namespace lodestream::engine
