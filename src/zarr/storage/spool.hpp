#pragma once

#include <cstddef>
#include <cstdint>

#include "base/file.hpp"

namespace lodestream::zarr {

/// A nameless temporary file, for the copy of a file that cannot be read in parts.
struct Spool {
  /// How many of them a storage keeps open.
  static constexpr std::size_t kMostKept = 256;

  /// In `TMPDIR`, or else in /var/tmp, since /tmp is often memory.
  [[nodiscard]] static Spool create();

  File file;
  /// The most that it may take: half of what is free on its disk.
  std::uint64_t room = 0;
};

}  // namespace lodestream::zarr
