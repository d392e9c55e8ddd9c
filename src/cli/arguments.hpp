#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "lodestream/capture.hpp"
#include "lodestream/demo.hpp"

namespace lodestream::cli {

enum class Command : std::uint8_t { build, render, view, info, validate, export_file, demo };

struct Arguments {
  Command command = Command::info;
  std::vector<std::filesystem::path> sources;
  std::string output;
  bool overwrite = false;
  unsigned threads = 0;

  std::optional<std::uint64_t> memory;
  BuildOptions build;

  ViewOptions view;
  /// The long names of the options that were given.
  std::set<std::string> given;
  std::string look_option;  ///< one of those that say how the scene looks, if there is any
  Movie movie;
  std::optional<std::filesystem::path> path_file;
  std::optional<std::filesystem::path> report_file;

  int port = 0;
  bool no_open = false;

  bool json = false;
  DemoSurvey survey;
};

/// Nothing if the command line only asked for help or the version, which is then printed.
/// @throws UsageError
[[nodiscard]] std::optional<Arguments> parse_arguments(int count, const char* const* words);

/// `args.view`, with whatever a scene file says and the command line does not.
[[nodiscard]] ViewOptions view_over(const ViewOptions& file, const Arguments& args);

}  // namespace lodestream::cli
