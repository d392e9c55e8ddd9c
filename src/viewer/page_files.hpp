#pragma once

#include "base/embedded.hpp"

namespace lodestream::viewer {

/// The files of web/. The build writes its definition.
[[nodiscard]] std::span<const EmbeddedFile> page_files();

}  // namespace lodestream::viewer
