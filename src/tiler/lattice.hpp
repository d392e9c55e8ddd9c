#pragma once

// Every cut and every coarse cell of a layer lies on one lattice of cubes whose sides are powers
// of two, so that parts built apart fit together.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

#include "scene/box.hpp"
#include "scene/schema.hpp"

namespace lodestream::tiler {

/// Names the lattice's cubes of one size. Level 0 stands for no distance at all.
using Level = std::uint8_t;
inline constexpr int kLevelOfUnit = 96;
inline constexpr Level kTopLevel = 255;

/// The side of a cube of `level`, in lattice units.
[[nodiscard]] inline double side_of(int level) {
  return std::ldexp(1.0, level - kLevelOfUnit);
}

/// The lowest level whose cubes have a side greater than `length`. @pre `length > 0`
[[nodiscard]] inline int level_above(double length) {
  return std::ilogb(length) + 1 + kLevelOfUnit;
}

[[nodiscard]] inline Level clamp_level(int level) {
  return static_cast<Level>(std::clamp(level, 0, kTopLevel - 1));
}

/// Carries the numbers of the position field to lattice units, in which all axes are alike and
/// the data, strays aside, nearly fills the cube [0, 1)^3 along its longest side.
struct Lattice {
  glm::dvec3 scale;
  glm::dvec3 shift;
  double unit;  ///< one lattice unit, in stretched source units

  [[nodiscard]] static Lattice around(std::span<const glm::dvec3> sample, const Schema& schema);
};

/// The positions of some records, axis by axis, as the numbers that the records hold.
struct Positions {
  static constexpr std::size_t kCapacity = 128;

  /// Reads `number` records, from 1 to `kCapacity`, and repeats the last to fill the rest.
  /// `record(i)` gives the address of each.
  template <class RecordAt>
  void read(ScalarType type, std::size_t number, const RecordAt& record) {
    count = number;
    visit(type, [&]<class T>(T) {
      for (std::size_t i = 0; i < number; ++i) {
        const std::byte* from = record(i);
        for (std::size_t axis = 0; axis < 3; ++axis) {
          T value;
          std::memcpy(&value, from + axis * sizeof(T), sizeof(T));
          axes[axis][i] = static_cast<double>(value);
        }
      }
    });
    for (auto& axis : axes) std::fill(axis.begin() + number, axis.end(), axis[number - 1]);
  }

  [[nodiscard]] glm::dvec3 operator[](std::size_t i) const {
    return {axes[0][i], axes[1][i], axes[2][i]};
  }

  alignas(64) std::array<std::array<double, kCapacity>, 3> axes;
  std::size_t count;
};

/// Calls `use(positions, first)` for each run of `Positions::kCapacity` among `count` records.
template <class RecordAt, class Use>
void for_each_run(const Schema& schema, std::size_t count, const RecordAt& record, const Use& use) {
  Positions positions;
  for (std::size_t first = 0; first < count; first += Positions::kCapacity) {
    positions.read(schema.position().type, std::min(Positions::kCapacity, count - first),
                   [&](std::size_t i) { return record(first + i); });
    use(positions, first);
  }
}

/// The same for records in a row.
template <class Use>
void for_each_run(const Schema& schema, std::span<const std::byte> records, const Use& use) {
  const auto record = [data = records.data(), size = schema.record_size](std::size_t i) {
    return data + i * size;
  };
  for_each_run(schema, records.size() / schema.record_size, record, use);
}

[[nodiscard]] std::vector<glm::dvec3> positions_of(const Schema& schema,
                                                   std::span<const std::byte> records);

/// Buffers that `copy_record` reads or writes need this many bytes after their last record.
inline constexpr std::size_t kRecordSlack = 32;

/// Faster than an exact copy, but it spoils up to `kRecordSlack` bytes after `to`'s record.
inline void copy_record(std::byte* to, const std::byte* from, std::size_t size) {
  std::memcpy(to, from, kRecordSlack);
  for (std::size_t at = kRecordSlack; at < size; at += kRecordSlack) {
    std::memcpy(to + at, from + at, kRecordSlack);
  }
}

}  // namespace lodestream::tiler
