#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "lodestream/types.hpp"
#include "zarr/plain/array.hpp"

namespace lodestream::luxar {

struct Encoding;
using zarr::plain::Rows;

/// An array as its decoded values: `rows()` by `columns()` of them, or none if it is absent.
/// It is cheap to copy and keeps no data. Calls may run together.
class Channel {
 public:
  Channel() = default;
  Channel(zarr::plain::Array array, Encoding encoding);

  /// Whether the store has it. Of an absent one, only the sizes may be asked, and they are 0.
  explicit operator bool() const { return source_ != nullptr; }
  [[nodiscard]] std::uint64_t rows() const;
  [[nodiscard]] std::size_t columns() const;

  /// How messages name the array that holds the data.
  [[nodiscard]] std::string name() const;
  /// Ranges that start and end at multiples of this decode no chunk twice.
  [[nodiscard]] std::uint64_t chunk_rows() const;
  /// Whether all rows are the same, so that reading one is enough.
  [[nodiscard]] bool is_uniform() const;
  /// The type of the values before they were encoded.
  [[nodiscard]] zarr::plain::ScalarType origin() const;
  /// What its values lie within, if its encoding tells.
  [[nodiscard]] std::optional<Range> range() const;

  /// Decodes `rows` into `into`, row by row. Beyond that, it takes the memory of a chunk or two.
  /// A float array may hold NaN and infinities.
  /// @pre `into` has `rows.size() * columns()` places.
  /// @throws Error for a damaged chunk or a failed read.
  void read(Rows rows, std::span<float> into) const;
  /// The same for an array of whole numbers. One that does not fit reads as the largest that does.
  void read(Rows rows, std::span<std::uint32_t> into) const;
  void read(Rows rows, std::span<std::uint8_t> into) const;

  struct Part {
    const Channel* channel;
    Rows rows;
  };
  /// As `zarr::plain::Array::prefetch`, if `storage` is remote.
  static void prefetch(const zarr::Storage& storage, std::span<const Part> parts);

 private:
  struct Source;

  /// The rows of the array that hold `rows`.
  [[nodiscard]] Rows stored(Rows rows) const;

  std::shared_ptr<const Source> source_;
};

}  // namespace lodestream::luxar
