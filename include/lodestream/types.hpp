#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <variant>

namespace lodestream {

/// x, y and z in the source's own coordinates.
using Vector = std::array<double, 3>;

/// An axis-aligned box in the source's own coordinates, its faces included.
struct Bounds {
  Vector min{};
  Vector max{};
};

/// A direction along one of the axes.
enum class Axis : std::uint8_t { x, y, z, minus_x, minus_y, minus_z };

/// How the command line and the store spell each `Axis`.
inline constexpr std::array<const char*, 6> kAxisNames = {"x", "y", "z", "-x", "-y", "-z"};

/// From the first to the second, both included. Either may be infinite.
using Range = std::array<double, 2>;

/// What an attribute or a dimension is compared with. Text is a label where the data has labels,
/// and otherwise a number or a range, such as `3`, `2:5` or `10:`. `:` stands for everything.
using Value = std::variant<double, Range, std::string>;

/// What a layer is made of.
enum class ElementKind : std::uint8_t { points, splats, lines, mesh };

inline constexpr std::array<const char*, 4> kElementKindNames = {"points", "splats", "lines",
                                                                 "mesh"};

enum class Blend : std::uint8_t {
  opaque,      ///< The nearest element hides the rest.
  additive,    ///< Light adds up, and nothing hides it.
  luminous,    ///< The same, but hidden by what is in front.
  max,         ///< Like `luminous`, but the brightest wins.
  normal,      ///< Each element hides what is behind it as far as it is opaque.
  volumetric,  ///< Elements glow, and absorb light from behind, as a gas does.
};
inline constexpr std::array<const char*, 6> kBlendNames = {"opaque", "additive", "luminous",
                                                           "max",    "normal",   "volumetric"};

/// How the surface of a mesh is lit.
enum class Lighting : std::uint8_t { smooth, flat, none };

enum class DimensionKind : std::uint8_t {
  discrete,     ///< Numbered steps, such as time points. Nothing is merged across them.
  categorical,  ///< The same, with names in place of numbers.
  continuous,   ///< Any value, like a coordinate.
};
inline constexpr std::array<const char*, 3> kDimensionKindNames = {"discrete", "categorical",
                                                                   "continuous"};

}  // namespace lodestream
