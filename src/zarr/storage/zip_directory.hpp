#pragma once

// The structure of a zip file. libzip does not say where a member's bytes lie, and lets one thread
// read at a time, which rules out ranges fetched side by side.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "zarr/storage/archive.hpp"

namespace lodestream::zarr {

struct ZipMember {
  static constexpr std::uint16_t kStored = 0;
  static constexpr std::uint16_t kDeflated = 8;
  /// Of the header before its bytes, without the name and the extra fields that end it.
  static constexpr std::size_t kHeaderSize = 30;

  /// Its path below the root.
  std::string key;
  std::uint64_t header_offset = 0;
  std::uint64_t packed_size = 0;
  std::uint64_t size = 0;
  std::uint32_t checksum = 0;
  std::uint16_t method = kStored;
  std::uint16_t name_size = 0;
  bool encrypted = false;
  bool link = false;
};

/// The files of `archive`, sorted by key. Of several with one name, the last is taken.
[[nodiscard]] std::vector<ZipMember> read_zip_directory(const Archive& archive);

/// Where the bytes of `member` start, which takes a read. They all lie within the archive.
[[nodiscard]] std::uint64_t find_zip_data(const Archive& archive, const ZipMember& member);

}  // namespace lodestream::zarr
