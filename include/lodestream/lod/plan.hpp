// What goes into an evaluation, and what comes out.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "lodestream/lod/camera.hpp"
#include "lodestream/lod/pool.hpp"
#include "lodestream/lod/scene.hpp"

namespace lodestream::lod {

/// A time or a duration, on a clock of the host's.
using Seconds = double;

struct Settings {
  /// The screen error, in pixels, at which `footprint` takes the next level.
  double tolerance_px = 1.5;
  /// 2 asks for levels as if everything were twice as large on screen.
  double detail = 1;
  /// Every automatic group on screen picks its finest level. Locks and the budget outrank it.
  bool finest = false;
  /// How far below its threshold a level is kept, as a share of the gap to the one beneath.
  double hysteresis = 0.1;
  /// A box this close to the viewport is on screen. Set it to the largest radius drawn.
  double margin_px = 0;
  /// The length of a dissolve. 0 swaps levels outright.
  Seconds dissolve = 0.25;
  /// When the picks do not fit, this share of the budget above the coarsest picture is left to
  /// outgoing levels. With less, more dissolves are cut short; with more, the picture is coarser.
  double headroom = 0.2;
  /// The most loads under way for the picture; prefetch only fills what they leave. Requests
  /// beyond it wait, reserve nothing and are ranked afresh in each plan.
  std::uint32_t max_loads = 64;
};

/// Which tree a view shows of a node made by `Registry::add_slices`.
struct SliceChoice {
  NodeId layer{};
  std::uint32_t slice = 0;
};

struct View {
  Camera camera{};
  std::span<const SliceChoice> slices{};  ///< A layer that is not listed shows slice 0.
};

inline constexpr std::uint32_t kMaxViews = 64;

struct Frame {
  /// The wall clock in a viewer, movie time in a capture. A step backwards counts as no step.
  Seconds time = 0;
  /// Each gets its own detail, under the one budget. A view is known by its index.
  std::span<const View> views{};
  /// Views to prefetch for, soonest first. Best kept at steady leads, such as 2 and 8 frames.
  /// Prefetch takes only room that nothing wanted needs, and never changes a capture's picture.
  std::span<const View> upcoming{};
  /// Changes with the slice position or the displayed dimensions, never with the camera. Leaves
  /// loaded under another version are stale. Absent, nothing is; tree nodes never are.
  std::optional<std::uint64_t> version{};
  /// A dimension is playing, so stale levels reload without waiting for the version to settle.
  bool playing = false;
};

/// Geometry to draw. At any place, the intervals [start, start + weight) of the alternatives
/// partition [0, 1) exactly: both numbers are multiples of 2^-16. Draw a pixel if its dither value
/// lies in the interval, or, in summing blend modes, scale the light by `weight * brightness`.
struct Draw {
  Key key = 0;
  float start = 0;
  float weight = 1;
  float brightness = 1;   ///< Makes up for increments that have not arrived yet.
  bool on_screen = true;  ///< If not, its box is outside the viewport and `Settings::margin_px`.
};

enum class LoadId : std::uint64_t {};

/// A load to start. Its bytes are reserved. End it, even if it is cancelled, with exactly one of
/// `Registry::commit`, `fail` and `abandon`.
struct Load {
  LoadId id{};
  Key key = 0;
  Bytes bytes = 0;
  std::uint64_t version = 0;    ///< The `Frame::version` to load for.
  std::uint32_t increment = 0;  ///< 0 replaces what the leaf holds; n adds its n-th increment.
  bool prefetch = false;        ///< Nothing waits for it yet.
};

/// What a leaf holds after a load. The defaults suit geometry that arrives in one piece.
struct Commit {
  std::optional<std::uint64_t> count{};  ///< Elements so far. Tree nodes keep that of the index.
  bool complete = true;
  bool increments_left = false;   ///< The loader has more, even though the leaf is `complete`.
  std::optional<float> energy{};  ///< The share of the leaf's whole signal now present.
  std::optional<Box> extent{};    ///< All that it draws on, in the node's displayed coordinates.
};

enum class Fault : std::uint8_t {
  chunk,    ///< Retried after 0.5 s, then at doubling intervals of up to 30 s.
  archive,  ///< The dataset is unreadable: none of it loads until `Registry::retry`.
};

/// A tree node whose children the host should pass to `Registry::add_children`.
struct Expansion {
  NodeId node{};
  Key key = 0;
};

enum class State : std::uint8_t {
  loading,         ///< Waiting will improve the picture.
  settled,         ///< Every pick is shown.
  budget_limited,  ///< Waiting will not improve the picture, but a larger budget would.
  failed,          ///< See `Plan::failure`.
};

struct Failure {
  enum class Cause : std::uint8_t {
    load,     ///< A level's load failed. It fails the plan from the third try on.
    archive,  ///< A level is latched by `Fault::archive`.
    stall,    ///< A capture has waited 60 s without progress, for this level among others.
    budget,   ///< The coarsest picture does not fit. Nothing is drawn, and no level is named.
  };
  Cause cause = Cause::load;
  NodeId node{};
  std::uint32_t level = 0;
  Key key = 0;
  std::uint32_t tries = 0;
  std::string reason{};  ///< What the host passed to `fail`, or else a sentence of the registry's.
};

struct Warning {
  NodeId node{};
  std::string_view text{};  ///< A string literal.
};

/// What to do. Act on `release`, `cancel` and `load` in that order; each entry is listed once.
/// The plan is the registry's, and valid until its next `evaluate`, `advance`, `poll`, `remove` or
/// `restart`.
struct Plan {
  /// One list per view, in an order that equal calls repeat. In a capture the order depends on the
  /// scene alone, and the lists are empty until the frame is quiescent.
  std::span<const std::span<const Draw>> draw{};
  std::span<const Key> release{};    ///< Given back to the pool since the last plan.
  std::span<const LoadId> cancel{};  ///< Nothing wants these any more.
  std::span<const Load> load{};      ///< Most urgent first.
  /// Listed in every plan until supplied. In a capture these only serve `Frame::upcoming`.
  std::span<const Expansion> expand{};
  /// Parts that have come back into view and may have missed a view update.
  std::span<const NodeId> resync{};
  std::span<const Warning> warnings{};

