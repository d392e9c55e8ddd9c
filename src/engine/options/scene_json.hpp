#pragma once

// The parts of a scene file, for other JSON that is made of them.

#include "engine/options/json_entry.hpp"
#include "lodestream/scene_file.hpp"

namespace lodestream::engine {

/// Refuses repeated keys, and what would take long. Errors start with `name`.
[[nodiscard]] Json parse_json(const std::string& text, const std::string& name);

/// A scene file without the keys that say where its layers come from.
[[nodiscard]] ViewOptions read_look(const Entry& look);
[[nodiscard]] Json json_of_look(const ViewOptions& view);

[[nodiscard]] std::vector<Slice> read_slices(const Entry& slices);

/// What is to be saved as `file`. Without one its paths are absolute, so that it can go anywhere.
/// @throws Error
[[nodiscard]] std::string text_of_scene(const SceneFile& scene, const std::filesystem::path& file);

}  // namespace lodestream::engine
