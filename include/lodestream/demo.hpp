#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

#include "lodestream/build.hpp"
#include "lodestream/capture.hpp"

namespace lodestream {

/// A made-up aerial survey of an island, with colour, intensity and classes.
struct DemoSurvey {
  std::uint64_t points = 20'000'000;
  std::uint64_t seed = 1;
};

/// Writes the survey as a .las or .laz file, or, under any other name, builds it into a store.
void write_demo(const DemoSurvey& survey, const std::filesystem::path& output,
                const BuildOptions& options, Monitor& monitor);

/// Eight seconds from high above the island down to its town.
[[nodiscard]] std::vector<Keyframe> demo_flight();

}  // namespace lodestream
