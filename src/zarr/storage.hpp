#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace lodestream::zarr {

/// Bytes of a file. A negative `offset` counts back from its end.
struct Extent {
  std::string key;
  std::int64_t offset = 0;
  std::uint64_t size = 0;
  /// All of a file that has `size` bytes at most, as `read_whole` takes it.
  bool whole = false;
};

/// Where the files of a hierarchy come from. Calls may run together.
///
/// A key is a path below the root, of names joined by single slashes. One that could lead out of
/// the root throws `Error`, as does every failure: a file is "absent" only if the storage says that
/// there is no such file. A read that waits can be cancelled: see `StopScope`.
class Storage {
 public:
  virtual ~Storage() = default;

  /// How messages name the file of `key`, or the root if it is empty. It holds no credentials.
  [[nodiscard]] virtual std::string name_of(const std::string& key) const = 0;

  /// All of a file, or nothing if it is absent. One of more than `limit` bytes is refused.
  [[nodiscard]] virtual std::optional<std::string> read_whole(const std::string& key,
                                                              std::uint64_t limit) const = 0;
  /// Fills `into` from `offset`, which counts back from the end if it is negative. False if the
  /// file is absent; one that is too short throws.
  [[nodiscard]] virtual bool read_if_present(const std::string& key, std::int64_t offset,
                                             std::span<std::byte> into) const = 0;

  /// The names of the files and folders right in `folder` ("" is the root), sorted. Nothing if the
  /// storage cannot tell, as a web server cannot.
  [[nodiscard]] virtual std::optional<std::vector<std::string>> list(
      const std::string& /*folder*/) const {
    return std::nullopt;
  }

  /// Whether reads take a round trip, so that `prefetch` is worth the trouble.
  [[nodiscard]] virtual bool is_remote() const { return false; }
  /// False where reading a part of `key` costs as much as reading all of it.
  [[nodiscard]] virtual bool reads_in_parts(const std::string& /*key*/) const { return true; }
  /// Starts to fetch all of `extents` at once, and returns. Reads that lie within them then share
  /// one round trip. It is only a hint: memory stays bounded, and it is the reads that fail.
  virtual void prefetch(std::span<const Extent> /*extents*/) const {}

  /// While anybody holds what this returns, files that are read in parts stay open from one read
  /// to the next, which spares a network file system its round trips. For a burst of reads: an open
  /// file takes room even if it is deleted, and one that is replaced is noticed a second late.
  [[nodiscard]] virtual std::shared_ptr<const void> keep_open() const { return nullptr; }

  /// Like `read_if_present`, for a file without which the store is damaged.
  void read(const std::string& key, std::int64_t offset, std::span<std::byte> into) const;
  /// Like `read_whole`, for metadata without which the store is damaged.
  [[nodiscard]] std::string read_text(const std::string& key) const;
};

/// The limit for a file of metadata.
inline constexpr std::uint64_t kMaxMetadataSize = 16 << 20;

/// Throws the `Error` for a store in which `place` is wrong because of `cause`.
[[noreturn]] void fail_damaged(const std::string& place, const std::string& cause);

/// Whether `source` starts with `http://` or `https://`, in any case.
[[nodiscard]] bool is_url(const std::filesystem::path& source);

/// Whether the name of `source`, a path or a URL, ends in `.zip`, in any case.
[[nodiscard]] bool is_zip(const std::filesystem::path& source);
/// How messages name `source`: a URL is without its user, password and query.
[[nodiscard]] std::string shown_name(const std::filesystem::path& source);

/// The hierarchy in a local folder.
[[nodiscard]] std::shared_ptr<Storage> open_folder(const std::filesystem::path& root);

/// The hierarchy in a folder or a zip file, on this machine or at a URL. Where all of a zip file
/// lies in one folder, that folder is the root.
[[nodiscard]] std::shared_ptr<Storage> open_storage(const std::filesystem::path& source);

}  // namespace lodestream::zarr
