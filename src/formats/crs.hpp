#pragma once

#include <cstdint>
#include <glm/vec3.hpp>
#include <string>

#include "scene/record_source.hpp"

namespace lodestream::formats {

/// As much of a coordinate reference system as it takes to compare two and to draw in proportion.
struct Crs {
  enum class Axes : std::uint8_t { unknown, lengths, degrees };

  std::string text;  ///< WKT or `EPSG:n`; empty if the file names none
  Axes axes = Axes::unknown;
  int horizontal_code = 0;  ///< EPSG code, or 0
  int vertical_code = 0;
  double metres_per_z = 1;
};

/// Reads well-known text, version 1 or 2. What it cannot make out stays unknown.
[[nodiscard]] Crs crs_from_wkt(std::string wkt);

/// True if both are named, and neither their EPSG codes nor their texts show them to be the same.
[[nodiscard]] bool conflict(const Crs& a, const Crs& b);

/// The `Schema::stretch` of `source`: metres per unit where x and y are degrees, or else ones.
/// With unknown axes, only data that makes no sense as lengths is taken for degrees.
[[nodiscard]] glm::dvec3 measure_stretch(const RecordSource& source, const Crs& crs);

}  // namespace lodestream::formats
