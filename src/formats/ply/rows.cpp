#include "formats/ply/rows.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "formats/ply/comments.hpp"
#include "formats/text.hpp"

namespace lodestream::formats::ply {
namespace {

/// Other programs expect floats for x, y and z, and bytes for colours that are `shallow` enough.
ScalarType type_for(const ExportColumn& column, bool shallow) {
  const Field& field = column.field;
  if (field.name == field_names::kColor && field.type == ScalarType::u16 && shallow)
    return ScalarType::u8;
  const bool as_stored = field.name == field_names::kPosition ? field.type == ScalarType::f32
                                                              : !type_name(field.type).empty();
  return column.is_plain() && as_stored ? field.type : ScalarType::f64;
}

/// Writes one property of each of `records`, which is stored as a `T`.
template <class T>
void encode(const VertexRows::Property& property, std::span<const std::byte> records,
            std::size_t record_size, std::byte* rows, std::size_t row_size, const File& output) {
  const ExportColumn& source = property.source;
  const auto each = [&](auto convert) {
    const std::byte* from = records.data() + source.field.offset;
    std::byte* to = rows + property.offset;
    for (std::size_t at = 0; at < records.size(); at += record_size, to += row_size) {
      store(to, convert(load<T>(from + at)));
    }
  };
  const bool as_stored = source.is_plain() && property.type == source.field.type;
  if constexpr (std::is_same_v<T, std::uint8_t>) {
    if (source.field.bits != 0) {
      const auto bits = [first = source.field.first_bit, mask = (1U << source.field.bits) - 1](
                            T byte) { return static_cast<T>((byte >> first) & mask); };
      return as_stored ? each(bits) : each([&](T byte) { return source.value(bits(byte)); });
    }
  }
  if (as_stored) return each([](T stored) { return stored; });
  if constexpr (std::is_same_v<T, std::uint16_t>) {
    if (property.type == ScalarType::u8) {
      return each([](T stored) { return static_cast<std::uint8_t>(stored); });
    }
  }
  each([&](T stored) {
    if constexpr (std::is_integral_v<T> && sizeof(T) == sizeof(double)) {
      if (source.is_plain() && static_cast<long double>(stored) != static_cast<double>(stored)) {
        fail(
            "{}: {} has integers too long for PLY, such as {}; export to .csv, or build without it",
            output.path().string(), source.name, stored);
      }
    }
    return source.value(static_cast<double>(stored));
  });
}

}  // namespace

VertexRows::VertexRows(Schema schema, const RecordSource& source, const File& output,
                       Monitor& monitor)
    : output_(output) {
  const bool shallow = std::ranges::count(source.color_depths(), 16) == 0;
  schema.axis_names = {"x", "y", "z"};
  UniqueNames names;
  std::vector<std::string> texts;
  for (const ExportColumn& column : export_columns(schema)) {
    if (column.is_text() || column.field.categorical) texts.push_back(column.name);
    if (column.is_text()) continue;
    const ScalarType type = type_for(column, shallow);
    properties_.push_back({column, names.claim(as_word(column.name)), type, row_size_});
    row_size_ += size_of(type);
  }
  if (!texts.empty()) {
    monitor.warn(
        fmt::format("{}: PLY has no text, so columns such as \"{}\" are numbered or left out{}",
                    output.path().string(), excerpt(texts.front()),
                    schema.kind == ElementKind::points ? "; export to .csv to keep them" : ""));
  }
}

std::string VertexRows::declarations() const {
  std::string lines;
  for (const Property& property : properties_) {
    lines += fmt::format("property {} {}\n", type_name(property.type), property.name);
  }
  return lines;
}

void VertexRows::add(std::span<const std::byte> records, std::size_t record_size,
                     std::string& into) const {
  if (records.empty()) return;
  std::byte* rows = grow(into, records.size() / record_size * row_size_);
  for (const Property& property : properties_) {
    visit(property.source.field.type,
          [&]<class T>(T) { encode<T>(property, records, record_size, rows, row_size_, output_); });
  }
}

}  // namespace lodestream::formats::ply
