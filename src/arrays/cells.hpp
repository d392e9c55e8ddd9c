#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "formats/bytes.hpp"
#include "formats/table/table.hpp"
#include "lodestream/arrays.hpp"

namespace lodestream::arrays {

/// What messages call rows in memory.
inline constexpr const char* kName = "the data";

/// `column` as a table describes it.
[[nodiscard]] formats::Column describe(const ArrayColumn& column);

/// Holds the values of one column where they cannot be used as they lie. Each result lasts until
/// the next call of the same function.
class CellBuffer {
 public:
  /// `count` rows from `first` on, as numbers of the type that `describe` gives, or as texts.
  [[nodiscard]] formats::Cells decode(const ArrayColumn& column, std::size_t first,
                                      std::size_t count);
  /// @pre `to` is the `common_type` of both.
  [[nodiscard]] formats::Cells widen(const formats::Cells& cells, std::size_t count,
                                     ScalarType from, ScalarType to);

  formats::Bytes bytes;
  std::vector<std::string_view> texts;

 private:
  formats::Bytes widened_;
};

/// Appends `count` numbers of `type`, as they are.
void append_numbers(formats::Bytes& bytes, const formats::Cells& cells, ScalarType type,
                    std::size_t count);

/// Writes `count` numbers of `type` to every `step`th of `into`, rounding them if need be.
template <class T>
void cast_cells(const formats::Cells& cells, ScalarType type, std::size_t count, T* into,
                std::size_t step = 1) {
  visit(type, [&]<class From>(From) {
    for (std::size_t row = 0; row < count; ++row) {
      into[row * step] = static_cast<T>(formats::load<From>(cells.numbers + row * cells.stride));
    }
  });
}

}  // namespace lodestream::arrays
