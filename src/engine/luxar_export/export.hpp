#pragma once

#include "lodestream/scene.hpp"
#include "lodestream/view_options.hpp"

namespace lodestream::engine::luxar_export {

/// Writes `scene`, as `options` show it, as a Luxar store. docs/luxar-export.md describes it.
void write(const Scene& scene, const ViewOptions& options, const std::filesystem::path& output,
           bool overwrite, Monitor& monitor);

}  // namespace lodestream::engine::luxar_export
