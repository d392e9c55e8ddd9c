#pragma once

#include <fmt/format.h>

#include <cerrno>
#include <filesystem>
#include <system_error>
#include <utility>

#include "lodestream/error.hpp"

namespace lodestream {

/// Throws `E` with a formatted message.
template <class E = Error, class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) {
  throw E(fmt::vformat(format.get(), fmt::make_format_args(args...)));
}

/// Throws `FileError` for the system call that has just set `errno`: "PATH: cannot ACTION: reason".
[[noreturn]] inline void fail_system(const std::filesystem::path& path, const char* action) {
  const int code = errno;
  const bool full = code == ENOSPC || code == EDQUOT || code == EFBIG;
  throw FileError(code, fmt::format("{}: cannot {}: {}{}", path.string(), action,
                                    std::generic_category().message(code),
                                    full ? "; free some space or write to another disk" : ""));
}

/// Throws `FileError` for an output that is in the way.
[[noreturn]] inline void fail_exists(
    const std::filesystem::path& output,
    const char* cause = "already exists; choose another name or pass --overwrite") {
  throw FileError(EEXIST, fmt::format("{}: {}", output.string(), cause));
}

}  // namespace lodestream
