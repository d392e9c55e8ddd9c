#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <set>
#include <string>

#include "lodestream/capture.hpp"
#include "lodestream/demo.hpp"

namespace lodestream::options {

/// All that options can say, on the command line or in Python.
struct Request {
  bool overwrite = false;
  std::optional<std::uint64_t> memory;
  /// Only how input is read: `for_store` and `for_cache` fill in the rest.
  BuildOptions build;
  ViewOptions view;
  Movie movie;
  std::optional<std::filesystem::path> path_file;
  std::optional<std::filesystem::path> report_file;
  int port = 0;
  DemoSurvey survey;
  /// The flags of the options that were given.
  std::set<std::string> given;
};

/// For a build that was asked for.
[[nodiscard]] BuildOptions for_store(const Request& request);
/// For a build on the way to a picture, which keeps within the picture's budget if that is enough
/// to work in.
[[nodiscard]] BuildOptions for_cache(const Request& request);

/// `request.view`, with whatever a scene file says and the request does not.
[[nodiscard]] ViewOptions view_over(const ViewOptions& file, const Request& request);

}  // namespace lodestream::options
