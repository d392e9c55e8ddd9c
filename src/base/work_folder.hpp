#pragma once

#include <filesystem>
#include <functional>
#include <set>
#include <string>

namespace lodestream {

/// A folder in which processes on several machines make the parts of one job. A part is a folder
/// that appears whole, and only once: any number of processes may try to make it, at any time.
class WorkFolder {
 public:
  /// With `sync`, a part is on disk before it appears, and so outlives the machine that made it.
  WorkFolder(std::filesystem::path path, bool sync) : path_(std::move(path)), sync_(sync) {}

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] std::filesystem::path part(const std::string& name) const;
  /// The name of part `index` of a stage.
  [[nodiscard]] static std::string name_of(std::string_view stage, std::size_t index);

  /// Creates the folder if need be, and clears away the attempts that nobody finished.
  void prepare() const;
  [[nodiscard]] std::set<std::string> finished() const;
  [[nodiscard]] bool has(const std::string& name) const;
  /// Whether any attempt is under way, or was when its process died.
  [[nodiscard]] bool has_attempts() const;

  /// Unless the part is there, has `fill` make it in an empty folder. The first to finish wins.
  void make(const std::string& name,
            const std::function<void(const std::filesystem::path&)>& fill) const;

 private:
  std::filesystem::path path_;
  bool sync_;
};

/// Removes `folder`, if it exists, in such a way that no process finds some of it gone and the rest
/// still there.
void discard(const std::filesystem::path& folder);

/// Names this machine until it next starts. Empty if the system does not say.
[[nodiscard]] std::string boot_id();

/// Whether `folder` is on a disk of this machine, where files that were never synced are lost only
/// if the whole machine stops.
[[nodiscard]] bool is_on_local_disk(const std::filesystem::path& folder);

}  // namespace lodestream
