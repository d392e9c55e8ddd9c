#include <algorithm>

#include "base/fail.hpp"
#include "formats/exporting.hpp"
#include "formats/ply/comments.hpp"
#include "formats/tables.hpp"
#include "formats/text.hpp"

namespace lodestream::formats {
namespace {

struct Property {
  ExportColumn source;
  ScalarType type;
  std::size_t offset;
};

/// Other programs expect floats for x, y and z, and bytes for colours that are `shallow` enough.
ScalarType type_for(const ExportColumn& column, bool shallow) {
  const Field& field = column.field;
  if (field.name == field_names::kColor && field.type == ScalarType::u16 && shallow)
    return ScalarType::u8;
  const bool as_stored = field.name == field_names::kPosition ? field.type == ScalarType::f32
                                                              : !ply::type_name(field.type).empty();
  return column.is_plain() && as_stored ? field.type : ScalarType::f64;
}

/// Writes one property of each of `records`.
void encode(const Property& property, std::span<const std::byte> records, std::size_t record_size,
            std::byte* rows, std::size_t row_size, const File& output) {
  const ExportColumn& source = property.source;
  const bool as_stored = source.is_plain() && property.type == source.field.type;
  visit(source.field.type, [&]<class T>(T) {
    std::byte* to = rows + property.offset;
    for (std::size_t at = 0; at < records.size(); at += record_size, to += row_size) {
      const T stored = source.stored<T>(&records[at]);
      if (as_stored) {
        store(to, stored);
        continue;
      }
      if (property.type == ScalarType::u8) {
        store(to, static_cast<std::uint8_t>(stored));
        continue;
      }
      if (std::is_integral_v<T> && source.is_plain() &&
          static_cast<long double>(stored) != static_cast<double>(stored)) {
        fail("{}: {} has integers too long for PLY, such as {}; export to .csv",
             output.path().string(), source.name, +stored);
      }
      store(to, source.value(static_cast<double>(stored)));
    }
  });
}

}  // namespace

void write_ply(const RecordSource& source, const File& output, Workers& workers, Monitor& monitor) {
  const Schema& schema = source.schema();
  std::vector<Property> properties;
  std::size_t row_size = 0;
  std::string declarations;
  UniqueNames names;

  const bool shallow = std::ranges::count(source.color_depths(), 16) == 0;
  Schema spatial = schema;
  spatial.axis_names = {"x", "y", "z"};
  std::vector<std::string> texts;
  for (const ExportColumn& column : export_columns(spatial)) {
    if (column.is_text() || column.field.categorical) texts.push_back(column.name);
    if (column.is_text()) continue;
    const ScalarType type = type_for(column, shallow);
    declarations += fmt::format("property {} {}\n", ply::type_name(type),
                                names.claim(ply::as_word(column.name)));
    properties.push_back({column, type, row_size});
    row_size += size_of(type);
  }
  if (!texts.empty()) {
    monitor.warn(
        fmt::format("{}: PLY has no text, so columns such as \"{}\" are numbered or left out; "
                    "export to .csv to "
                    "keep them",
                    output.path().string(), excerpt(texts.front())));
  }

  const std::string header =
      fmt::format("ply\nformat binary_little_endian 1.0\nelement vertex {}\n{}end_header\n",
                  source.count(), declarations);
  output.write_text(header);
  const std::uint64_t written =
      write_records(source, output, header.size(), workers, monitor,
                    [&](std::span<const std::byte> records, std::string& into) {
                      const std::size_t start = into.size();
                      into.resize(start + (records.size() / schema.record_size * row_size));
                      for (const Property& property : properties) {
                        encode(property, records, schema.record_size,
                               reinterpret_cast<std::byte*>(&into[start]), row_size, output);
                      }
                    });
  if (written != source.count()) {
    fail("{}: the scene has {} points, not the {} that it counts; build it again",
         output.path().string(), written, source.count());
  }
}

}  // namespace lodestream::formats
