#pragma once

#include <cstddef>
#include <memory>

#include "base/file.hpp"
#include "formats/formats.hpp"

namespace lodestream::formats {

/// What the files of one layer share while they are opened.
struct Context {
  const OpenOptions& options;
  Monitor& monitor;
  std::size_t file_count;
  /// A nameless file, once a format has needed one. Each user appends to it.
  std::shared_ptr<File> scratch{};
};

}  // namespace lodestream::formats
