#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "lodestream/capture.hpp"

namespace lodestream {

/// Settled pictures of a scene, one after another. Each is the one that `render_frames` gives, but
/// what has been measured and loaded stays, within the budget, for the next. Use it from one thread
/// at a time.
class Stills {
 public:
  /// `view.slices` are left to each picture. @throws UsageError
  Stills(const Scene& scene, const ViewOptions& view);
  ~Stills();
  Stills(const Stills&) = delete;
  Stills& operator=(const Stills&) = delete;

  /// Fills `pixels` as `render_frames` does. Without a `pose` it frames the scene. @throws Error
  Report draw(const std::optional<Pose>& pose, std::span<const Slice> slices,
              std::span<std::uint8_t> pixels, Monitor& monitor);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace lodestream
