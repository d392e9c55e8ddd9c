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
  std::shared_ptr<File> scratch{};

  /// A nameless file, made when it is first needed. Each user appends to it.
  [[nodiscard]] std::shared_ptr<File> scratch_file() {
    if (!scratch) scratch = std::make_shared<File>(File::create_nameless(options.scratch));
    return scratch;
  }
};

}  // namespace lodestream::formats
