#include "zarr/storage.hpp"

#include <strings.h>

#include <algorithm>
#include <ranges>
#include <string_view>
#include <utility>

#include "base/fail.hpp"
#include "zarr/storage/archive.hpp"
#include "zarr/storage/keys.hpp"

namespace lodestream::zarr {

void Storage::read(const std::string& key, std::int64_t offset, std::span<std::byte> into) const {
  if (!read_if_present(key, offset, into)) fail_damaged(name_of(key), "missing");
}

std::string Storage::read_text(const std::string& key) const {
  std::optional<std::string> text = read_whole(key, kMaxMetadataSize);
  if (!text && is_remote()) fail("{}: the server has no such file; check the URL", name_of(key));
  if (!text) fail_damaged(name_of(key), "missing");
  return std::move(*text);
}

void fail_damaged(const std::string& place, const std::string& cause) {
  fail("{}: {}; the store is damaged: copy or build it again", place, cause);
}

void fail_too_large(const std::string& place, std::uint64_t limit) {
  fail("{}: larger than the limit of {} bytes", place, limit);
}

void check_key(const Storage& storage, const std::string& key) {
  // Some servers take a backslash for a slash.
  bool sound = !key.empty() && std::ranges::none_of(key, [](unsigned char letter) {
    return letter < ' ' || letter == '\\';
  });
  for (const auto part : std::views::split(key, '/')) {
    const std::string_view name(part.begin(), part.end());
    sound = sound && !name.empty() && name != "." && name != "..";
  }
  if (!sound) {
    fail_damaged(storage.name_of(""), fmt::format("{:?} is not a path inside the store", key));
  }
}

std::uint64_t start_of(std::int64_t offset, std::uint64_t length, std::uint64_t size,
                       const std::string& place) {
  const std::uint64_t start = static_cast<std::uint64_t>(offset) + (offset < 0 ? size : 0);
  if (start > size || length > size - start) {
    fail("{}: the file is truncated: it ends at byte {}", place, size);
  }
  return start;
}

bool is_url(const std::filesystem::path& source) {
  return ::strncasecmp(source.c_str(), "http://", 7) == 0 ||
         ::strncasecmp(source.c_str(), "https://", 8) == 0;
}

std::string shown_name(const std::filesystem::path& source) {
  return is_url(source) ? Url(source.native()).shown({}) : source.string();
}

bool is_zip(const std::filesystem::path& source) {
  return ::strcasecmp(std::filesystem::path(shown_name(source)).extension().c_str(), ".zip") == 0;
}

std::shared_ptr<Storage> open_storage(const std::filesystem::path& source) {
  if (is_url(source)) {
    const Url url(source.native());
    return is_zip(source) ? open_zip(open_web_archive(url)) : open_web_folder(url);
  }
  std::error_code ignored;
  return std::filesystem::is_directory(source, ignored) ? open_folder(source)
                                                        : open_zip(open_local_archive(source));
}

}  // namespace lodestream::zarr
