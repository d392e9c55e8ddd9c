// What the process that leads a build on a cluster and its tasks know of each other.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "engine/building/build.hpp"
#include "engine/cluster/rounds.hpp"
#include "tiler/shared_build.hpp"

namespace lodestream {

/// Those that decide what the store holds.
inline auto members(BuildOptions& v) {
  return std::tie(v.columns, v.dimensions, v.sequence, v.scale, v.tracks, v.kind, v.up);
}

namespace engine {

/// The first part in a work folder, from which all others follow.
struct BuildJob {
  static constexpr const char* kPart = "job";

  std::string name;
  BuildOptions options;
  std::size_t concurrency = 1;
  /// What earlier attempts to read the input have met.
  std::vector<formats::Surprise> surprises{};
};
inline auto members(BuildJob& v) {
  return std::tie(v.name, v.options, v.concurrency, v.surprises);
}

/// The `Round::detail`: limits that may differ from one call to the next.
struct BuildLimits {
  std::uint64_t memory;
  unsigned threads;
};

/// In the job's part.
inline constexpr const char* kJobFile = "job";
inline constexpr const char* kInputsFile = "inputs";
/// In the plan's part.
inline constexpr const char* kWarningsFile = "warnings";
/// In the last part.
inline constexpr const char* kStoreFolder = "store";

}  // namespace engine
}  // namespace lodestream
