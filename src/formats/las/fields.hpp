#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "formats/las/header.hpp"
#include "scene/schema.hpp"

namespace lodestream::formats::las {

/// What a point of one of the standard formats is made of, in the order in which it is stored.
struct PointFormat {
  bool extended = false;  ///< starts with the 30 bytes of LAS 1.4, which include a time
  bool time = false;
  bool color = false;
  bool nir = false;
  bool waveform = false;

  [[nodiscard]] constexpr std::uint32_t time_offset() const { return extended ? 22 : 20; }
  [[nodiscard]] constexpr std::uint32_t color_offset() const {
    return time_offset() + (time ? 8 : 0);
  }
  [[nodiscard]] constexpr std::uint32_t waveform_offset() const {
    return color_offset() + (color ? 6 : 0) + (nir ? 2 : 0);
  }
  [[nodiscard]] constexpr std::uint32_t size() const {
    return waveform_offset() + (waveform ? 29 : 0);
  }
  /// The x of the LAS 1.x that brought the format.
  [[nodiscard]] constexpr std::uint8_t first_version() const {
    if (extended) return 4;
    if (waveform) return 3;
    return color ? 2 : 0;
  }
};

inline constexpr std::array<PointFormat, 11> kPointFormats{{
    {},
    {.time = true},
    {.color = true},
    {.time = true, .color = true},
    {.time = true, .waveform = true},
    {.time = true, .color = true, .waveform = true},
    {.extended = true, .time = true},
    {.extended = true, .time = true, .color = true},
    {.extended = true, .time = true, .color = true, .nir = true},
    {.extended = true, .time = true, .waveform = true},
    {.extended = true, .time = true, .color = true, .nir = true, .waveform = true},
}};

[[nodiscard]] std::vector<Field> standard_fields(const PointFormat& format);

/// The raw records of a file, extra bytes included, on the file's own grid. It has no CRS.
[[nodiscard]] Schema schema_of(const Header& header);

/// Unmarks the least and greatest values of extra bytes, which hold for one file only.
void forget_extra_byte_ranges(Header& header);

/// Makes `fields` the extra bytes of `header`, in this order, in place of those that it has.
/// A field that `header` already describes keeps its description and its no-data value.
void set_extra_bytes(Header& header, std::span<const Field> fields);

}  // namespace lodestream::formats::las
