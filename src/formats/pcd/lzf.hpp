#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>

#include "base/file.hpp"

namespace lodestream::formats {

/// A stretch of a file that is compressed with LZF.
struct LzfBlock {
  std::uint64_t offset;
  std::uint64_t size;
  std::uint64_t inflated_size;
};

/// The most that a byte of LZF can stand for: three bytes copy 264.
inline constexpr std::uint64_t kMostLzfRatio = 88;

/// Hands the inflated bytes to `consume`, a piece at a time, which liblzf cannot do. Throws
/// `Error` as soon as they go past `inflated_size`, or if they fall short of it.
void inflate(const File& file, const LzfBlock& block,
             const std::function<void(std::span<const std::byte>)>& consume);

}  // namespace lodestream::formats
