#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <glm/vec3.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "lodestream/types.hpp"

namespace lodestream {

enum class ScalarType : std::uint8_t { u8, i8, u16, i16, u32, i32, u64, i64, f32, f64 };

/// Calls `visitor` with a zero of the C++ type that `type` stands for.
template <class Visitor>
decltype(auto) visit(ScalarType type, Visitor&& visitor) {
  // clang-format off
  switch (type) {
    case ScalarType::u8:  return visitor(std::uint8_t{});
    case ScalarType::i8:  return visitor(std::int8_t{});
    case ScalarType::u16: return visitor(std::uint16_t{});
    case ScalarType::i16: return visitor(std::int16_t{});
    case ScalarType::u32: return visitor(std::uint32_t{});
    case ScalarType::i32: return visitor(std::int32_t{});
    case ScalarType::u64: return visitor(std::uint64_t{});
    case ScalarType::i64: return visitor(std::int64_t{});
    case ScalarType::f32: return visitor(float{});
    case ScalarType::f64: break;
  }
  // clang-format on
  return visitor(double{});
}

[[nodiscard]] inline std::size_t size_of(ScalarType type) {
  return visit(type, [](auto zero) { return sizeof zero; });
}

/// One named value of a record: `components` little-endian scalars in a row, with no alignment.
struct Field {
  std::string name;
  ScalarType type = ScalarType::u8;
  std::uint32_t offset = 0;  ///< bytes from the start of the record
  std::uint32_t components = 1;
  /// A `bits` other than 0 makes a `u8` field only that many bits of its byte, from `first_bit`.
  std::uint8_t first_bit = 0;
  std::uint8_t bits = 0;
  /// What a stored number means to the user: stored * scale + shift.
  double scale = 1;
  double shift = 0;
  /// Such as "s" or "um"; empty if the source does not say.
  std::string unit{};
  /// A column of text: one `u32`, which indexes `RecordSource::labels`.
  bool categorical = false;

  /// The first stored number of this field in `record`.
  [[nodiscard]] double read(const std::byte* record) const {
    if (bits != 0)
      return (std::to_integer<unsigned>(record[offset]) >> first_bit) & ((1U << bits) - 1);
    return visit(type, [&](auto value) {
      std::memcpy(&value, record + offset, sizeof value);
      return static_cast<double>(value);
    });
  }

  bool operator==(const Field&) const = default;
};

/// Fields that mean something to the engine. Any other field is an attribute that it only carries.
namespace field_names {
/// Three `i32`, `i64`, `f32` or `f64` at offset 0; always the first field.
inline constexpr std::string_view kPosition = "position";
/// Red, green and blue, as `u8`, `u16`, `f32` or `f64`.
inline constexpr std::string_view kColor = "color";
/// One number: the radius of the point, in stretched units.
inline constexpr std::string_view kRadius = "radius";
/// One `u32`: the index of the input file, in a layer that was merged from several.
inline constexpr std::string_view kSourceFile = "source_file";
}  // namespace field_names

/// The longest record that the engine takes, in bytes.
inline constexpr std::size_t kMaxRecordSize = 1024;

/// What the fixed-size records of a layer hold, and where in the world they lie.
struct Schema {
  /// A record is a point, a splat, a segment or a triangle, and is sorted by its position.
  ElementKind kind = ElementKind::points;
  std::size_t record_size = 0;
  /// Names are unique. Between them the fields cover every bit that has to be kept.
  std::vector<Field> fields;
  /// Source coordinates are position * scale + origin.
  glm::dvec3 scale{1};
  glm::dvec3 origin{0};
  /// The length of one source unit on each axis, in a unit common to all three. It differs from
  /// (1, 1, 1) where the axes are unlike, as with degrees in x and y and metres in z.
  glm::dvec3 stretch{1};
  /// The direction that is up, by the convention of the format.
  Axis up = Axis::z;
  /// Of splats: they were trained to dim as they shrink below a pixel.
  bool antialiased = false;
  /// The coordinate reference system as WKT or `EPSG:n`; empty if unknown.
  std::string crs;
  /// What the source calls the parts of the position. A flat table has two, and a third of 0.
  std::vector<std::string> axis_names{"x", "y", "z"};
  /// The fields, of one component each, that are further dimensions. Their values are finite.
  std::vector<std::string> dimensions{};

  [[nodiscard]] const Field& position() const { return fields.front(); }
  /// The field of exactly this name, or null.
  [[nodiscard]] const Field* find(std::string_view name) const;
  /// The field that gives each point a radius, or null.
  [[nodiscard]] const Field* radius() const;

  bool operator==(const Schema&) const = default;
};

}  // namespace lodestream
