#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "base/file.hpp"
#include "formats/bytes.hpp"
#include "formats/las/header.hpp"

namespace lodestream::formats::las {

/// A run of points that can be read without the others.
struct Chunk {
  std::uint64_t offset = 0;
  std::uint64_t size = 0;  ///< in bytes
  std::uint64_t count = 0;
};

/// How the points of a LAZ file are compressed: the content of its LASzip record.
struct Compression {
  enum class Layout : std::uint16_t { unchunked = 1, chunked = 2, layered = 3 };

  /// A part of the point that has a coder of its own.
  struct Item {
    std::uint16_t type, size, version;
    bool operator==(const Item&) const = default;
  };

  std::uint8_t point_format = 0;
  std::uint16_t record_size = 0;
  Layout layout = Layout::chunked;
  std::uint32_t chunk_points = 0;
  std::vector<Item> items;

  /// What `header`, which was read from `file`, says.
  [[nodiscard]] static Compression read(const File& file, const Header& header);
  /// What every LAZ reader expects for such points.
  [[nodiscard]] static Compression usual(std::uint8_t point_format, std::uint16_t record_size);

  [[nodiscard]] Vlr to_vlr() const;
};

/// The chunks that hold points, checked against the header's count and the size of the file.
[[nodiscard]] std::vector<Chunk> read_chunk_table(const File& file, const Header& header,
                                                  const Compression& compression);

/// The table that follows chunks of these sizes, all but the last of them full.
[[nodiscard]] Bytes encode_chunk_table(const std::vector<std::uint32_t>& sizes);

/// Decompresses one chunk from its start. Damage that shows throws `Error`.
class ChunkDecoder {
 public:
  /// `file` must outlive the decoder.
  ChunkDecoder(const File& file, const Compression& compression, const Chunk& chunk);
  ~ChunkDecoder();

  /// Fills `records` with the next points.
  void decode(std::span<std::byte> records);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// `records` as one chunk. @pre `compression` is `usual`, and there is a record at least.
[[nodiscard]] Bytes encode_chunk(const Compression& compression,
                                 std::span<const std::byte> records);

}  // namespace lodestream::formats::las
