#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "options/request.hpp"

namespace lodestream::cli {

enum class Command : std::uint8_t { build, render, view, info, validate, export_file, demo };

struct Arguments : options::Request {
  Command command = Command::info;
  std::vector<std::filesystem::path> sources;
  std::string output;
  std::string look_option;  ///< one of those that say how the scene looks, if there is any
  bool no_open = false;
  bool json = false;
};

/// Nothing if the command line only asked for help or the version, which is then printed.
/// @throws UsageError
[[nodiscard]] std::optional<Arguments> parse_arguments(int count, const char* const* words);

}  // namespace lodestream::cli
