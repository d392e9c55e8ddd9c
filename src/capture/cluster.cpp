// Both ends of filming on a cluster.

#include "lodestream/cluster.hpp"

#include <fmt/ranges.h>

#include <thread>

#include "base/archive.hpp"
#include "base/clock.hpp"
#include "base/staging.hpp"
#include "capture/take.hpp"
#include "engine/cluster/rounds.hpp"
#include "output/video_joining.hpp"

namespace lodestream {

namespace capture {
inline auto members(Take& v) {
  return std::tie(v.report.budget_bytes, v.report.peak_bytes, v.report.device, v.report.frames,
                  v.ample_budget);
}
}  // namespace capture

namespace {

constexpr std::string_view kDrawStage = "draw";
constexpr const char* kTakeFile = "take";
constexpr const char* kFramesFolder = "frames";

// The frames of a movie, dealt into pieces.
struct Pieces {
  std::size_t first;
  std::size_t end;
  std::size_t count;

  // A piece starts with nothing loaded, so there are only enough to even out the workers' ends.
  static Pieces of(const capture::FrameRange& range, std::size_t concurrency) {
    constexpr std::size_t kPerWorker = 3;
    constexpr std::size_t kLeastFrames = 8;
    constexpr std::size_t kMostFrames = 240;
    const std::size_t frames = range.end - range.first;
    const std::size_t rounds = std::max(
        kPerWorker, (frames + concurrency * kMostFrames - 1) / (concurrency * kMostFrames));
    return {range.first, range.end,
            std::max<std::size_t>(1, std::min(rounds * concurrency, frames / kLeastFrames))};
  }

  [[nodiscard]] std::array<std::size_t, 2> range(std::size_t piece) const {
    return {first + (end - first) * piece / count, first + (end - first) * (piece + 1) / count};
  }
};

// Gives the tasks of a round that has ended time to stop, so that their folder can be removed.
void await_tasks(const WorkFolder& work) {
  constexpr double kMostSeconds = 3;
  for (const double start = seconds_now();
       work.has_attempts() && seconds_now() < start + kMostSeconds;) {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
}

void publish_pictures(const WorkFolder& work, const output::SinkOptions& whole,
                      const Staging& staging) {
  const std::filesystem::path folder = std::filesystem::path(whole.target).parent_path();
  for (const std::string& piece : work.finished()) {
    const std::vector<std::filesystem::path> pictures(
        std::filesystem::directory_iterator(work.part(piece) / kFramesFolder), {});
    for (const std::filesystem::path& picture : pictures) {
      staging.publish(picture, folder / picture.filename(), whole.overwrite);
    }
  }
}

Report merged_report(const WorkFolder& work, std::size_t pieces, Monitor& monitor) {
  Report all;
  std::uint64_t ample_budget = 0;
  std::set<std::string> devices;
  for (std::size_t piece = 0; piece < pieces; ++piece) {
    const auto [report, ample] =
        archive::load<capture::Take>(work.part(WorkFolder::name_of(kDrawStage, piece)) / kTakeFile);
    devices.insert(report.device);
    all.budget_bytes = report.budget_bytes;
    all.peak_bytes = std::max(all.peak_bytes, report.peak_bytes);
    all.frames.insert(all.frames.end(), report.frames.begin(), report.frames.end());
    ample_budget = std::max(ample_budget, ample);
  }
  all.device = fmt::format("{}", fmt::join(devices, " and "));
  if (devices.size() > 1) {
    monitor.warn(
        fmt::format("the frames were drawn by {}, which may show; set --device", all.device));
  }
  capture::warn_of_shortfalls(all, ample_budget, monitor);
  return all;
}

}  // namespace

Report film(const Scene& scene, const std::string& target, bool overwrite, const ViewOptions& view,
            const Movie& movie, Cluster& cluster, Monitor& monitor) {
  if (target == "-") fail<UsageError>("a cluster cannot write to standard output; name a file");
  const capture::FrameRange frames = capture::frames_in(scene, view, movie, monitor);
  const output::SinkOptions whole = capture::sink_options(target, overwrite, view, movie, frames);
  std::ignore = output::open_sink(whole, monitor);  // for what it refuses
  const bool is_video = output::is_video(target);

  const Staging staging(target);
  const engine::Site site = engine::Site::at(staging.folder() / "work");
  const WorkFolder work = site.work();
  work.prepare();
  const Pieces pieces = Pieces::of(frames, std::max<std::size_t>(1, cluster.concurrency()));
  const std::filesystem::path name = std::filesystem::path(target).filename();
  // The usual budget depends on the machine, and the frames on the budget.
  const std::uint64_t budget = view.budget.value_or(default_budget());
  try {
    engine::run_round(site,
                      {kDrawStage, "Drawing", pieces.count, archive::encode(pieces, budget, name)},
                      cluster, monitor);
  } catch (...) {
    await_tasks(work);
    if (!is_video) publish_pictures(work, whole, staging);  // so that the rest can be drawn later
    throw;
  }

  if (is_video) {
    std::vector<output::VideoPiece> videos;
    for (std::size_t piece = 0; piece < pieces.count; ++piece) {
      const auto [first, end] = pieces.range(piece);
      videos.push_back(
          {work.part(WorkFolder::name_of(kDrawStage, piece)) / kFramesFolder / name, end - first});
    }
    output::join_videos(videos, whole, monitor);
  } else {
    publish_pictures(work, whole, staging);
  }
  return merged_report(work, pieces.count, monitor);
}

std::string run_film_task(std::string_view task, const Scene& scene, ViewOptions view, Movie movie,
                          const TaskLimits& limits) {
  return engine::perform(task, [&](const engine::Task& own) {
    archive::Reader detail(own.detail, "a task");
    movie.range = detail.next<Pieces>().range(own.index);
    view.budget = detail.next<std::uint64_t>();
    view.threads = engine::task_threads(view.threads, limits);
    const auto target = own.aside / kFramesFolder / detail.next<std::filesystem::path>();
    archive::save(own.aside / kTakeFile, capture::take(scene, target, view, movie, own.monitor));
  });
}

}  // namespace lodestream
