#include "scene/splat_record.hpp"

#include <cstddef>

namespace lodestream {

Schema splat_schema(int degree) {
  using Record = SplatRecord;
  Schema schema;
  schema.kind = ElementKind::splats;
  const auto add = [&](std::string_view name, ScalarType type, std::uint32_t components,
                       double steps = 1, double shift = 0) {
    schema.fields.push_back({.name = std::string(name),
                             .type = type,
                             .offset = static_cast<std::uint32_t>(schema.record_size),
                             .components = components,
                             .scale = 1 / steps,
                             .shift = shift});
    schema.record_size += components * size_of(type);
  };
  add(field_names::kPosition, ScalarType::f32, 3);
  add(field_names::kLogScale, ScalarType::u16, 3, Record::kStepsPerLogScale,
      Record::kLeastLogScale);
  add(field_names::kRotation, ScalarType::i16, 4, Record::kStepsPerRotation);
  add(field_names::kOpacity, ScalarType::u16, 1, Record::kStepsPerOpacity);
  add(field_names::kColor, ScalarType::i16, 3, Record::kStepsPerColor);
  if (degree > 0) {
    add(field_names::kHarmonics, ScalarType::i16, harmonics_of_degree(degree),
        Record::kStepsPerColor);
  }
  return schema;
}

int splat_degree(const Schema& schema) {
  for (int degree = kMaxSplatDegree; degree >= 0; --degree) {
    const std::vector<Field> own = splat_schema(degree).fields;
    if (std::ranges::mismatch(own, schema.fields).in1 == own.end()) return degree;
  }
  return -1;
}

}  // namespace lodestream
