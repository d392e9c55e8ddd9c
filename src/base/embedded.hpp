// Files that the build has put into the program: see cmake/embed.cmake.
#pragma once

#include <optional>
#include <span>
#include <string_view>

namespace lodestream {

struct EmbeddedFile {
  const char* name;
  const char* begin;
  const char* end;
};

[[nodiscard]] inline std::optional<std::string_view> contents_of(
    std::span<const EmbeddedFile> files, std::string_view name) {
  for (const EmbeddedFile& file : files) {
    if (file.name == name) return std::string_view(file.begin, file.end);
  }
  return std::nullopt;
}

}  // namespace lodestream
