#include "lodestream/capture.hpp"

#include <algorithm>
#include <utility>

#include "base/bytes.hpp"
#include "base/clock.hpp"
#include "base/fail.hpp"
#include "base/pages.hpp"
#include "capture/take.hpp"
#include "capture/track.hpp"
#include "output/frame_sink.hpp"

namespace lodestream {
namespace {

using Consumer = std::function<void(std::span<const std::uint8_t>)>;

// Frames ahead for which to prefetch. A camera wants much the same from one frame to the next,
// while each step of a slice is all new.
constexpr std::array<std::size_t, 2> kCameraLeads = {2, 8};
constexpr std::array<std::size_t, 2> kSliceLeads = {1, 2};

output::FrameFormat format_of(const ViewOptions& view) {
  return {view.width, view.height, !view.background};
}

class CallbackSink final : public output::FrameSink {
 public:
  CallbackSink(const output::FrameFormat& format, const Consumer& consume)
      : memory_(format.bytes()), consume_(consume) {}

  [[nodiscard]] std::span<std::uint8_t> next_frame() override { return pixels(); }
  void submit() override { consume_(pixels()); }
  void finish() override {}

 private:
  [[nodiscard]] std::span<std::uint8_t> pixels() const {
    return {memory_.as<std::uint8_t>(), memory_.size()};
  }

  Pages memory_;
  const Consumer& consume_;
};

// A movie, set up for one scene.
class Film {
 public:
  Film(const Scene& scene, const ViewOptions& view, const Movie& movie, Monitor& monitor)
      : stage_(scene, at_first_step(view, movie), lod::Mode::capture, monitor),
        track_(movie, view.slices, stage_),
        fps_(movie.fps),
        monitor_(monitor) {
    stage_.expose(track_.position(0));
  }

  [[nodiscard]] const capture::FrameRange& frames() const { return track_.frames(); }

  Report shoot(output::FrameSink& sink) {
    Report report;
    for (bool again = false; frames().first + report.frames.size() < frames().end; again = true) {
      try {
        replay(frames().first + report.frames.size(), again);
        shoot_rest(report, sink);
      } catch (const DeviceFault& fault) {
        recover(fault, frames().first + report.frames.size());
      }
    }
    sink.finish();
    report.budget_bytes = stage_.budget();
    report.peak_bytes = stage_.stream().peak_bytes();
    report.device = stage_.device();
    capture::warn_of_shortfalls(report, ample_budget_, monitor_);
    return report;
  }

  [[nodiscard]] std::uint64_t ample_budget() const { return ample_budget_; }

  // A range on the played dimension limits the playing, and is not to be shown all at once.
  static ViewOptions at_first_step(ViewOptions view, const Movie& movie) {
    std::erase_if(view.slices, [&](const Slice& slice) {
      return engine::same_name(slice.dimension, movie.play);
    });
    return view;
  }

 private:
  [[nodiscard]] double time_of(std::size_t frame) const {
    return static_cast<double>(frame) / fps_;
  }
  [[nodiscard]] stream::Shot shot(std::size_t frame) {
    return stage_.shot(track_.camera(frame), track_.position(frame));
  }

  // Hysteresis and dissolves carry over from frame to frame, so selection starts at frame 0.
  void replay(std::size_t end, bool again) {
    for (std::size_t frame = 0; frame < end; ++frame) {
      monitor_.throw_if_cancelled();
      const stream::Shot replayed = shot(frame);
      stage_.stream().advance(time_of(frame), replayed);
      if (!again) stage_.skip(replayed.camera);
    }
  }

  void recover(const DeviceFault& fault, std::size_t frame) {
    if (fault.cause == DeviceFault::Cause::lost) fail("frame {}: {}", frame, fault.what());
    stage_.recover(fault);
    monitor_.warn(fmt::format("the GPU's memory is full; from frame {} on, {}", frame,
                              stage_.device_memory() != nullptr
                                  ? "the budget is " + format_bytes(stage_.budget())
                                  : "the CPU draws"));
  }

  // A frame whose drawing has been started.
  struct Exposed {
    FrameReport report;
    render::Developing develop;
    std::vector<DrawItem> items;  // which the CPU has yet to read
  };

  // A GPU draws each frame while the next is chosen and loaded, and the one before is read back.
  void shoot_rest(Report& report, output::FrameSink& sink) {
    std::optional<Exposed> waiting;
    const auto print = [&](std::optional<Exposed> exposed) {
      if (!exposed) return;
      const std::span<std::uint8_t> pixels = sink.next_frame();
      const double start = seconds_now();
      exposed->develop(pixels);
      exposed->report.draw_ms += 1000 * (seconds_now() - start);
      sink.submit();
      report.frames.push_back(exposed->report);
      monitor_.progress("Drawing", report.frames.size(), frames().end - frames().first);
    };
    for (std::size_t frame = frames().first + report.frames.size(); frame < frames().end; ++frame) {
      std::optional<Exposed> next;
      try {
        next = expose(frame);
      } catch (const Cancelled&) {
        throw;
      } catch (const Error&) {
        print(std::move(waiting));
        throw;
      }
      if (stage_.device_memory() != nullptr) std::swap(next, waiting);
      print(std::move(next));
    }
    print(std::move(waiting));
  }

