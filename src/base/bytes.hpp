#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace lodestream {

/// Reads a size such as `512MiB`, `1.5 GB` or `4096`, in any case. `K`, `M`, `G` and `T` alone are
/// powers of 1024, as they are to job schedulers. @throws UsageError
[[nodiscard]] std::uint64_t parse_bytes(std::string_view text);

/// A short size that `parse_bytes` reads as `bytes` or a little more.
[[nodiscard]] std::string format_bytes(std::uint64_t bytes);

/// The memory that this process may use: the machine's, or less under a container's or job's limit.
[[nodiscard]] std::uint64_t available_memory();

}  // namespace lodestream
