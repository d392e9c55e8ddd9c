#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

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
  /// The pixels were left alone, since the last picture is still the better one. That happens only
  /// after this view's `set_options` or `retry`, or a fault of the GPU, until it settles or has
  /// something and 250 ms pass.
  bool kept = false;
};

/// The levels that a source is shown at.
struct LayerReadout {
  /// Such as `L3/5`, `L2–4/5 · 12 groups` or `L1/5 (off-screen)`. Empty if it is hidden.
  std::string text;
  /// Of what is drawn, from 1; 0 if nothing is.
  std::uint32_t coarsest = 0;
  std::uint32_t finest = 0;
  bool off_screen = false;
};

/// What is under a pixel.
struct Picked {
  std::size_t source = 0;
  /// As in a `Pose`. On a long segment or a large triangle it is the spot, not the vertex.
  Vector position{};
  /// The coordinates and attributes of the nearest point, splat or vertex of the finest level, by
  /// name and as stored. Empty for a Luxar store.
  std::vector<std::pair<std::string, std::string>> values{};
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
  /// Starts with the camera that frames the scene. This, `set_options` and `pick` read from
  /// storage.
  /// @throws Error
  View(const Scene& scene, const ViewOptions& options, Monitor& monitor);
  ~View();
  View(const View&) = delete;
  View& operator=(const View&) = delete;

  /// A further view, which starts as this one is. Each has its own camera, size, slices and tint,
  /// and so its own detail. They share the options, the budget and what is resident, may end in any
  /// order, and are all used from one thread at a time. Of a Luxar store, only the views that are
  /// sliced like the one last changed show anything.
  [[nodiscard]] std::unique_ptr<View> share() const;

  /// These throw `Error` for a bad value, and then change nothing.
  void set_camera(const Pose& pose);
  /// Supersampling and figures are only for pictures of the size in the options.
  void set_size(int width, int height);
  /// A range wider than any before drops what is not in view from the cache, as does the first cut
  /// through a continuum.
  /// If the budget is too small for the range, `draw` throws until it is narrowed.
  void set_slice(const Slice& slice);
  /// Has the steps after the present one loaded ahead; an empty name stops that. The host does the
  /// stepping.
  void set_playing(const std::string& dimension);
  /// Gives each level a colour of its own.
  void set_tint(bool by_level);
  void set_budget(std::uint64_t bytes);
  /// Changes all but the budget and the size. A layer is loaded again only if its colours, its
  /// elements or their places change, or its blend needs other buffers.
  void set_options(const ViewOptions& options, Monitor& monitor);
  /// Tries failed loads again at once.
  void retry();

  /// The camera that frames the scene.
  [[nodiscard]] Pose fit() const;

  /// Fills `pixels` with rows from the top, of RGB, or RGBA if the background is transparent.
  /// `time` is in seconds on any steady clock.
  ViewFrame draw(double time, std::span<std::uint8_t> pixels);
  /// The same elements, in a smaller picture of the view's shape.
  ViewFrame draw(double time, std::span<std::uint8_t> pixels, int width, int height);

  /// One for each source.
  [[nodiscard]] std::vector<LayerReadout> readouts();
  /// What shows most at a pixel, or else is nearest within 8. The top left one's centre is
  /// (0.5, 0.5). @throws Error
  [[nodiscard]] std::optional<Picked> pick(double x, double y);

  /// Sleeps until a load ends, and for `seconds` at most. True if one has ended.
  bool wait(double seconds);

 private:
  struct State;
  explicit View(std::unique_ptr<State> state);
  std::unique_ptr<State> state_;
};

}  // namespace lodestream
