#include "base/file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <random>
#include <utility>

#include "base/fail.hpp"

namespace lodestream {
namespace {

struct stat status_of(const File& file) {
  struct stat status{};
  if (::fstat(file.descriptor(), &status) != 0) fail_system(file.path(), "read");
  return status;
}

}  // namespace

File::File(int descriptor, std::filesystem::path path)
    : descriptor_(descriptor), path_(std::move(path)) {}

File::File(File&& other) noexcept
    : descriptor_(std::exchange(other.descriptor_, -1)), path_(std::move(other.path_)) {}

File& File::operator=(File&& other) noexcept {
  std::swap(descriptor_, other.descriptor_);
  std::swap(path_, other.path_);
  return *this;
}

File::~File() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

File File::open(const std::filesystem::path& path) {
  const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) fail_system(path, "open");
  File file(descriptor, path);
  if (!S_ISREG(status_of(file).st_mode)) fail("{}: not a regular file", path.string());
  return file;
}

File File::create(const std::filesystem::path& path, const std::filesystem::path& shown_as) {
  const auto& name = shown_as.empty() ? path : shown_as;
  const int descriptor = ::open(path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (descriptor < 0) fail_system(name, "create");
  return {descriptor, name};
}

File File::create_nameless(const std::filesystem::path& folder,
                           const std::filesystem::path& shown_as) {
  const std::filesystem::path path =
      (folder.empty() ? std::filesystem::temp_directory_path() : folder) /
      fmt::format(".lodestream-{:x}", std::random_device()());
  const std::filesystem::path described = "a temporary file in " + path.parent_path().string();
  File file = create(path, shown_as.empty() ? described : shown_as);
  std::filesystem::remove(path);
  return file;
}

File File::open_or_create(const std::filesystem::path& path) {
  const int descriptor = ::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  if (descriptor < 0) fail_system(path, "create");
  return {descriptor, path};
}

std::uint64_t File::size() const {
  return static_cast<std::uint64_t>(status_of(*this).st_size);
}

void File::read(std::uint64_t offset, std::span<std::byte> into) const {
  while (!into.empty()) {
    const ssize_t got = ::pread(descriptor_, into.data(), into.size(), static_cast<off_t>(offset));
    if (got < 0 && errno == EINTR) continue;
    if (got < 0) fail_system(path_, "read");
    if (got == 0) fail("{}: the file is truncated: it ends at byte {}", path_.string(), size());
    offset += static_cast<std::uint64_t>(got);
    into = into.subspan(static_cast<std::size_t>(got));
  }
}

std::string File::read_text(std::uint64_t limit) const {
  const std::uint64_t length = size();
  if (length > limit) fail("{}: larger than the limit of {} bytes", path_.string(), limit);
  std::string text(length, '\0');
  read(0, std::as_writable_bytes(std::span(text)));
  return text;
}

void File::write(std::uint64_t offset, std::span<const std::byte> bytes) const {
  while (!bytes.empty()) {
    const ssize_t put =
        ::pwrite(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (put < 0 && errno == EINTR) continue;
    if (put < 0) fail_system(path_, "write");
    offset += static_cast<std::uint64_t>(put);
    bytes = bytes.subspan(static_cast<std::size_t>(put));
  }
}

void File::write_text(std::string_view text) const {
  write(0, std::as_bytes(std::span(text)));
}

void File::close() {
  if (::close(std::exchange(descriptor_, -1)) != 0) fail_system(path_, "write");
}

}  // namespace lodestream
