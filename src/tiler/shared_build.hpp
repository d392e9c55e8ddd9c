#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "base/work_folder.hpp"
#include "tiler/scattered.hpp"

namespace lodestream::tiler {

/// The stages of `build_layer`, for processes that share a `WorkFolder`. They give the same trees.
///
/// Each stage has tasks that may run together, once all earlier stages are finished. Task `i` of a
/// stage fills `aside`, which its caller then makes the part `WorkFolder::name_of(stage, i)`.
class SharedBuild {
 public:
  /// The stages, in order. The first, the third and the last have one task.
  static constexpr std::string_view kPlan = "plan";
  static constexpr std::string_view kScatter = "scatter";
  static constexpr std::string_view kGather = "gather";
  static constexpr std::string_view kTile = "tile";
  static constexpr std::string_view kJoin = "join";
  static constexpr std::string_view kFinish = "finish";

  /// Samples `source`, and divides the work so that `concurrency` tasks at a time stay busy. If it
  /// comes to one share of the input, that is scattered here. `most_shares` limits them.
  static void plan(const RecordSource& source, std::size_t concurrency, std::size_t most_shares,
                   const Settings& settings, const std::filesystem::path& aside, Monitor& monitor);

  /// Reads the plan.
  SharedBuild(WorkFolder folder, Settings settings, Monitor& monitor);

  [[nodiscard]] std::size_t scatter_tasks() const {
    return shares_.size() > 1 ? shares_.size() : 0;
  }
  /// Opens the source that was planned for, of which only the parts from `first` up to `end` will
  /// be read.
  using Opener = std::function<std::unique_ptr<RecordSource>(std::size_t first, std::size_t end)>;
  void scatter(std::size_t task, const Opener& open, const std::filesystem::path& aside) const;

  /// Counts the buckets, and groups them into tasks, the largest first.
  void gather(const LabelWatcher& watch, const std::filesystem::path& aside) const;

  [[nodiscard]] std::size_t tile_tasks() const;
  /// Writes the nodes of some buckets to shards of its own.
  void tile(std::size_t task, const std::filesystem::path& aside) const;
  /// Frees what only `tile` needs.
  void drop_scattered() const;

  /// None if `finish` can join all forests in little time.
  [[nodiscard]] std::size_t join_tasks() const;
  void join(std::size_t task, const std::filesystem::path& aside) const;

  /// Joins the last forests and writes the index. The layer lacks the shards of the other tasks.
  [[nodiscard]] store::LayerManifest finish(const zarr::Destination& layer) const;
  /// Moves those into `layer`. It may be called again if it was interrupted.
  void assemble(const zarr::Destination& layer) const;

 private:
  struct Division;
  class Assembly;

  [[nodiscard]] std::filesystem::path part(std::string_view stage, std::size_t task) const;
  [[nodiscard]] Division division() const;
  /// The folders of the tiles, in the order of their buckets, and with `joins` then those of these.
  [[nodiscard]] std::vector<std::filesystem::path> pieces(bool joins) const;

  WorkFolder folder_;
  Settings settings_;
  Monitor& monitor_;
  Plan plan_;
  store::Labels known_labels_;
  std::size_t concurrency_ = 1;
  std::size_t source_parts_ = 0;
  std::vector<std::filesystem::path> shares_;
};

}  // namespace lodestream::tiler
