#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "scene/schema.hpp"

namespace lodestream::formats {

/// The bytes that `field` touches.
[[nodiscard]] inline std::uint32_t byte_size(const Field& field) {
  return field.components * static_cast<std::uint32_t>(size_of(field.type));
}

/// The bits that `field` takes.
[[nodiscard]] inline std::uint32_t bit_size(const Field& field) {
  return field.bits != 0 ? field.bits : 8 * byte_size(field);
}

/// Whether the two have one name and their numbers one meaning, wherever they are stored.
[[nodiscard]] bool same_attribute(const Field& a, const Field& b);

/// Copies `size` bytes `count` times, stepping on by a stride on each side.
void copy_strided(const std::byte* from, std::size_t from_stride, std::byte* to,
                  std::size_t to_stride, std::size_t size, std::size_t count);

/// Moves fields from records of one layout into records of another.
class FieldCopier {
 public:
  FieldCopier(std::size_t from_size, std::size_t to_size)
      : from_size_(from_size), to_size_(to_size) {}

  /// @pre Both are of one type, and `to` has as many bits as `from` at least.
  void add(const Field& from, const Field& to);

  /// Writes a record at `into` for each of `records`. What no field covers becomes zero.
  void copy(std::span<const std::byte> records, std::byte* into) const;

 private:
  struct Run {
    std::uint32_t from, to, size;
  };
  struct BitRun {
    std::uint32_t from, to;
    std::uint8_t from_bit, to_bit, bits;
  };

  void add_run(Run run);

  std::size_t from_size_;
  std::size_t to_size_;
  std::vector<Run> runs_;
  std::vector<BitRun> bit_runs_;
};

}  // namespace lodestream::formats