  State state = State::settled;
  std::optional<Failure> failure{};  ///< Present exactly when the state is `failed`.
  /// What the picks need before fitting: the least budget at which this frame is not limited.
  Bytes wanted_bytes = 0;
  /// `wanted_bytes` with `Settings::headroom` on top, so that dissolves have room too.
  Bytes ample_bytes = 0;
  /// Groups that had to change level without finishing a dissolve, for want of memory.
  std::uint32_t dissolves_cut = 0;

  /// When to evaluate again if nothing else happens; the present time during a dissolve, and
  /// infinity at rest. Also evaluate after reporting a load or changing anything.
  Seconds next_evaluation = kInfinity;
  /// Nothing is registered, no viewport has an area or fewer than two dimensions are displayed,
  /// so nothing has changed.
  bool skipped = false;
};

/// Why a group shows what it shows.
enum class Reason : std::uint8_t {
  picked,      ///< Its metric asks for this level.
  off_screen,  ///< It is outside the frustum, and shows its coarsest ready level.
  locked,
  held,     ///< A better-looking level stays up, or a dissolve has to finish first.
  loading,  ///< The desired level is on its way.
  budget,   ///< The budget does not reach to its pick.
  failed,   ///< The desired level failed to load.
  hidden,   ///< It, or something that encloses it, is switched off.
};

struct Explanation {
  Reason reason = Reason::hidden;
  double metric = 0;                    ///< With `Settings::detail` applied; NaN if not measured.
  std::uint32_t pick = 0;               ///< What the metric or the lock asks for.
  std::uint32_t desired = 0;            ///< The pick, fitted to the budget.
  std::uint32_t aspiration = 0;         ///< The ready level that it has reached on its way there.
  std::uint32_t displayed = 0;          ///< What is shown; in a dissolve, the incoming level.
  std::optional<std::uint32_t> held{};  ///< The last level displayed while on screen.
};

}  // namespace lodestream::lod
