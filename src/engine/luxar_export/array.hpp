#pragma once

#include <span>
#include <vector>

#include "engine/luxar_export/json.hpp"
#include "zarr/array_writer.hpp"
#include "zarr/chunk_codec.hpp"

namespace lodestream::engine::luxar_export {

struct ArraySpec {
  std::string name;
  ScalarType type = ScalarType::f32;
  /// The shape of one row; empty for a single number.
  std::vector<std::uint64_t> row{};
  /// Absent for plain values.
  std::optional<Json> encoding{};
};

/// Writes a Zarr 3 array without shards, row after row. It holds one chunk at most.
class Array {
 public:
  /// A chunk has `chunk_rows`, a power of two, or fewer if rows are wide or few.
  Array(const zarr::Destination& group, ArraySpec spec, std::size_t chunk_rows,
        zarr::ChunkCodec& codec);

  [[nodiscard]] const std::string& name() const { return spec_.name; }
  [[nodiscard]] std::size_t rows() const { return size_ / row_size_; }
  /// Of the chunks that are written.
  [[nodiscard]] std::uint64_t digest() const { return digest_; }

  void set_encoding(Json encoding) { spec_.encoding = std::move(encoding); }
  void append(std::span<const std::byte> rows);
  /// Writes the last chunk and the metadata, and returns that. @pre There is a row.
  [[nodiscard]] Json finish();

 private:
  void write_chunk(std::span<const std::byte> values);

  zarr::Destination destination_;
  ArraySpec spec_;
  zarr::ArrayLayout layout_;
  zarr::ChunkCodec* codec_;
  std::size_t row_size_;
  std::size_t size_ = 0;
  std::size_t chunks_ = 0;
  std::uint64_t digest_ = 0;
  std::vector<std::byte> pending_;
};

}  // namespace lodestream::engine::luxar_export
