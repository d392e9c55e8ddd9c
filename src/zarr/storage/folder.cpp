#include <algorithm>
#include <utility>

#include "base/fail.hpp"
#include "base/file.hpp"
#include "zarr/storage.hpp"
#include "zarr/storage/keys.hpp"

namespace lodestream::zarr {
namespace {

namespace fs = std::filesystem;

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
    if (!links_to(key)) return false;
    const File file = File::open(root_ / key);
    file.read(start_of(offset, into.size(), file.size(), file.path()), into);
    return true;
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
};

}  // namespace

std::shared_ptr<Storage> open_folder(const fs::path& root) {
  return std::make_shared<Folder>(root);
}

}  // namespace lodestream::zarr
