#include "formats/las/fields.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>

#include "formats/field_copier.hpp"
#include "formats/text.hpp"

namespace lodestream::formats::las {
namespace {

using enum ScalarType;

/// One entry of an extra-bytes record.
struct Descriptor {
  std::uint16_t reserved = 0;
  /// 0 for as many plain bytes as `options` says. Otherwise, less one: the `ScalarType`, plus ten
  /// for each component after the first.
  std::uint8_t type = 0;
  std::uint8_t options = 0;
  std::array<char, 32> name{};
  std::uint32_t unused = 0;
  std::array<std::uint64_t, 9> no_data_min_and_max{};
  std::array<double, 3> scale{};
  std::array<double, 3> offset{};
  std::array<char, 32> description{};
};
static_assert(sizeof(Descriptor) == 192);

constexpr std::uint8_t kHasMinAndMax = 2 | 4;
constexpr std::uint8_t kHasScale = 8;
constexpr std::uint8_t kHasOffset = 16;
constexpr int kScalarTypes = 10;
constexpr std::string_view kUnnamed = "extra_bytes";

/// One field, or one for each component where the components are scaled differently.
std::vector<Field> fields_of(const Descriptor& descriptor) {
  std::string name = to_utf8({descriptor.name.data(), descriptor.name.size()});
  name.erase(name.find_last_not_of(' ') + 1);
  if (name.empty()) name = kUnnamed;
  if (descriptor.type == 0) return {{.name = name, .components = descriptor.options}};

  std::vector<Field> fields;
  for (int index = 0; index <= (descriptor.type - 1) / kScalarTypes; ++index) {
    Field field{.name = name, .type = ScalarType((descriptor.type - 1) % kScalarTypes)};
    const double scale = descriptor.scale.at(index);
    const double shift = descriptor.offset.at(index);
    if ((descriptor.options & kHasScale) != 0 && std::isnormal(scale)) field.scale = scale;
    if ((descriptor.options & kHasOffset) != 0 && std::isfinite(shift)) field.shift = shift;
    fields.push_back(field);
  }
  if (std::ranges::count(fields, fields.front()) == std::ssize(fields)) {
    fields.front().components = static_cast<std::uint32_t>(fields.size());
    fields.resize(1);
  } else {
    for (int index = 0; Field& field : fields) field.name += fmt::format("_{}", index++);
  }
  return fields;
}

/// The descriptors of all extra-bytes records, as far as they are of known types.
std::vector<Descriptor> descriptors_of(const Header& header) {
  std::vector<Descriptor> descriptors;
  for (const Vlr& vlr : header.vlrs) {
    if (!vlr.is(kExtraBytesVlr)) continue;
    for (std::size_t index = 0; index < vlr.data.size() / sizeof(Descriptor); ++index) {
      const auto descriptor = load<Descriptor>(&vlr.data[index * sizeof(Descriptor)]);
      if (descriptor.type > 3 * kScalarTypes) return descriptors;
      if (descriptor.type != 0 || descriptor.options != 0) descriptors.push_back(descriptor);
    }
  }
  return descriptors;
}

/// Describes as many of the components of `field` as one descriptor can.
Descriptor describe(const Field& field) {
  Descriptor descriptor;
  field.name.copy(descriptor.name.data(), descriptor.name.size());
  if (field.components > 3) {
    descriptor.options = static_cast<std::uint8_t>(std::min(byte_size(field), 255U));
    return descriptor;
  }
  descriptor.type = static_cast<std::uint8_t>(1 + static_cast<int>(field.type) +
                                              (kScalarTypes * (field.components - 1)));
  if (field.scale != 1 || field.shift != 0) {
    descriptor.options = kHasScale | kHasOffset;
    std::fill_n(descriptor.scale.begin(), field.components, field.scale);
    std::fill_n(descriptor.offset.begin(), field.components, field.shift);
  }
  return descriptor;
}

}  // namespace

std::vector<Field> standard_fields(const PointFormat& format) {
  std::vector<Field> fields;
  std::uint32_t offset = 0;
  const auto add = [&](std::string_view name, ScalarType type, std::uint32_t components = 1) {
    fields.push_back({std::string(name), type, offset, components});
    offset += byte_size(fields.back());
  };
  const auto add_byte = [&](std::initializer_list<std::pair<const char*, std::uint8_t>> parts) {
    std::uint8_t first_bit = 0;
    for (const auto& [name, bits] : parts) {
      fields.push_back({name, u8, offset, 1, first_bit, bits});
      first_bit += bits;
    }
    ++offset;
  };

  add(field_names::kPosition, i32, 3);
  add("intensity", u16);
  // clang-format off
  if (format.extended) {
    add_byte({{"return_number", 4}, {"number_of_returns", 4}});
    add_byte({{"synthetic", 1}, {"key_point", 1}, {"withheld", 1}, {"overlap", 1},
              {"scanner_channel", 2}, {"scan_direction_flag", 1}, {"edge_of_flight_line", 1}});
    add("classification", u8);
    add("user_data", u8);
    add("scan_angle", i16);
  } else {
    add_byte({{"return_number", 3}, {"number_of_returns", 3},
              {"scan_direction_flag", 1}, {"edge_of_flight_line", 1}});
    add_byte({{"classification", 5}, {"synthetic", 1}, {"key_point", 1}, {"withheld", 1}});
    add("scan_angle_rank", i8);
    add("user_data", u8);
  }
  // clang-format on
  add("point_source_id", u16);
  if (format.time) add("gps_time", f64);
  if (format.color) add(field_names::kColor, u16, 3);
  if (format.nir) add("nir", u16);
  if (format.waveform) {
    add("wavepacket_index", u8);
    add("wavepacket_offset", u64);
    add("wavepacket_size", u32);
    for (const char* name : {"return_point_wave_location", "x_t", "y_t", "z_t"}) add(name, f32);
  }
  return fields;
}

Schema schema_of(const Header& header) {
  const HeaderBlock& block = header.block;
  const PointFormat& format = kPointFormats.at(block.point_format);
  Schema schema;
  schema.record_size = block.record_size;
  schema.fields = standard_fields(format);
  for (int axis = 0; axis < 3; ++axis) {
    schema.scale[axis] = block.scale[axis];
    schema.origin[axis] = block.offset[axis];
  }

  UniqueNames names;
  for (const Field& field : schema.fields) names.claim(field.name);
  if (!format.color) names.claim(field_names::kColor);
  names.claim(field_names::kSourceFile);
  for (const char* axis : {"x", "y", "z"}) names.claim(axis);

  std::uint32_t offset = format.size();
  const auto add = [&](Field field) {
    if (field.components == 0 || offset + byte_size(field) > block.record_size) return false;
    field.name = names.claim(field.name);
    field.offset = std::exchange(offset, offset + byte_size(field));
    schema.fields.push_back(std::move(field));
    return true;
  };
  // Tools that strip extra bytes often leave their descriptors behind.
  for (const Descriptor& descriptor : descriptors_of(header)) {
    if (!std::ranges::all_of(fields_of(descriptor), add)) break;
  }
  add({.name = std::string(kUnnamed), .components = block.record_size - offset});
  return schema;
}

void forget_extra_byte_ranges(Header& header) {
  for (Vlr& vlr : header.vlrs) {
    if (!vlr.is(kExtraBytesVlr)) continue;
    for (std::size_t at = 0; at + sizeof(Descriptor) <= vlr.data.size(); at += sizeof(Descriptor)) {
      auto descriptor = load<Descriptor>(&vlr.data[at]);
      if (descriptor.type != 0) descriptor.options &= ~kHasMinAndMax;
      store(&vlr.data[at], descriptor);
    }
  }
}

void set_extra_bytes(Header& header, std::span<const Field> fields) {
  const std::vector<Descriptor> known = descriptors_of(header);
  Bytes data;
  std::uint32_t record_size = kPointFormats.at(header.block.point_format).size();
  for (Field field : fields) {
    field.offset = 0;
    record_size += byte_size(field);
    const auto same = std::ranges::find(known, std::vector{field}, fields_of);
    if (same != known.end()) {
      append(data, bytes_of(*same));
      continue;
    }
    for (std::uint32_t left = byte_size(field); left > 0;) {
      const Descriptor descriptor = describe(field);
      append(data, bytes_of(descriptor));
      left -= byte_size(fields_of(descriptor).front());
      field = {.name = field.name + '_', .components = left};
    }
  }
  header.block.record_size = static_cast<std::uint16_t>(record_size);
  std::erase_if(header.vlrs, [](const Vlr& vlr) { return vlr.is(kExtraBytesVlr); });
  if (data.empty()) return;
  Vlr vlr = Vlr::make(kExtraBytesVlr, std::move(data));
  vlr.extended = !std::in_range<std::uint16_t>(vlr.data.size());
  if (vlr.extended) header.block.minor = 4;
  header.vlrs.push_back(std::move(vlr));
}

}  // namespace lodestream::formats::las
