#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "scene/schema.hpp"

namespace lodestream {

/// What a format needs, beyond the records, to write a file like the one that was read: for LAS,
/// the header and its variable-length records. The store keeps it without looking inside.
struct FormatHeader {
  std::string format;  ///< such as "las"; empty if there is none
  std::vector<std::byte> bytes;
};

/// The elements of one layer, as records laid out by `schema()`, in parts that can be read
/// independently and at the same time. Users' files and stores both appear as one.
/// Bad data throws `Error`.
class RecordSource {
 public:
  using Consumer = std::function<void(std::span<const std::byte> records)>;

  virtual ~RecordSource() = default;

  [[nodiscard]] virtual const Schema& schema() const = 0;
  /// The number of records in all parts together. Where only reading tells, as with text, it is an
  /// estimate that errs on the high side.
  [[nodiscard]] virtual std::uint64_t count() const = 0;
  /// Parts hold some tens of thousands of records where the format allows it.
  [[nodiscard]] virtual std::size_t part_count() const = 0;

  /// Hands the records of `part` to `consume`, in order, in as many pieces as it takes. Each
  /// piece starts at the start of `scratch`, which must hold one record at least.
  /// Calls with different `scratch` may run together.
  virtual void read(std::size_t part, std::span<std::byte> scratch,
                    const Consumer& consume) const = 0;

  /// Roughly `wanted` records from all over the source, as evenly as is cheap: this should cost
  /// under a hundredth of reading everything. Never empty unless the source is; always the same.
  [[nodiscard]] virtual std::vector<std::byte> sample(std::size_t wanted) const = 0;

  /// For each input file, how many bits of its colour fields are in use: 8, 16, 1 for fractions of
  /// one, or 0 where there is no colour or all of it is black. Valid once every part has been read.
  [[nodiscard]] virtual std::vector<std::uint8_t> color_depths() const = 0;

  /// How many elements were left out for want of a finite position or dimension.
  /// Valid once every part has been read.
  [[nodiscard]] virtual std::uint64_t dropped() const { return 0; }

  /// The texts of a categorical field, by stored number. Valid once every part has been read.
  /// Those in `sample` are always numbered alike; the rest may come in any order.
  [[nodiscard]] virtual std::vector<std::string> labels(const Field& /*field*/) const { return {}; }

  [[nodiscard]] virtual FormatHeader header() const = 0;
};

}  // namespace lodestream
