#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/viewing/stage.hpp"
#include "lodestream/view.hpp"

namespace lodestream::engine {

/// All that is one view's own.
struct Outlook {
  int width = 0;
  int height = 0;
  /// Pixels at the left, top, right and bottom that something hides, and that framing avoids.
  std::array<int, 4> covered{};
  /// Absent: it frames the scene.
  std::optional<Pose> pose{};
  /// Those of dimensions that are displayed, or that no visible layer has, count for nothing.
  std::vector<Slice> slices{};
  std::string playing{};
  bool tint = false;

  bool operator==(const Outlook&) const = default;
};

/// Several views of a scene, with one look and under one budget. Used from one thread at a time.
class Studio {
 public:
  using Seat = std::size_t;

  /// `on_load` is as for `Stage`. @throws Error
  Studio(Scene scene, const ViewOptions& options, Monitor& monitor,
         std::function<void()> on_load = {});

  [[nodiscard]] const ViewOptions& options() const { return options_; }
  /// While every layer is hidden, it is the last one that showed any.
  [[nodiscard]] Stage& stage() const { return *stage_; }

  /// A view that shows nothing until it is aimed. @throws Error if there are too many.
  [[nodiscard]] Seat add();
  void remove(Seat seat) { seats_[seat].reset(); }
  /// @throws UsageError for a bad size or pose, and then changes nothing.
  void aim(Seat seat, const Outlook& outlook);
  /// Authored stores are resident in one slice at a time: from now on, in this seat's.
  void favour(Seat seat) { favoured_ = seat; }
  [[nodiscard]] const Outlook& outlook(Seat seat) const { return seats_[seat]->outlook; }
  /// The slices of its outlook that count.
  [[nodiscard]] const std::vector<Slice>& slices(Seat seat) const { return seats_[seat]->slices; }
  /// Why a slice of its outlook was left at its start; empty if none was.
  [[nodiscard]] const std::string& complaint(Seat seat) const { return seats_[seat]->complaint; }
  /// The pose that frames the scene at its size.
  [[nodiscard]] Pose fit(Seat seat) const;

  /// Keeps the budget, and whatever buffers it can. Unless only the numbers of the look differ, it
  /// reads from storage. @throws Error, and then changes nothing.
  void set_options(ViewOptions options, Monitor& monitor);
  /// @throws Error if it is lowered too far, and then changes nothing.
  void set_budget(std::uint64_t bytes);
  /// Forgets all failures.
  void retry();
  /// Frees all geometry until the next `evaluate`, and returns what textures leave of the budget.
  [[nodiscard]] std::uint64_t release();

  /// Takes in loads, starts others, and chooses what each view shows. The calls below are for that
  /// choice, so none of those above may come between. @throws Error if the budget is too small.
  ViewFrame evaluate(double time);
  /// False while the picture before is the better one to show: this one would be empty or very
  /// coarse, or of another view's slice of an authored store.
  [[nodiscard]] bool ready(Seat seat) const;
  /// Whether its picture may differ from the one last drawn.
  [[nodiscard]] bool changed(Seat seat) const { return seats_[seat]->changed; }
  /// While it plays: whether some of the step before may be standing in for its own.
  [[nodiscard]] bool holds(Seat seat) const { return seats_[seat]->holds; }
  [[nodiscard]] std::uint64_t elements(Seat seat) const;
  /// Draws what was chosen for the outlook's size, at another of the same shape. False if the
  /// device has failed: no view is then `ready`, and the next `evaluate` recovers.
  bool draw(Seat seat, int width, int height, std::span<std::uint8_t> pixels);
  /// One for each source.
  [[nodiscard]] std::vector<LayerReadout> readouts(Seat seat) const;
  /// Reads from storage. @throws Error
  [[nodiscard]] std::optional<Picked> pick(Seat seat, double x, double y);

 private:
  struct Sitting {
    Outlook outlook;
    Camera framing;
    Camera camera;
    Position position;
    std::vector<Slice> slices;
    std::optional<std::size_t> playing;
    std::string complaint;

    std::vector<DrawItem> items;
    std::vector<stream::ItemSource> sources;
    bool changed = true;
    bool holds = false;
    bool waits_for_slice = false;
    /// Present until it has been ready on the present stream.
    std::optional<double> held_until = 0;
  };

  [[nodiscard]] std::unique_ptr<Stage> make_stage(const ViewOptions& options,
                                                  Monitor& monitor) const;
  [[nodiscard]] bool lacks_its_slices(const Sitting& sitting) const;
  [[nodiscard]] bool can_adjust(const ViewOptions& options) const;
  void resolve(Sitting& sitting, bool reframe) const;
  void add_upcoming(const Sitting& sitting, std::vector<stream::Shot>& shots) const;
  [[nodiscard]] stream::StreamFrame evaluate_stream(double time);
  [[nodiscard]] stream::StreamFrame evaluate_past_faults(double time);
  void note(const DeviceFault& fault);

  Scene scene_;
  std::function<void()> on_load_;
  ViewOptions options_;
  ViewOptions staged_;  // those of `stage_`
  bool blank_ = false;  // every layer is hidden
  std::unique_ptr<Stage> stage_;
  std::vector<std::unique_ptr<Sitting>> seats_;  // null where free
  Seat favoured_ = 0;
  std::uint64_t resident_bytes_ = 0;     // at the last `evaluate`
  std::optional<DeviceFault> fault_;     // from which the stage has yet to recover
  std::optional<Error> device_failure_;  // from which it could not
  int faults_ = 0;                       // since a picture was last drawn at rest
  bool at_rest_ = false;
};

}  // namespace lodestream::engine
