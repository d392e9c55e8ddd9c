#pragma once

#include <filesystem>
#include <span>
#include <vector>

#include "lodestream/scene.hpp"
#include "lodestream/view_options.hpp"

namespace lodestream {

/// Where layers come from and how they look. docs/scenes.md describes its JSON.
///
///     const SceneFile file = read_scene_file("neuron.json");
///     View view(Scene::open_sources(file.sources, {}, monitor), file.view, monitor);
struct SceneFile {
  std::vector<Source> sources;
  /// A file holds `layers`, `background`, `up`, `axes`, `slices`, `clip` and `trail`.
  ViewOptions view;
};

/// Whether `path` is meant as one: it ends in .json, and is not the index of a SOG scene.
[[nodiscard]] bool is_scene_file(const std::filesystem::path& path);

/// The result has options for every source, and its inputs exist. @throws Error
[[nodiscard]] SceneFile read_scene_file(const std::filesystem::path& file);
/// The same for `text`, as if `file` held it.
[[nodiscard]] SceneFile parse_scene_file(const std::string& text,
                                         const std::filesystem::path& file);

/// Inputs are written relative to `file`, which appears whole or not at all.
/// @throws Error for whatever `read_scene_file` would refuse.
void write_scene_file(const SceneFile& scene, const std::filesystem::path& file, bool overwrite);

/// The scene that a command line means by `paths`: stores, inputs and scene files, in order.
/// What `reading` says of columns, dimensions, tracks, kind, scale and sequence goes to those
/// inputs that it can apply to, and never into a scene file. The first scene file gives the
/// settings of the whole. @throws UsageError if an option applies to nothing.
[[nodiscard]] SceneFile gather_scene(std::span<const std::filesystem::path> paths,
                                     const BuildOptions& reading);

}  // namespace lodestream
