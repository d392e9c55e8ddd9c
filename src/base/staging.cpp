#include "base/staging.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <string>

#include "base/fail.hpp"

namespace lodestream {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kPrefix = ".lodestream-partial-";
constexpr std::string_view kResumePrefix = ".lodestream-resume-";

bool is_stale(const fs::path& resume_folder) {
  constexpr std::chrono::weeks kKeptFor{1};
  std::error_code error;
  const auto left = fs::last_write_time(resume_folder / kStagingLock, error);
  return !error && left + kKeptFor < fs::file_time_type::clock::now();
}

// A live staging folder holds its lock, which the system drops when the process dies.
void remove_abandoned(const fs::path& parent) {
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(parent, ignored)) {
    const std::string name = entry.path().filename();
    if (!name.starts_with(kPrefix) && !(name.starts_with(kResumePrefix) && is_stale(entry.path())))
      continue;
    const int lock = ::open((entry.path() / kStagingLock).c_str(), O_RDWR | O_CLOEXEC);
    if (lock < 0) continue;
    if (::flock(lock, LOCK_EX | LOCK_NB) == 0) fs::remove_all(entry.path(), ignored);
    ::close(lock);
  }
}

}  // namespace

Staging::Staging(const fs::path& output) {
  const fs::path parent = fs::absolute(output).parent_path();
  std::error_code error;
  fs::create_directories(parent, error);
  if (error) {
    throw FileError(error.value(), fmt::format("{}: cannot create its folder: {}", output.string(),
                                               error.message()));
  }
  remove_abandoned(parent);

  std::string name = (parent / kPrefix).string() + "XXXXXX";
  if (::mkdtemp(name.data()) == nullptr) fail_system(output, "create");
  folder_ = name;
  try {
    // The lock gets its name only once it is held, so no other process sees it free.
    lock_ = File::create(folder_ / ".new-lock", output);
    ::flock(lock_->descriptor(), LOCK_EX);
    fs::rename(folder_ / ".new-lock", folder_ / kStagingLock);
  } catch (...) {
    fs::remove_all(folder_, error);
    throw;
  }
}

Staging::~Staging() {
  lock_.reset();  // NFS cannot remove a folder that holds an open file
  std::error_code ignored;
  fs::remove_all(folder_, ignored);
}

void Staging::publish(const fs::path& staged, const fs::path& output, bool overwrite) const {
  const bool occupied = fs::exists(fs::symlink_status(output));
  if (occupied && !overwrite) fail_exists(output);
  const bool swap_folders = occupied && fs::is_directory(staged);
  const unsigned mode = swap_folders ? RENAME_EXCHANGE : overwrite ? 0 : RENAME_NOREPLACE;
  if (::renameat2(AT_FDCWD, staged.c_str(), AT_FDCWD, output.c_str(), mode) == 0) return;
  if (errno == EEXIST) fail_exists(output);
  if (errno != EINVAL && errno != ENOSYS) fail_system(output, "write");

  // Network file systems know only the plain rename.
  const fs::path replaced = folder_ / ".replaced";
  if (swap_folders && ::rename(output.c_str(), replaced.c_str()) != 0) {
    fail_system(output, "replace");
  }
  if (::rename(staged.c_str(), output.c_str()) == 0) return;
  const int cause = errno;
  if (swap_folders) std::ignore = ::rename(replaced.c_str(), output.c_str());
  errno = cause;
  fail_system(output, "write");
}

fs::path resume_folder_of(const fs::path& output) {
  constexpr std::size_t kLongestName = 200;
  return fs::absolute(output).parent_path() /
         (std::string(kResumePrefix) + output.filename().string().substr(0, kLongestName));
}

void require_free_for_file(const fs::path& output, bool overwrite) {
  std::error_code error;
  const fs::file_status status = fs::symlink_status(output, error);
  if (!fs::status_known(status)) fail("{}: cannot create: {}", output.string(), error.message());
  if (!fs::exists(status)) return;
  if (!fs::is_regular_file(output, error)) {
    fail_exists(output, "exists and is not a regular file; choose another name");
  }
  if (!overwrite) fail_exists(output);
}

}  // namespace lodestream
