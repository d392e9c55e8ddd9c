// How a segment is kept, from reading to the store. docs/store-format.md is the specification.
//
// A record is the vertex at which the segment starts, then the one at which it ends in the same
// layout, then what belongs to the segment as a whole.
#pragma once

#include <cmath>
#include <cstring>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "scene/record_source.hpp"

namespace lodestream {

namespace field_names {
/// The start of the name of every field that is not of the first vertex.
inline constexpr std::string_view kOfLine = "line:";
/// `f32`: how many lines begin at the first vertex. At 0, another segment ends there.
inline constexpr std::string_view kStarts = "line:starts";
/// `u32`, in tracks: a hash of the track's id.
inline constexpr std::string_view kTrack = "line:track";
/// `u16`, in tracks with a time: a dimension that counts stretches of time, and is not shown.
inline constexpr std::string_view kPeriod = "line:period";

[[nodiscard]] inline std::string at_end(std::string_view name) {
  return "line:end:" + std::string(name);
}
}  // namespace field_names

/// The fields of the first vertex. Those of the second follow them, in the same order.
[[nodiscard]] inline std::span<const Field> vertex_fields(const Schema& lines) {
  std::size_t count = 0;
  while (count < lines.fields.size() && !lines.fields[count].name.starts_with(field_names::kOfLine))
    ++count;
  return std::span(lines.fields).first(count);
}

/// The field that says of the second vertex what `field` says of the first, or else `field`.
/// @pre `field` is one of `lines`.
[[nodiscard]] inline const Field& end_field(const Schema& lines, const Field& field) {
  const Field* end = lines.find(field_names::at_end(field.name));
  return *(end != nullptr ? end : lines.find(field.name));
}

/// The bytes of one vertex.
[[nodiscard]] inline std::size_t vertex_size(const Schema& lines) {
  return end_field(lines, lines.position()).offset;
}

/// Whether `schema` is laid out as that of lines must be.
[[nodiscard]] inline bool is_line_schema(const Schema& schema) {
  const std::size_t size = vertex_size(schema);
  const Field* starts = schema.find(field_names::kStarts);
  bool sound = size > 0 && starts != nullptr && starts->type == ScalarType::f32;
  for (const Field& field : vertex_fields(schema)) {
    const Field& end = end_field(schema, field);
    sound = sound && end.offset == field.offset + size && end.type == field.type &&
            end.components == field.components;
  }
  return sound && 2 * size <= schema.record_size;
}

/// The dimension along which tracks run, or null.
[[nodiscard]] inline const Field* track_time(const Schema& schema) {
  const bool timed = schema.kind == ElementKind::lines && schema.dimensions.size() > 1 &&
                     schema.dimensions.back() == field_names::kPeriod;
  return timed ? schema.find(schema.dimensions.front()) : nullptr;
}

/// What a layer of lines keeps as its `FormatHeader`. All is in the user's units.
struct LineHeader {
  /// Of each dimension, over both ends of the segments.
  std::vector<Range> ranges;
  /// The times that the segments of each period lie between.
  std::vector<Range> periods;
  /// The different times, rising; none if time is continuous.
  std::vector<double> steps;

  [[nodiscard]] FormatHeader encode() const {
    std::vector<double> numbers = {double(ranges.size()), double(periods.size())};
    for (const Range& range : ranges) numbers.insert(numbers.end(), range.begin(), range.end());
    for (const Range& range : periods) numbers.insert(numbers.end(), range.begin(), range.end());
    numbers.insert(numbers.end(), steps.begin(), steps.end());
    const auto bytes = std::as_bytes(std::span(numbers));
    return {"lines", {bytes.begin(), bytes.end()}};
  }

  /// Nothing unless `header` is from `encode`.
  [[nodiscard]] static std::optional<LineHeader> decode(const FormatHeader& header) {
    std::vector<double> numbers(header.bytes.size() / sizeof(double));
    if (header.format != "lines" || numbers.size() < 2) return std::nullopt;
    std::memcpy(numbers.data(), header.bytes.data(), numbers.size() * sizeof(double));
    LineHeader decoded;
    std::size_t at = 2;
    for (std::size_t list = 0; list < 2; ++list) {
      auto& to = list == 0 ? decoded.ranges : decoded.periods;
      for (; static_cast<double>(to.size()) < numbers[list]; at += 2) {
        if (at + 2 > numbers.size() || !(numbers[at] <= numbers[at + 1])) return std::nullopt;
        to.push_back({numbers[at], numbers[at + 1]});
      }
    }
    for (const double step : std::span(numbers).subspan(at)) {
      if (!std::isfinite(step)) return std::nullopt;
      decoded.steps.push_back(step);
    }
    return decoded;
  }
};

}  // namespace lodestream
