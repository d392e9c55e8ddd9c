#pragma once

#include <cstdint>
#include <filesystem>
#include <span>

#include "lodestream/monitor.hpp"
#include "lodestream/types.hpp"

namespace lodestream {

struct BuildOptions {
  /// Bytes to work in, 16 MiB at least. The process stays under this plus 100 MiB; what does not
  /// fit goes through temporary files beside the store. The store is the same for any value.
  std::uint64_t memory = std::uint64_t{1} << 30;
  /// 0 for one a core. Fewer are used if `memory` does not give each about 60 MiB.
  unsigned threads = 0;
  /// The direction that is up in pictures.
  Axis up = Axis::z;
  /// Replace an existing store. Anything that is not a store is never replaced.
  bool overwrite = false;
};

/// Builds `inputs`, files or folders of files, into one layer of a new store at `output`, which
/// appears whole or not at all.
/// @throws Error
void build(std::span<const std::filesystem::path> inputs, const std::filesystem::path& output,
           const BuildOptions& options, Monitor& monitor);

}  // namespace lodestream
