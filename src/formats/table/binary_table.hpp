#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "formats/table/table.hpp"

namespace lodestream::formats {

/// How the values of one column are stored.
struct Storage {
  enum class Coding : std::uint8_t {
    plain,  ///< the column's own type
    half,   ///< 16-bit floats, for a column of `f32`
    bytes,  ///< text, padded with zeros
    utf32,  ///< the same in UTF-32
  };

  std::uint64_t offset = 0;  ///< in a row
  std::uint32_t size = 0;
  bool big_endian = false;
  Coding coding = Coding::plain;
};

/// Rows of a fixed size, or a stretch of such rows for each few columns.
struct Plane {
  std::uint64_t start = 0;
  std::uint64_t row_size = 0;
  std::vector<Storage> columns{};
};

/// Fills `into` with the bytes from `offset` on.
using ByteReader = std::function<void(std::uint64_t offset, std::span<std::byte> into)>;

struct BinaryBody {
  std::vector<Plane> planes;  ///< their columns, in order, are those of the table
  /// Makes a reader for one thread; null for one of the table's own file.
  std::function<ByteReader()> open{};
  bool one_part = false;  ///< because `open` is dear
};

/// A table of `about.rows` rows. Fills in the parts of `about`.
[[nodiscard]] std::unique_ptr<Table> make_binary_table(Table::Description about, BinaryBody body);

/// Refuses a file in which `space` bytes cannot hold `rows` of `row_size`, or hold over `slack`
/// more. A header can so claim nothing that the file does not back.
void require_room(const std::filesystem::path& path, std::uint64_t rows, std::uint64_t row_size,
                  std::uint64_t space, std::uint64_t slack);

}  // namespace lodestream::formats
