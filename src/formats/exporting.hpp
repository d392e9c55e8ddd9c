#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "base/file.hpp"
#include "base/workers.hpp"
#include "formats/bytes.hpp"
#include "lodestream/monitor.hpp"
#include "scene/record_source.hpp"

/// What the formats that are written row by row have in common.
namespace lodestream::formats {

/// One number or text of each record, as users see it.
class ExportColumn {
 public:
  ExportColumn(std::string title, const Field& of, std::uint32_t component);

  /// Whether the stored number is the value itself.
  [[nodiscard]] bool is_plain() const { return field.scale == 1 && field.shift == 0; }
  [[nodiscard]] bool is_text() const { return field.components > 1; }

  /// @pre `T` is the type of the field.
  template <class T>
  [[nodiscard]] T stored(const std::byte* record) const {
    if constexpr (std::is_same_v<T, std::uint8_t>) {
      if (field.bits != 0) {
        return (load<T>(record + field.offset) >> field.first_bit) & ((1U << field.bits) - 1);
      }
    }
    return load<T>(record + field.offset);
  }

  /// What a stored number means. On a decimal grid it is the double nearest to the decimal.
  [[nodiscard]] double value(double stored) const {
    return divisor_ != 0 ? (stored + steps_) / divisor_ : (stored * field.scale) + field.shift;
  }

  /// On a grid with a whole number of steps in a unit, that number; otherwise 0.
  [[nodiscard]] double steps_in_a_unit() const { return divisor_; }
  /// On such a grid, how many steps from 0 a stored number lies.
  [[nodiscard]] double steps(double stored) const { return stored + steps_; }

  std::string name;
  Field field;  ///< narrowed to this one value

 private:
  double divisor_ = 0;  ///< the steps in a unit, if they are a whole number
  double steps_ = 0;    ///< the shift, in steps
};

/// The axes, the colour channels and every attribute of `schema` but the number of the source file.
[[nodiscard]] std::vector<ExportColumn> export_columns(const Schema& schema);

/// Makes `rows` longer by `size` bytes, and returns the first of them.
[[nodiscard]] inline std::byte* grow(std::string& rows, std::size_t size) {
  rows.resize(rows.size() + size);
  return reinterpret_cast<std::byte*>(rows.data()) + (rows.size() - size);
}

/// Hands all records to `take` in the order of the parts, one call at a time, while the other
/// workers read ahead.
void read_in_order(const RecordSource& source, Workers& workers, Monitor& monitor,
                   const RecordSource::Consumer& take);

/// Appends what `encode` makes of all records to `output`, from `offset` on, in the order of the
/// parts. Colours of files that differ in depth are first brought to one. Returns the count.
std::uint64_t write_records(
    const RecordSource& source, const File& output, std::uint64_t offset, Workers& workers,
    Monitor& monitor,
    const std::function<void(std::span<const std::byte> records, std::string& into)>& encode);

}  // namespace lodestream::formats