  [[nodiscard]] Exposed expose(std::size_t frame) {
    const DeviceMemory* memory = stage_.device_memory();
    const std::uint64_t uploaded = memory != nullptr ? memory->uploaded() : 0;
    const double start = seconds_now();
    const stream::Shot now = shot(frame);
    std::vector<stream::Shot> upcoming;
    for (const std::size_t lead : track_.moves_slices() ? kSliceLeads : kCameraLeads) {
      // The first picture does not share the loaders with prefetch.
      if (frame > frames().first && frame + lead < frames().end)
        upcoming.push_back(shot(frame + lead));
    }
    stage_.stream().advance(time_of(frame), now, upcoming);
    stream::StreamFrame settled = stage_.stream().settle(monitor_);
    if (settled.state == lod::State::failed) fail("frame {}: {}", frame, settled.failure);
    const double waited = seconds_now() - start - settled.select_seconds;
    ample_budget_ = std::max(ample_budget_, settled.ample_bytes);

    const double draw_start = seconds_now();
    render::Developing develop =
        stage_.start_drawing(now.camera, track_.position(frame), settled.items);
    const double drawing = seconds_now() - draw_start;
    return {{.budget_limited = settled.state == lod::State::budget_limited,
             .resident_bytes = settled.resident_bytes,
             .wanted_bytes = settled.wanted_bytes,
             .drawn = settled.elements(),
             .loads = settled.loads,
             .evictions = settled.evictions,
             .select_ms = 1000 * settled.select_seconds,
             .wait_ms = 1000 * waited,
             .draw_ms = 1000 * drawing,
             .uploaded_bytes = memory != nullptr ? memory->uploaded() - uploaded : 0},
            std::move(develop),
            std::move(settled.items)};
  }

  engine::Stage stage_;
  capture::Track track_;
  double fps_;
  Monitor& monitor_;
  std::uint64_t ample_budget_ = 0;
};

}  // namespace

void capture::warn_of_shortfalls(const Report& report, std::uint64_t ample_budget,
                                 Monitor& monitor) {
  const auto limited = std::ranges::count(report.frames, true, &FrameReport::budget_limited);
  if (limited > 0) {
    monitor.warn(
        fmt::format("the budget limited the detail of {} of {} frames; --budget {} lifts it",
                    limited, report.frames.size(), format_bytes(ample_budget)));
  }
  if (std::ranges::all_of(report.frames, [](const FrameReport& f) { return f.drawn == 0; })) {
    monitor.warn("nothing is in view; check the camera, --slice, --where and --clip");
  }
}

capture::FrameRange capture::frames_in(const Scene& scene, const ViewOptions& view,
                                       const Movie& movie, Monitor& monitor) {
  engine::check(view);
  ViewOptions here = Film::at_first_step(view, movie);
  here.device = Device::cpu;  // the machines that draw may have a GPU that this one lacks
  engine::Stage stage(scene, here, lod::Mode::capture, monitor);
  return Track(movie, view.slices, stage).frames();
}

output::SinkOptions capture::sink_options(const std::string& target, bool overwrite,
                                          const ViewOptions& view, const Movie& movie,
                                          const FrameRange& range) {
  return {.target = target,
          .format = format_of(view),
          .fps = movie.fps,
          .first_frame = range.first,
          .frame_count = range.end - range.first,
          .overwrite = overwrite,
          .threads = view.threads};
}

capture::Take capture::take(const Scene& scene, const std::string& target, const ViewOptions& view,
                            const Movie& movie, Monitor& monitor) {
  // The encoder starts up while the film is set up.
  const auto sink = output::open_sink(
      sink_options(target, false, view, movie, {0, movie.range->front(), movie.range->back()}),
      monitor);
  Film film(scene, view, movie, monitor);
  Report report = film.shoot(*sink);
  return {std::move(report), film.ample_budget()};
}

Report render_frames(const Scene& scene, const ViewOptions& view, const Movie& movie,
                     const Consumer& consume, Monitor& monitor) {
  engine::check(view);
  Film film(scene, view, movie, monitor);
  CallbackSink sink(format_of(view), consume);
  return film.shoot(sink);
}

struct Capture::State {
  std::string target;
  bool overwrite;
  ViewOptions view;
  Movie movie;
  Monitor& monitor;
  std::unique_ptr<output::FrameSink> sink{};

  void open_sink(const capture::FrameRange& range) {
    sink.reset();
    sink = output::open_sink(capture::sink_options(target, overwrite, view, movie, range), monitor);
  }
};

Capture::Capture(const std::string& target, bool overwrite, ViewOptions view, Movie movie,
                 Monitor& monitor)
    : state_(
          std::make_unique<State>(target, overwrite, std::move(view), std::move(movie), monitor)) {
  engine::check(state_->view);
  // Only the scene tells how many steps there are to play. Until then, assume just enough.
  const auto& range = state_->movie.range;
  state_->open_sink(capture::frames_of(state_->movie, range ? (*range)[1] : 1));
}

Capture::~Capture() = default;

Report Capture::run(const Scene& scene) {
  Film film(scene, state_->view, state_->movie, state_->monitor);
  if (!state_->movie.play.empty()) state_->open_sink(film.frames());
  return film.shoot(*state_->sink);
}

}  // namespace lodestream
