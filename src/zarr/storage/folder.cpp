#include <sys/resource.h>

#include <algorithm>
#include <chrono>
#include <mutex>
#include <unordered_map>
#include <utility>

#include "base/fail.hpp"
#include "base/file.hpp"
#include "zarr/storage.hpp"
#include "zarr/storage/keys.hpp"

namespace lodestream::zarr {
namespace {

namespace fs = std::filesystem;

struct OpenFile {
  File file;
  std::uint64_t size = file.size();
  std::chrono::steady_clock::time_point opened = std::chrono::steady_clock::now();

  [[nodiscard]] bool is_stale() const {
    return std::chrono::steady_clock::now() - opened > std::chrono::seconds(1);
  }
};

class OpenFiles {
 public:
  [[nodiscard]] std::shared_ptr<const OpenFile> find(const std::string& key) const {
    const std::scoped_lock lock(mutex_);
    const auto found = files_.find(key);
    return found != files_.end() && !found->second->is_stale() ? found->second : nullptr;
  }

  // A descriptor is the lowest that was free, so keeping only low ones bounds the files that all
  // folders of the process keep between them.
  void offer(const std::string& key, std::shared_ptr<const OpenFile> open) {
    rlimit limit{};
    ::getrlimit(RLIMIT_NOFILE, &limit);
    const bool low =
        std::cmp_less(open->file.descriptor(), std::min<rlim_t>(limit.rlim_cur / 4, 256));
    const std::scoped_lock lock(mutex_);
    std::erase_if(files_, [](const auto& entry) { return entry.second->is_stale(); });
    if (low) files_[key] = std::move(open);
  }

 private:
  mutable std::mutex mutex_;
  std::unordered_map<std::string, std::shared_ptr<const OpenFile>> files_;
};

class Folder final : public Storage {
 public:
  explicit Folder(fs::path root) : root_(std::move(root)) {}

  [[nodiscard]] std::string name_of(const std::string& key) const override {
    return key.empty() ? root_ : root_ / key;
  }

  [[nodiscard]] std::optional<std::string> read_whole(const std::string& key,
                                                      std::uint64_t limit) const override {
    if (!links_to(key)) return std::nullopt;
    return File::open(root_ / key).read_text(limit);
  }

  [[nodiscard]] bool read_if_present(const std::string& key, std::int64_t offset,
                                     std::span<std::byte> into) const override {
    const std::shared_ptr<OpenFiles> kept = open_files();
    std::shared_ptr<const OpenFile> open = kept ? kept->find(key) : nullptr;
    if (!open) {
      if (!links_to(key)) return false;
      open = std::make_shared<OpenFile>(File::open(root_ / key));
      if (kept) kept->offer(key, open);
    }
    open->file.read(start_of(offset, into.size(), open->size, open->file.path()), into);
    return true;
  }

  [[nodiscard]] std::shared_ptr<const void> keep_open() const override {
    const std::scoped_lock lock(mutex_);
    std::shared_ptr<OpenFiles> kept = open_files_.lock();
    if (!kept) open_files_ = kept = std::make_shared<OpenFiles>();
    return kept;
  }

  [[nodiscard]] std::optional<std::vector<std::string>> list(
      const std::string& folder) const override {
    std::vector<std::string> names;
    const std::optional links = folder.empty() ? 0 : links_to(folder);
    if (!links) return names;
    // A few such links make a tree without end, or one that doubles at every step.
    if (links > 1) {
      fail("{}: a link behind another link; put the folder itself in its place", name_of(folder));
    }
    std::error_code error;
    for (fs::directory_iterator at(root_ / folder, error); at != fs::directory_iterator();
         at.increment(error)) {
      names.push_back(at->path().filename());
    }
    if (error && error != std::errc::not_a_directory) fail_to_open(folder, error);
    std::ranges::sort(names);
    return names;
  }

 private:
  [[nodiscard]] std::shared_ptr<OpenFiles> open_files() const {
    const std::scoped_lock lock(mutex_);
    return open_files_.lock();
  }

  [[noreturn]] void fail_to_open(const std::string& key, const std::error_code& error) const {
    fail("{}: cannot open: {}", name_of(key), error.message());
  }

  // How many links the way to `key` takes; nothing if it is absent. Throws for one that leads
  // nowhere or out of the root.
  [[nodiscard]] std::optional<int> links_to(const std::string& key) const {
    check_key(*this, key);
    int links = 0;
    fs::path path = root_;
    for (const fs::path& name : fs::path(key)) {
      path /= name;
      std::error_code error;
      const fs::file_type type = fs::symlink_status(path, error).type();
      if (type == fs::file_type::not_found) return std::nullopt;
      if (type == fs::file_type::symlink) {
        ++links;
        const fs::path target = fs::canonical(path, error);
        if (!error && *target.lexically_relative(fs::canonical(root_)).begin() == "..") {
          fail("{}: a link that leads out of the store; put the file itself in its place",
               path.string());
        }
      }
      if (error) fail_to_open(key, error);
    }
    return links;
  }

  fs::path root_;
  mutable std::mutex mutex_;
  mutable std::weak_ptr<OpenFiles> open_files_;
};

}  // namespace

std::shared_ptr<Storage> open_folder(const fs::path& root) {
  return std::make_shared<Folder>(root);
}

}  // namespace lodestream::zarr
