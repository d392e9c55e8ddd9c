#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "lodestream/scene.hpp"
#include "lodestream/view_options.hpp"

namespace lodestream {

enum class ViewState : std::uint8_t {
  loading,         ///< Waiting will improve the picture.
  settled,         ///< The picture is the one asked for.
  budget_limited,  ///< Waiting will not improve it, but a larger budget would.
  failed,          ///< See `ViewFrame::failure`. Loads are tried again by themselves.
};

struct ViewFrame {
  ViewState state = ViewState::loading;
  std::string failure;
  std::uint64_t resident_bytes = 0;
  std::uint64_t wanted_bytes = 0;  ///< the least budget at which it would not be limited
  std::uint64_t drawn = 0;         ///< elements
  std::uint64_t loads = 0;         ///< started by this frame
  /// The time at which to draw again if nothing else happens; infinite at rest.
  double next_draw = 0;
};

/// An interactive picture of a scene, which shows the best that has arrived and never waits:
///
///     for (;;) {
///       const ViewFrame frame = view.draw(now(), pixels);
///       show(pixels);
///       view.wait(std::min(frame.next_draw - now(), time_to_next_input));
///     }
///
/// After a step to another slice, the last picture stays for up to 250 ms rather than flash coarse.
/// A longer drag shows each slice coarse as it arrives, and a pause refines it. Slices that have
/// been seen stay cached while the budget has room. Use a view from one thread at a time.
class View {
 public:
  /// Starts with the camera that frames the scene. This, unlike the rest, reads from storage.
  /// @throws Error
  View(const Scene& scene, const ViewOptions& options, Monitor& monitor);
  ~View();
  View(const View&) = delete;
  View& operator=(const View&) = delete;

  /// These throw `Error` for a bad value, and then change nothing.
  void set_camera(const Pose& pose);
  /// A range wider than any before empties the cache, as does the first cut through a continuum.
  /// If the budget is too small for the range, `draw` throws until it is narrowed.
  void set_slice(const Slice& slice);
  /// Has the steps after the present one loaded ahead; an empty name stops that. The host does the
  /// stepping.
  void set_playing(const std::string& dimension);
  void set_budget(std::uint64_t bytes);

  /// Fills `pixels` with rows from the top, of RGB, or RGBA if the background is transparent.
  /// `time` is in seconds on any steady clock.
  ViewFrame draw(double time, std::span<std::uint8_t> pixels);

  /// Sleeps until a load ends, and for `seconds` at most. True if one has ended.
  bool wait(double seconds);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace lodestream
