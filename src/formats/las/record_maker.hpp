#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "base/workers.hpp"
#include "formats/field_copier.hpp"
#include "formats/las/header.hpp"
#include "lodestream/monitor.hpp"
#include "scene/record_source.hpp"

namespace lodestream::formats::las {

/// Turns the records of a source into LAS records. Those of a single file come out as they went
/// in; those of merged files need a point format, a grid and a depth of colour that suit them all.
class RecordMaker {
 public:
  /// Reads all of `source` if it has to find a grid. Messages name `output`.
  RecordMaker(const RecordSource& source, const std::filesystem::path& output, Workers& workers,
              Monitor& monitor);

  /// The header for the records, but for its counts and bounds.
  [[nodiscard]] const Header& header() const { return header_; }

  /// Appends a LAS record to `into` for each of `records`.
  void make(std::span<const std::byte> records, Bytes& into) const;

  /// Takes a 64-bit coordinate to a 32-bit one.
  struct Narrowing {
    std::int64_t center = 0;
    double factor = 1;
  };

 private:
  void choose_grid(const RecordSource& source, const std::filesystem::path& output,
                   Workers& workers, Monitor& monitor);

  const Schema& schema_;
  Header header_;
  FieldCopier copier_;
  std::array<Narrowing, 3> narrowings_{};
  /// The colour depth of each source file if they differ, and otherwise empty.
  std::vector<std::uint8_t> mixed_depths_;
};

/// Memory for one thread to read `schema`'s records into.
[[nodiscard]] inline Bytes make_scratch(const Schema& schema) {
  constexpr std::size_t kRecords = 4096;
  return Bytes(kRecords * schema.record_size);
}

}  // namespace lodestream::formats::las
