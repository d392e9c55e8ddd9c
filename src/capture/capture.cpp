#include "lodestream/capture.hpp"

#include <algorithm>
#include <utility>

#include "base/bytes.hpp"
#include "base/clock.hpp"
#include "base/fail.hpp"
#include "capture/camera_track.hpp"
#include "engine/view.hpp"
#include "output/frame_sink.hpp"

namespace lodestream {
namespace {

using Consumer = std::function<void(std::span<const std::uint8_t>)>;

// Frames ahead for which to prefetch.
constexpr std::array<std::size_t, 2> kLeads = {2, 8};

output::FrameFormat format_of(const ViewOptions& view) {
  return {view.width, view.height, !view.background};
}

class CallbackSink final : public output::FrameSink {
 public:
  CallbackSink(const output::FrameFormat& format, const Consumer& consume)
      : pixels_(format.bytes()), consume_(consume) {}

  [[nodiscard]] std::span<std::uint8_t> next_frame() override { return pixels_; }
  void submit() override { consume_(pixels_); }
  void finish() override {}

 private:
  std::vector<std::uint8_t> pixels_;
  const Consumer& consume_;
};

stream::SettledFrame settle(stream::Stream& stream, std::size_t frame, const Monitor& monitor) {
  try {
    return stream.settle(monitor);
  } catch (const Cancelled&) {
    throw;
  } catch (const Error& error) {
    fail("frame {}: {}", frame, error.what());
  }
}

void warn_of_shortfalls(const Report& report, std::uint64_t ample_budget, Monitor& monitor) {
  const auto limited = std::ranges::count(report.frames, true, &FrameReport::budget_limited);
  if (limited > 0) {
    monitor.warn(
        fmt::format("the budget limited the detail of {} of {} frames; --budget {} lifts it",
                    limited, report.frames.size(), format_bytes(ample_budget)));
  }
  if (std::ranges::all_of(report.frames, [](const FrameReport& f) { return f.drawn == 0; })) {
    monitor.warn("no point is in view; check the camera, --where and --clip");
  }
}

Report film(const Scene& scene, const ViewOptions& options, const Movie& movie,
            output::FrameSink& sink, Monitor& monitor) {
  const capture::FrameRange range = capture::frames_of(movie);
  engine::View view(scene, options, monitor);
  const auto camera_of = capture::camera_track(movie, view.styling, options.width, options.height);
  const auto time_of = [&](std::size_t frame) { return static_cast<double>(frame) / movie.fps; };

  // Hysteresis and dissolves carry over from frame to frame, so selection starts at frame 0.
  for (std::size_t frame = 0; frame < range.first; ++frame) {
    monitor.throw_if_cancelled();
    view.stream.advance(time_of(frame), camera_of(frame));
  }

  Report report{view.budget, 0, std::string(view.renderer->device()), {}};
  std::uint64_t ample_budget = 0;
  std::vector<Camera> upcoming;
  for (std::size_t frame = range.first; frame < range.end; ++frame) {
    const double start = seconds_now();
    const Camera camera = camera_of(frame);
    upcoming.clear();
    for (const std::size_t lead : kLeads) {
      // The first picture does not share the loaders with prefetch.
      if (frame > range.first && frame + lead < range.end)
        upcoming.push_back(camera_of(frame + lead));
    }
    view.stream.advance(time_of(frame), camera, upcoming);
    const stream::SettledFrame settled = settle(view.stream, frame, monitor);
    const double waited = seconds_now() - start - settled.select_seconds;

    const std::span<std::uint8_t> pixels = sink.next_frame();
    const double draw_start = seconds_now();
    view.renderer->draw(camera, view.look, settled.items, pixels);
    FrameReport& row =
        report.frames.emplace_back(FrameReport{.budget_limited = settled.budget_limited,
                                               .resident_bytes = settled.resident_bytes,
                                               .wanted_bytes = settled.wanted_bytes,
                                               .loads = settled.loads,
                                               .evictions = settled.evictions,
                                               .select_ms = 1000 * settled.select_seconds,
                                               .wait_ms = 1000 * waited,
                                               .draw_ms = 1000 * (seconds_now() - draw_start)});
    for (const DrawItem& item : settled.items) row.drawn += item.points->count;
    ample_budget = std::max(ample_budget, settled.ample_bytes);
    sink.submit();
    monitor.progress("Drawing", report.frames.size(), range.end - range.first);
  }
  sink.finish();
  report.peak_bytes = view.stream.peak_bytes();
  warn_of_shortfalls(report, ample_budget, monitor);
  return report;
}

}  // namespace

Report render_frames(const Scene& scene, const ViewOptions& view, const Movie& movie,
                     const Consumer& consume, Monitor& monitor) {
  engine::check(view);
  CallbackSink sink(format_of(view), consume);
  return film(scene, view, movie, sink, monitor);
}

struct Capture::State {
  ViewOptions view;
  Movie movie;
  Monitor& monitor;
  std::unique_ptr<output::FrameSink> sink;
};

Capture::Capture(const std::string& target, bool overwrite, ViewOptions view, Movie movie,
                 Monitor& monitor) {
  engine::check(view);
  const capture::FrameRange range = capture::frames_of(movie);
  auto sink = output::open_sink({.target = target,
                                 .format = format_of(view),
                                 .fps = movie.fps,
                                 .first_frame = range.first,
                                 .frame_count = range.end - range.first,
                                 .overwrite = overwrite,
                                 .threads = view.threads},
                                monitor);
  state_ = std::make_unique<State>(std::move(view), std::move(movie), monitor, std::move(sink));
}

Capture::~Capture() = default;

Report Capture::run(const Scene& scene) {
  return film(scene, state_->view, state_->movie, *state_->sink, state_->monitor);
}

}  // namespace lodestream
