#include "base/work_folder.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <fstream>

#include "base/fail.hpp"

namespace lodestream {
namespace {

constexpr const char* kFinishedParts = "done";
constexpr const char* kAttempts = "attempts";

void sync_entry(const std::filesystem::path& path) {
  const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) fail_system(path, "open");
  // Some file systems cannot sync a folder, and need not.
  const int cause = ::fsync(descriptor) == 0 || errno == EINVAL ? 0 : errno;
  ::close(descriptor);
  errno = cause;
  if (cause != 0) fail_system(path, "write");
}

}  // namespace

std::filesystem::path WorkFolder::part(const std::string& name) const {
  return path_ / kFinishedParts / name;
}

std::string WorkFolder::name_of(std::string_view stage, std::size_t index) {
  return fmt::format("{}-{}", stage, index);
}

void WorkFolder::prepare() const {
  discard(path_ / kAttempts);
  for (const auto& folder : {path_, path_ / kFinishedParts, path_ / kAttempts}) {
    if (::mkdir(folder.c_str(), 0777) != 0 && errno != EEXIST) fail_system(folder, "create");
  }
}

std::set<std::string> WorkFolder::finished() const {
  std::set<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(path_ / kFinishedParts)) {
    names.insert(entry.path().filename());
  }
  return names;
}

bool WorkFolder::has(const std::string& name) const {
  // Opening a folder makes NFS forget what it remembers of the names in it.
  const int folder = ::open((path_ / kFinishedParts).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (folder < 0) return false;
  const bool found = ::faccessat(folder, name.c_str(), F_OK, 0) == 0;
  ::close(folder);
  return found;
}

bool WorkFolder::has_attempts() const {
  std::error_code error;
  return !std::filesystem::is_empty(path_ / kAttempts, error) && !error;
}

void WorkFolder::make(const std::string& name,
                      const std::function<void(const std::filesystem::path&)>& fill) const {
  if (has(name)) return;
  std::string aside = path_ / kAttempts / (name + "-XXXXXX");
  if (::mkdtemp(aside.data()) == nullptr) fail_system(path_, "write");
  try {
    fill(aside);
    if (sync_) {
      for (const auto& entry : std::filesystem::recursive_directory_iterator(aside)) {
        sync_entry(entry.path());
      }
      sync_entry(aside);
    }
    // A folder that is not empty is never replaced.
    if (::rename(aside.c_str(), part(name).c_str()) != 0) fail_system(path_, "write");
  } catch (...) {
    std::error_code ignored;
    std::filesystem::remove_all(aside, ignored);
    if (!has(name)) throw;
  }
}

void discard(const std::filesystem::path& folder) {
  std::error_code ignored;
  if (!std::filesystem::exists(folder, ignored)) return;
  std::string away = folder.native() + "-XXXXXX";
  if (::mkdtemp(away.data()) == nullptr || ::rename(folder.c_str(), away.c_str()) != 0) {
    fail_system(folder, "remove");
  }
  std::filesystem::remove_all(away, ignored);
}

std::string boot_id() {
  std::string id;
  std::ifstream("/proc/sys/kernel/random/boot_id") >> id;
  return id;
}

bool is_on_local_disk(const std::filesystem::path& folder) {
  constexpr std::uint32_t kXfs = 0x58465342;
  constexpr std::uint32_t kZfs = 0x2FC12FC1;
  constexpr std::array<std::uint32_t, 6> kLocal = {
      EXT4_SUPER_MAGIC, BTRFS_SUPER_MAGIC, TMPFS_MAGIC, OVERLAYFS_SUPER_MAGIC, kXfs, kZfs};
  struct statfs status{};
  return ::statfs(folder.c_str(), &status) == 0 &&
         std::ranges::count(kLocal, static_cast<std::uint32_t>(status.f_type)) > 0;
}

}  // namespace lodestream
