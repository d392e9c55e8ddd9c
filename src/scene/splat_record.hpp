// How a Gaussian splat is kept, from reading to the store. docs/store-format.md has the limits.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>

#include "scene/schema.hpp"

namespace lodestream {

/// The start of a splat's record. Its harmonics follow, and then any further field.
struct [[gnu::packed]] SplatRecord {
  static constexpr double kLeastLogScale = -40;
  static constexpr double kStepsPerLogScale = 1024;
  static constexpr double kStepsPerRotation = 32767;
  static constexpr double kStepsPerOpacity = 65535;
  /// Of colours and of harmonics.
  static constexpr double kStepsPerColor = 2048;

  // NOLINTBEGIN(*-avoid-c-arrays): a packed record cannot hold class types
  float position[3];
  /// The logarithm of the standard deviation along each of its own axes. 0 stands for -infinity.
  std::uint16_t log_scale[3];
  /// w, x, y and z of a quaternion of length 1, with w >= 0.
  std::int16_t rotation[4];
  /// From 0 to 1, both included.
  std::uint16_t opacity;
  /// The mean over all directions, in which 1 is white. It is not clipped.
  std::int16_t color[3];
  // NOLINTEND(*-avoid-c-arrays)
};

static_assert(sizeof(SplatRecord) == 34);

namespace field_names {
inline constexpr std::string_view kLogScale = "log_scale";
inline constexpr std::string_view kRotation = "rotation";
inline constexpr std::string_view kOpacity = "opacity";
/// `i16`: red, green and blue of the first harmonic above degree 0, then of the second, and so on,
/// with the order and signs of 3D Gaussian Splatting. Absent at degree 0.
inline constexpr std::string_view kHarmonics = "harmonics";
}  // namespace field_names

inline constexpr int kMaxSplatDegree = 3;

/// The number of scalars in the harmonics of a splat: 0, 9, 24 or 45.
[[nodiscard]] constexpr std::uint32_t harmonics_of_degree(int degree) {
  return static_cast<std::uint32_t>(3 * degree * (degree + 2));
}

/// The schema of splats with harmonics up to `degree`, and no further field.
[[nodiscard]] Schema splat_schema(int degree);

/// The degree of the splats in `schema`, or -1 unless its records start as `splat_schema` says.
[[nodiscard]] int splat_degree(const Schema& schema);

/// The whole number of type `T` that is nearest to `steps`. @pre It is not NaN.
template <class T>
[[nodiscard]] T nearest_code(float steps) {
  using Limits = std::numeric_limits<T>;
  const float above = std::min(std::max(steps - Limits::min(), 0.0F), 65535.0F) + 0.5F;
  return static_cast<T>(static_cast<std::int32_t>(above) + Limits::min());
}

[[nodiscard]] inline std::uint16_t log_scale_code(float log_scale) {
  return nearest_code<std::uint16_t>((log_scale - float{SplatRecord::kLeastLogScale}) *
                                     float{SplatRecord::kStepsPerLogScale});
}

}  // namespace lodestream
