#pragma once

#include <filesystem>
#include <optional>

#include "base/file.hpp"

namespace lodestream {

/// A hidden folder beside an output, in which the output is made and then moved into place, so
/// that it appears whole or not at all. The folder goes when this object does. If the process is
/// killed, the next `Staging` in the same parent folder removes it.
class Staging {
 public:
  /// Creates the folder for `output`, and any missing parents.
  explicit Staging(const std::filesystem::path& output);
  Staging(const Staging&) = delete;
  Staging& operator=(const Staging&) = delete;
  ~Staging();

  /// Holds whatever the work needs meanwhile. Names that start with a dot are reserved.
  [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }

  /// Moves `staged`, a file or folder in `folder()`, to `output`. Unless `overwrite` is set, an
  /// `output` that exists by now is an error. A file never replaces a folder.
  void publish(const std::filesystem::path& staged, const std::filesystem::path& output,
               bool overwrite) const;

 private:
  std::filesystem::path folder_;
  std::optional<File> lock_;
};

/// A hidden folder beside `output` for work that a later process may go on with. Whoever works
/// there locks its file `kStagingLock`, and touches it on leaving. A week later, the next `Staging`
/// in the same parent folder removes it.
[[nodiscard]] std::filesystem::path resume_folder_of(const std::filesystem::path& output);
inline constexpr const char* kStagingLock = ".lock";

/// Throws unless a file may be written at `output`: nothing is there, or a regular file is and
/// `overwrite` is set. For refusing before the work starts.
void require_free_for_file(const std::filesystem::path& output, bool overwrite);

}  // namespace lodestream
