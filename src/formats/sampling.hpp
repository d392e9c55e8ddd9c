#pragma once

#include <cstdint>

namespace lodestream::formats {

/// `total * part / whole`, rounded down and without overflow. The differences between the shares
/// of rising parts add up to exactly `total`.
[[nodiscard]] inline std::uint64_t share(std::uint64_t total, std::uint64_t part,
                                         std::uint64_t whole) {
  return static_cast<std::uint64_t>(static_cast<__uint128_t>(total) * part / whole);
}

}  // namespace lodestream::formats
