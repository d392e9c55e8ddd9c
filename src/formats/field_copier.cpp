#include "formats/field_copier.hpp"

#include <cstring>
#include <type_traits>

namespace lodestream::formats {

bool same_attribute(const Field& a, const Field& b) {
  return a.name == b.name && a.type == b.type && a.components == b.components &&
         a.scale == b.scale && a.shift == b.shift;
}

void copy_strided(const std::byte* from, std::size_t from_stride, std::byte* to,
                  std::size_t to_stride, std::size_t size, std::size_t count) {
  // A copy of a known size is a single move, and two that overlap do for the sizes in between.
  const auto copy = [=](auto known) {
    for (std::size_t index = 0, rest = size - known; index < count; ++index) {
      const std::byte* source = from + (index * from_stride);
      std::byte* target = to + (index * to_stride);
      std::memcpy(target, source, known);
      if (rest > 0) std::memcpy(target + rest, source + rest, known);
    }
  };
  if (size == 0 || size > 32) return copy(size);
  if (size >= 16) return copy(std::integral_constant<std::size_t, 16>());
  if (size >= 8) return copy(std::integral_constant<std::size_t, 8>());
  if (size >= 4) return copy(std::integral_constant<std::size_t, 4>());
  if (size >= 2) return copy(std::integral_constant<std::size_t, 2>());
  copy(std::integral_constant<std::size_t, 1>());
}

// Neighbours are joined, so that layouts which differ only at their ends cost one copy a record.
void FieldCopier::add(const Field& from, const Field& to) {
  if (from.bits == 0) {
    add_run({from.offset, to.offset, byte_size(from)});
    return;
  }
  BitRun* last = bit_runs_.empty() ? nullptr : &bit_runs_.back();
  if (last == nullptr || last->from != from.offset || last->to != to.offset ||
      last->from_bit + last->bits != from.first_bit || last->to_bit + last->bits != to.first_bit) {
    last = &bit_runs_.emplace_back(from.offset, to.offset, from.first_bit, to.first_bit, 0);
  }
  last->bits += from.bits;
  if (last->bits == 8) {
    bit_runs_.pop_back();
    add_run({from.offset, to.offset, 1});
  }
}

void FieldCopier::add_run(Run run) {
  Run* last = runs_.empty() ? nullptr : &runs_.back();
  if (last != nullptr && last->from + last->size == run.from && last->to + last->size == run.to) {
    last->size += run.size;
  } else {
    runs_.push_back(run);
  }
}

void FieldCopier::copy(std::span<const std::byte> records, std::byte* into) const {
  const std::size_t from_size = from_size_;
  const std::size_t to_size = to_size_;
  const std::size_t count = records.size() / from_size;
  std::memset(into, 0, count * to_size);
  for (const Run run : runs_) {
    copy_strided(records.data() + run.from, from_size, into + run.to, to_size, run.size, count);
  }
  for (const BitRun run : bit_runs_) {
    const auto mask = static_cast<std::byte>((1U << run.bits) - 1);
    for (std::size_t index = 0; index < count; ++index) {
      const std::byte value = (records[(index * from_size) + run.from] >> run.from_bit) & mask;
      into[(index * to_size) + run.to] |= value << run.to_bit;
    }
  }
}

}  // namespace lodestream::formats
