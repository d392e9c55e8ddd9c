#pragma once

#include <filesystem>
#include <memory>

#include "zarr/storage.hpp"
#include "zarr/storage/url.hpp"

namespace lodestream::zarr {

/// The one file that holds a zipped hierarchy. Calls may run together.
class Archive {
 public:
  /// So many of its last bytes are at hand once it is open.
  static constexpr std::uint32_t kTail = 128 << 10;

  virtual ~Archive() = default;

  [[nodiscard]] virtual std::string name() const = 0;
  [[nodiscard]] virtual std::uint64_t size() const = 0;
  /// Fills all of `into`, or throws.
  virtual void read(std::uint64_t offset, std::span<std::byte> into) const = 0;
  /// As in `Storage`. The keys are empty.
  [[nodiscard]] virtual bool is_remote() const { return false; }
  virtual void prefetch(std::span<const Extent> /*extents*/) const {}
};

[[nodiscard]] std::unique_ptr<Archive> open_local_archive(const std::filesystem::path& path);
[[nodiscard]] std::unique_ptr<Archive> open_web_archive(Url url);

[[nodiscard]] std::shared_ptr<Storage> open_zip(std::unique_ptr<Archive> archive);
[[nodiscard]] std::shared_ptr<Storage> open_web_folder(Url url);

}  // namespace lodestream::zarr
