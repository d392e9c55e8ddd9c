// The two ends of a task: handing out those of a stage, and running one.
#pragma once

#include <algorithm>
#include <filesystem>
#include <functional>
#include <string>
#include <tuple>

#include "base/work_folder.hpp"
#include "formats/formats.hpp"
#include "lodestream/cluster.hpp"

namespace lodestream::formats {
inline auto members(Surprise& v) {
  return std::tie(v.column, v.cell, v.too_varied);
}
}  // namespace lodestream::formats

namespace lodestream::engine {

/// Where the tasks of a job work.
struct Site {
  std::filesystem::path folder;
  /// Unless empty, the `boot_id` of the machine whose own disk holds the folder. Processes there
  /// do not sync their parts: they could lose them only along with the job itself.
  std::string unsynced_on;

  /// `folder` is absolute, and its parent exists.
  [[nodiscard]] static Site at(const std::filesystem::path& folder);
  [[nodiscard]] WorkFolder work() const;
};

/// The tasks of one stage. Task `i` makes the part `WorkFolder::name_of(stage, i)`.
struct Round {
  std::string_view stage;
  std::string_view shown_as;  ///< in progress
  std::size_t count = 1;
  std::string detail{};  ///< for every task
};

/// Has `cluster` make those parts of `round` that are missing. Throws the first error of any task,
/// in its own type, and stops the others.
void run_round(const Site& site, const Round& round, Cluster& cluster, Monitor& monitor);

struct Task {
  WorkFolder work;
  std::string stage;
  std::size_t index;
  std::string detail;
  std::filesystem::path aside;  ///< the folder to fill
  Monitor& monitor;             ///< cancelled once the round is over
};

/// Has `body` do a task from `run_round`, unless it is done already. Returns its outcome.
[[nodiscard]] std::string perform(std::string_view task,
                                  const std::function<void(const Task&)>& body);

/// The threads of a task, where `wanted` may be 0 for no limit.
[[nodiscard]] inline unsigned task_threads(unsigned wanted, const TaskLimits& limits) {
  return std::max(1U, wanted != 0 ? std::min(wanted, limits.threads) : limits.threads);
}

}  // namespace lodestream::engine
