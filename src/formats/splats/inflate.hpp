#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "base/file.hpp"

namespace lodestream::formats::splats {

/// A compressed stretch of a file, read from its start in a fixed amount of memory.
class Inflater {
 public:
  enum class Codec : std::uint8_t { gzip, zstd };

  /// `file` must outlive it.
  [[nodiscard]] static std::unique_ptr<Inflater> open(Codec codec, const File& file,
                                                      std::uint64_t begin, std::uint64_t end);
  virtual ~Inflater() = default;

  /// Fills `into`, or as much of it as is left, and returns that part. A stream that is damaged or
  /// cut short is an error.
  [[nodiscard]] virtual std::span<std::byte> read(std::span<std::byte> into) = 0;
};

}  // namespace lodestream::formats::splats
