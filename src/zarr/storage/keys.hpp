#pragma once

#include <cstdint>
#include <string>

#include "zarr/storage.hpp"

namespace lodestream::zarr {

/// Throws unless `key` names something below the root of `storage`.
void check_key(const Storage& storage, const std::string& key);

/// Where `length` bytes from `offset` start in `place`, a file of `size` bytes. A negative offset
/// counts back from its end. @throws Error if they do not lie within it.
[[nodiscard]] std::uint64_t start_of(std::int64_t offset, std::uint64_t length, std::uint64_t size,
                                     const std::string& place);

[[noreturn]] void fail_too_large(const std::string& place, std::uint64_t limit);

}  // namespace lodestream::zarr
