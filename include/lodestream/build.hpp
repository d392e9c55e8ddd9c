#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "lodestream/monitor.hpp"
#include "lodestream/types.hpp"

namespace lodestream {

struct BuildOptions {
  /// Bytes to work in, 16 MiB at least. The process stays under this plus 100 MiB; what does not
  /// fit goes through temporary files beside the store. The trees are the same for any value.
  std::uint64_t memory = std::uint64_t{1} << 30;
  /// 0 for one a core. Fewer are used if `memory` does not give each about 60 MiB.
  unsigned threads = 0;
  /// The two or three columns of a table that are the position, where their names do not say. A
  /// column is given by its name, or by its number from 1.
  std::vector<std::string> columns{};
  /// Columns that are further dimensions, beside one named t, time or frame. One that ends in
  /// `:discrete` or `:continuous` is of that kind, whatever its values suggest.
  std::vector<std::string> dimensions{};
  /// Unless empty, each file is one step, from 0, of a dimension of this name.
  std::string sequence{};
  /// The size of one unit on each axis, such as a voxel's. Coordinates stay as they are.
  Vector scale{1, 1, 1};
  /// Unless empty, the column of a table by which its rows are joined into lines, in time order.
  std::string tracks{};
  /// What to read of a file that could be several things, such as the vertices of a mesh as points.
  std::optional<ElementKind> kind{};
  /// The direction that is up in pictures. Absent: the format's convention.
  std::optional<Axis> up{};
  /// Replace an existing store. Anything that is not a store is never replaced.
  bool overwrite = false;
};

/// Builds `inputs`, files or folders of files, into one layer of a new store at `output`, which
/// appears whole or not at all.
/// @throws Error
void build(std::span<const std::filesystem::path> inputs, const std::filesystem::path& output,
           const BuildOptions& options, Monitor& monitor);

}  // namespace lodestream
