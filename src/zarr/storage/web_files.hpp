#pragma once

#include <list>
#include <map>
#include <mutex>
#include <thread>

#include "zarr/storage.hpp"
#include "zarr/storage/http_client.hpp"
#include "zarr/storage/url.hpp"

namespace lodestream::zarr {

/// The files at and below a URL, with a bounded memory of what has been asked for and what has
/// come. Keys are not checked. The members are those of `Storage`, and calls may run together.
class WebFiles {
 public:
  explicit WebFiles(Url url) : url_(std::move(url)) {}

  [[nodiscard]] const Url& url() const { return url_; }
  [[nodiscard]] std::optional<std::string> read_whole(const std::string& key, std::uint64_t limit);
  [[nodiscard]] bool read_if_present(const std::string& key, std::int64_t offset,
                                     std::span<std::byte> into);
  /// Nothing if the file is absent. Its last `tail` bytes are fetched on the way.
  [[nodiscard]] std::optional<std::uint64_t> size_of(const std::string& key, std::uint32_t tail);
  [[nodiscard]] bool reads_in_parts(const std::string& key);
  void prefetch(std::span<const Extent> extents);

 private:
  /// A request, and then its answer.
  struct Piece {
    Extent extent;
    std::shared_ptr<Transfer> transfer;
    /// What it was fetched for and has not been read.
    std::uint64_t unread = 0;
    std::thread::id asker = std::this_thread::get_id();
    int waiters = 0;

    [[nodiscard]] bool answers(const Extent& wanted) const;
    [[nodiscard]] std::uint64_t cost() const;
  };
  struct Version {
    std::uint64_t size = 0;
    std::string tag;
    std::string modified;
  };
  using Answer = std::shared_ptr<const Transfer>;

  [[nodiscard]] Answer fetch(const Extent& extent);
  [[nodiscard]] Answer fetch_part(const Extent& extent);
  [[nodiscard]] Answer fetch_copy(const std::string& key);
  void check_version(const std::string& key, const Response& response);

  // These need the lock.
  [[nodiscard]] std::shared_ptr<Piece> find(const Extent& extent);
  std::shared_ptr<Piece> start(const Extent& extent, std::uint64_t wanted);
  bool make_room(std::uint64_t bytes);
  void abandon_own_requests();

  Url url_;
  HttpClient client_;
  std::mutex mutex_;
  std::list<std::shared_ptr<Piece>> pieces_;  // the one last used comes last
  std::map<std::string, Version> versions_;
  /// Whole files on disk, where the server would not send a range; the one last used comes last.
  std::list<std::pair<std::string, std::shared_ptr<Transfer>>> copies_;
  bool sent_a_range_ = false;
  bool ignored_a_range_ = false;
};

}  // namespace lodestream::zarr
