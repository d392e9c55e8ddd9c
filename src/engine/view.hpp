#pragma once

#include <memory>

#include "engine/styling.hpp"
#include "render/renderer.hpp"
#include "stream/stream.hpp"

namespace lodestream::engine {

/// Throws `UsageError` for options that are wrong whatever the scene, and `Error` for a device that
/// is not there.
void check(const ViewOptions& options);

/// A scene, styled by some options, with a stream and a renderer to match.
struct View {
  /// @pre `options` have passed `check`.
  View(const Scene& scene, const ViewOptions& options, Monitor& monitor);

  Styling styling;
  render::Look look;
  std::uint64_t budget;
  stream::Stream stream;
  std::unique_ptr<render::Renderer> renderer;
};

}  // namespace lodestream::engine
