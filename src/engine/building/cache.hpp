#pragma once

#include <filesystem>

#include "base/file.hpp"
#include "lodestream/build.hpp"

namespace lodestream::engine {

struct CachedStore {
  std::filesystem::path path;
  /// While this is open, no process takes the store out of the cache.
  File claim;
};

/// The store for `inputs`, files or folders, which is built into the user's cache unless it is
/// there whole and they have not changed. Stores of its earlier states then go, and so do those
/// longest unused while the cache is over its limit.
[[nodiscard]] CachedStore cached_store(std::span<const std::filesystem::path> inputs,
                                       const BuildOptions& options, Monitor& monitor);

/// A text that changes with any of `files`, any file that is read with them, or this program.
[[nodiscard]] std::string state_of(std::span<const std::filesystem::path> files);

}  // namespace lodestream::engine
