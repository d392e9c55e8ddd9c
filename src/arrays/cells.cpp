#include "arrays/cells.hpp"

#include <algorithm>

#include "formats/field_copier.hpp"
#include "formats/table/numbers.hpp"

namespace lodestream::arrays {
namespace {

ScalarType decoded_type(NumberType type) {
  static_assert(static_cast<int>(NumberType::f64) == static_cast<int>(ScalarType::f64));
  return type == NumberType::f16 ? ScalarType::f32 : static_cast<ScalarType>(type);
}

template <class Stored, class T>
void gather(const ArrayColumn& column, const std::byte* from, std::size_t count, std::byte* into) {
  for (std::ptrdiff_t row = 0; row < static_cast<std::ptrdiff_t>(count); ++row) {
    auto bytes = formats::load<std::array<std::byte, sizeof(Stored)>>(from + row * column.stride);
    if (column.big_endian) std::ranges::reverse(bytes);
    formats::store(into + row * sizeof(T), static_cast<T>(formats::load<Stored>(bytes.data())));
  }
}

}  // namespace

formats::Column describe(const ArrayColumn& column) {
  using Kind = formats::Column::Kind;
  return {column.name, column.text ? Kind::text : Kind::number, decoded_type(column.type),
          column.unit, column.list};
}

formats::Cells CellBuffer::decode(const ArrayColumn& column, std::size_t first, std::size_t count) {
  if (column.text) {
    texts.resize(count);
    for (std::size_t row = 0; row < count; ++row) texts[row] = column.text(first + row);
    return {.texts = texts.data()};
  }
  const ScalarType type = decoded_type(column.type);
  const auto* from = static_cast<const std::byte*>(column.data) +
                     static_cast<std::ptrdiff_t>(first) * column.stride;
  if (!column.number && !column.big_endian && column.stride >= 0 && column.type != NumberType::f16)
    return {from, static_cast<std::size_t>(column.stride)};

  bytes.resize(count * size_of(type));
  visit(type, [&]<class T>(T) {
    if (column.number) {
      for (std::size_t row = 0; row < count; ++row)
        formats::store(&bytes[row * sizeof(T)], static_cast<T>(column.number(first + row)));
    } else if (column.type == NumberType::f16) {
      gather<_Float16, float>(column, from, count, bytes.data());
    } else {
      gather<T, T>(column, from, count, bytes.data());
    }
  });
  return {bytes.data(), size_of(type)};
}

formats::Cells CellBuffer::widen(const formats::Cells& cells, std::size_t count, ScalarType from,
                                 ScalarType to) {
  if (cells.texts != nullptr || from == to) return cells;
  widened_.resize(count * size_of(to));
  if (to == ScalarType::f64) {  // which is also where integers go that nothing else holds
    cast_cells(cells, from, count, reinterpret_cast<double*>(widened_.data()));
  } else {
    std::ignore = formats::convert(cells, from, '.', count, {widened_.data(), size_of(to), to});
  }
  return {widened_.data(), size_of(to)};
}

void append_numbers(formats::Bytes& bytes, const formats::Cells& cells, ScalarType type,
                    std::size_t count) {
  const std::size_t size = size_of(type);
  if (cells.stride == size) return formats::append(bytes, std::span(cells.numbers, count * size));
  const std::size_t start = bytes.size();
  bytes.resize(start + count * size);
  formats::copy_strided(cells.numbers, cells.stride, bytes.data() + start, size, size, count);
}

}  // namespace lodestream::arrays
