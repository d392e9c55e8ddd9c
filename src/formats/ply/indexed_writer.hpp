#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>

#include "formats/exporting.hpp"

namespace lodestream::formats::ply {

/// A file of vertices, and of edges or faces that number them.
struct IndexedFile {
  /// The header, from its second comment on. Its length must depend only on that of `vertices`.
  std::function<std::string(const std::string& vertices)> header;
  /// Appends the vertices that are new in `records`, and their edges or faces. It is given all
  /// records in order, one call at a time, and returns the number of vertices so far.
  std::function<std::uint64_t(std::span<const std::byte> records, std::string& vertices,
                              std::string& elements)>
      add;
};

/// Reads `source` once. The edges or faces wait in a temporary file beside `output`.
void write_indexed(const IndexedFile& file, const RecordSource& source, const File& output,
                   Workers& workers, Monitor& monitor);

/// A quick hash of 8 bytes or more, such as a vertex.
[[nodiscard]] inline std::uint64_t hash_of(const std::byte* bytes, std::size_t size) {
  const auto mix = [](std::uint64_t word) {
    const __uint128_t product = __uint128_t{word} * 0x9E3779B97F4A7C15U;
    return static_cast<std::uint64_t>(product ^ (product >> 64));
  };
  std::uint64_t hash = 0;
  for (std::size_t at = 0; at + 8 < size; at += 8)
    hash = mix(hash ^ load<std::uint64_t>(bytes + at));
  return mix(mix(hash ^ load<std::uint64_t>(bytes + size - 8)));
}

}  // namespace lodestream::formats::ply
