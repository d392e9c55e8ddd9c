#pragma once

#include "formats/formats.hpp"
#include "formats/input.hpp"
#include "formats/table/context.hpp"
#include "formats/table/table.hpp"

namespace lodestream::formats::mesh {

/// A mesh if an OBJ file has a face, or else lines, or else points, or nothing.
[[nodiscard]] std::optional<ElementKind> kind_of_obj(const std::filesystem::path& file);

/// The vertices of an OBJ file.
[[nodiscard]] std::unique_ptr<Table> open_obj_points(const std::filesystem::path& path,
                                                     Context& context);

/// The other files that reading `file` may read: buffers, materials and textures. Some may be
/// missing. None for a file that is no model.
[[nodiscard]] std::vector<std::filesystem::path> companions(const std::filesystem::path& file);

/// As `formats::open`, with `files` in the order of any sequence. Each is read whole in its turn,
/// and its triangles wait in a temporary file.
[[nodiscard]] std::unique_ptr<Input> open(std::span<const std::filesystem::path> files,
                                          const OpenOptions& options, Monitor& monitor);

void write_ply(const RecordSource& source, const File& output, Workers& workers, Monitor& monitor);

}  // namespace lodestream::formats::mesh
