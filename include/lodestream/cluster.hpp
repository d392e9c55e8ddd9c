// Building and filming on many machines that share a file system. The calling process divides the
// work into tasks, and a `Cluster` gets each to some worker, which calls one of the functions here.
#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lodestream/build.hpp"
#include "lodestream/capture.hpp"

namespace lodestream {

/// Runs tasks in other processes. A task and its outcome are some hundred bytes, never geometry.
/// A task may be run any number of times, even at once, so one whose worker is lost is just run
/// again. Whatever a member throws ends the job, and passes to its caller.
class Cluster {
 public:
  virtual ~Cluster() = default;

  /// How many tasks can run at once; 0 if that is not known yet.
  [[nodiscard]] virtual std::size_t concurrency() = 0;
  /// Hands out the `tasks` of a stage, which are best started in this order. All earlier ones have
  /// ended or been cancelled.
  virtual void start(std::string_view stage, std::span<const std::string> tasks) = 0;
  /// One outcome for each task that has ended since the last call. Waits up to `timeout` for any.
  [[nodiscard]] virtual std::vector<std::string> wait(std::chrono::milliseconds timeout) = 0;
  /// Drops the tasks that have not ended. Those that are running stop by themselves.
  virtual void cancel() = 0;
};

/// What a worker can spare for one task.
struct TaskLimits {
  unsigned threads = 1;
  std::uint64_t memory = std::uint64_t{1} << 30;  ///< bytes; a film keeps to its budget instead
  std::filesystem::path scratch{};  ///< for temporary files; empty for the system's folder
};

/// As the other `build`, with the same trees. `options.memory` and `options.threads` limit each
/// task. If it is cancelled, or fails for another reason than its input, the finished parts stay in
/// a hidden folder beside `output`, and a call with the same input and options goes on from them.
void build(std::span<const std::filesystem::path> inputs, const std::filesystem::path& output,
           const BuildOptions& options, Cluster& cluster, Monitor& monitor);

/// Runs a task of `build` and returns its outcome, which also tells of any `Error`.
[[nodiscard]] std::string run_build_task(std::string_view task, const TaskLimits& limits);

/// As a `Capture`, with the same frames. The report's `peak_bytes` is the greatest of any task.
Report film(const Scene& scene, const std::string& target, bool overwrite, const ViewOptions& view,
            const Movie& movie, Cluster& cluster, Monitor& monitor);

/// Runs a task of `film`, given that call's scene, view and movie, and returns its outcome.
[[nodiscard]] std::string run_film_task(std::string_view task, const Scene& scene, ViewOptions view,
                                        Movie movie, const TaskLimits& limits);

}  // namespace lodestream
