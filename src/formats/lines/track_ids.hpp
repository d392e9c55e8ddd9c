#pragma once

#include <span>
#include <string>
#include <vector>

#include "scene/record_source.hpp"

namespace lodestream::formats::lines {

/// One to one.
[[nodiscard]] inline std::uint64_t mix(std::uint64_t bits) {
  bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB;
  return bits ^ (bits >> 31);
}

[[nodiscard]] inline std::uint64_t hash_of(std::span<const std::byte> bytes,
                                           std::uint64_t hash = 0) {
  for (std::size_t at = 0; at < bytes.size(); at += sizeof hash) {
    std::uint64_t word = 0;
    std::memcpy(&word, &bytes[at], std::min(sizeof word, bytes.size() - at));
    hash = mix(hash + word + 0x9E3779B97F4A7C15);
  }
  return hash;
}

/// A column of ids, which are numbers or texts.
class IdColumn {
 public:
  /// @pre All of `table` has been read, so that its labels are known.
  IdColumn(const RecordSource& table, Field field);

  [[nodiscard]] bool is_text() const;
  [[nodiscard]] bool is_in(const std::byte* row) const;
  /// Empty if `row` has none. With `as_number`, a text such as `7.0` is written as its number is,
  /// so that it can be compared with a column of another type.
  [[nodiscard]] std::string text(const std::byte* row, bool as_number) const;
  /// For `field_names::kTrack`. `hash` is that of the id's bytes.
  [[nodiscard]] std::uint32_t tag(const std::byte* row, std::uint64_t hash) const;

 private:
  Field field_;
  std::vector<std::string> labels_;
  std::vector<std::uint32_t> ranks_;  // of the labels, in the alphabet
};

}  // namespace lodestream::formats::lines
