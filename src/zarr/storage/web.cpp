#include <utility>

#include "base/fail.hpp"
#include "zarr/storage/archive.hpp"
#include "zarr/storage/keys.hpp"
#include "zarr/storage/web_files.hpp"

namespace lodestream::zarr {
namespace {

class WebFolder final : public Storage {
 public:
  explicit WebFolder(Url url) : files_(std::move(url)) {}

  [[nodiscard]] std::string name_of(const std::string& key) const override {
    return files_.url().shown(key);
  }
  [[nodiscard]] std::optional<std::string> read_whole(const std::string& key,
                                                      std::uint64_t limit) const override {
    check_key(*this, key);
    return files_.read_whole(key, limit);
  }
  [[nodiscard]] bool read_if_present(const std::string& key, std::int64_t offset,
                                     std::span<std::byte> into) const override {
    check_key(*this, key);
    return files_.read_if_present(key, offset, into);
  }

  [[nodiscard]] bool is_remote() const override { return true; }
  [[nodiscard]] bool reads_in_parts(const std::string& key) const override {
    return files_.reads_in_parts(key);
  }
  void prefetch(std::span<const Extent> extents) const override {
    for (const Extent& extent : extents) check_key(*this, extent.key);
    files_.prefetch(extents);
  }

 private:
  mutable WebFiles files_;
};

class WebArchive final : public Archive {
 public:
  explicit WebArchive(Url url) : files_(std::move(url)) {
    const auto size = files_.size_of({}, kTail);
    if (!size) fail_absent();
    size_ = *size;
  }

  [[nodiscard]] std::string name() const override { return files_.url().shown({}); }
  [[nodiscard]] std::uint64_t size() const override { return size_; }
  void read(std::uint64_t offset, std::span<std::byte> into) const override {
    if (!files_.read_if_present({}, static_cast<std::int64_t>(offset), into)) fail_absent();
  }
  [[nodiscard]] bool is_remote() const override { return true; }
  void prefetch(std::span<const Extent> extents) const override { files_.prefetch(extents); }

 private:
  [[noreturn]] void fail_absent() const {
    fail("{}: the server has no such file; check the URL", files_.url().shown({}));
  }

  mutable WebFiles files_;
  std::uint64_t size_ = 0;
};

}  // namespace

std::shared_ptr<Storage> open_web_folder(Url url) {
  return std::make_shared<WebFolder>(std::move(url));
}

std::unique_ptr<Archive> open_web_archive(Url url) {
  return std::make_unique<WebArchive>(std::move(url));
}

}  // namespace lodestream::zarr
