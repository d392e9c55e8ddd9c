#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string_view>
#include <vector>

#include "base/file.hpp"
#include "formats/bytes.hpp"
#include "formats/crs.hpp"

namespace lodestream::formats::las {

#pragma pack(push, 1)
/// The public header block of LAS 1.4. Earlier versions end sooner, and the rest is then zero.
struct HeaderBlock {
  std::array<char, 4> signature{'L', 'A', 'S', 'F'};
  std::uint16_t file_source_id = 0;
  std::uint16_t global_encoding = 0;
  std::array<std::byte, 16> project_id{};
  std::uint8_t major = 1;
  std::uint8_t minor = 4;
  std::array<char, 32> system{};
  std::array<char, 32> software{};
  std::uint16_t day = 0;
  std::uint16_t year = 0;
  std::uint16_t size = 0;
  std::uint32_t points_offset = 0;
  std::uint32_t vlr_count = 0;
  std::uint8_t point_format = 0;
  std::uint16_t record_size = 0;
  std::uint32_t legacy_count = 0;
  // Plain arrays, because the members of a std::array would be called on a misaligned object.
  std::uint32_t legacy_count_by_return[5]{};
  double scale[3]{};
  double offset[3]{};
  double max_and_min[3][2]{};
  std::uint64_t waveform_offset = 0;  ///< since 1.3
  std::uint64_t evlr_offset = 0;      ///< since 1.4, like all that follows
  std::uint32_t evlr_count = 0;
  std::uint64_t count = 0;
  std::uint64_t count_by_return[15]{};
};
#pragma pack(pop)
static_assert(sizeof(HeaderBlock) == 375);

/// Bits of `HeaderBlock::global_encoding`.
inline constexpr std::uint16_t kStandardGpsTime = 1;
inline constexpr std::uint16_t kInternalWaveforms = 2;
inline constexpr std::uint16_t kWktCrs = 16;

/// The bit of `HeaderBlock::point_format` that marks a LAZ file.
inline constexpr std::uint8_t kCompressed = 0x80;

struct VlrId {
  std::string_view user;
  std::uint16_t record;
};
inline constexpr VlrId kLaszipVlr{"laszip encoded", 22204};
inline constexpr VlrId kExtraBytesVlr{"LASF_Spec", 4};
inline constexpr VlrId kWktVlr{"LASF_Projection", 2112};

/// A variable-length record.
struct Vlr {
  std::uint16_t reserved = 0;
  std::array<char, 16> user{};
  std::uint16_t record = 0;
  std::array<char, 32> description{};
  Bytes data;
  bool extended = false;  ///< stands after the points, and may be longer than 65,535 bytes

  [[nodiscard]] static Vlr make(VlrId id, Bytes data);
  [[nodiscard]] bool is(VlrId id) const;
};

[[nodiscard]] bool holds_waveforms(const Vlr& vlr);

/// Everything in a LAS or LAZ file but its points.
struct Header {
  HeaderBlock block;  ///< with the point format as a plain number, also for LAZ
  Bytes after_block;  ///< the user's own bytes before the variable-length records
  Bytes after_vlrs;   ///< and those between them and the points
  /// Without those that describe the order of the points: COPC's and spatial indices.
  std::vector<Vlr> vlrs;

  bool compressed = false;
  std::uint64_t count = 0;
  std::uint64_t points_end = 0;  ///< where the file ends, or its extended records start
  /// Extended records that are missing from `vlrs`, because they pass `kMaxKeptBytes`.
  std::uint32_t skipped_vlrs = 0;
  /// Tools that rewrite a file often drop its waveform samples but leave their offset.
  bool lost_waveforms = false;

  [[nodiscard]] const Vlr* find(VlrId id) const;
};

/// The most that is kept of all extended records together, waveform samples included.
inline constexpr std::uint64_t kMaxKeptBytes = 64 << 20;

/// Reads and checks the header of `file`. It does not look at the points.
[[nodiscard]] Header read_header(const File& file);
/// The same for a file that is in memory. Errors name `path`.
[[nodiscard]] Header read_header(std::span<const std::byte> file,
                                 const std::filesystem::path& path);

/// The parts of a file before and after its points.
struct Envelope {
  Bytes head;
  Bytes tail;
};

/// Lays out `header` around `points_size` bytes of points, and works out its sizes and offsets.
[[nodiscard]] Envelope serialize(const Header& header, std::uint64_t points_size);

/// The WKT record if there is one, or else the GeoTIFF keys.
[[nodiscard]] Crs crs_of(const Header& header);

}  // namespace lodestream::formats::las
