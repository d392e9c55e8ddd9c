#include "formats/las/laszip.hpp"

#include <laszip/laszip_api.h>
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>
#endif

#include <cstring>
#include <limits>
#include <new>
#include <sstream>

#include "base/fail.hpp"
#include "formats/las/byte_range.hpp"

namespace lodestream::formats::las {
namespace {

/// The longest fixed size of a chunk; one more means that the sizes vary.
constexpr std::uint32_t kEndlessChunk = std::numeric_limits<std::uint32_t>::max() - 1;

void* create() {
  laszip_POINTER handle = nullptr;
  if (laszip_create(&handle) != 0) throw std::bad_alloc();
  return handle;
}

void destroy(void* handle) {
  laszip_close_reader(handle);
  laszip_close_writer(handle);
  laszip_destroy(handle);
}

/// Calls `copy(member, offset, size)` for the parts that `point` and a record hold alike.
template <class Copy>
void for_common_parts(const PointFormat& format, laszip_point& point, const Copy& copy) {
  if (format.extended) {
    copy(&point, 0, 14);
    copy(&point.extended_classification, 16, 1);
    copy(&point.user_data, 17, 1);
    copy(&point.extended_scan_angle, 18, 2);
    copy(&point.point_source_ID, 20, 2);
  } else {
    copy(&point, 0, 20);
  }
  if (format.time) copy(&point.gps_time, format.time_offset(), 8);
  if (format.color) copy(&point.rgb[0], format.color_offset(), 6);
  if (format.nir) copy(&point.rgb[3], format.color_offset() + 6, 2);
  if (format.waveform) copy(&point.wave_packet, format.waveform_offset(), 29);
  if (point.num_extra_bytes > 0) copy(point.extra_bytes, format.size(), point.num_extra_bytes);
}

void to_record(const PointFormat& format, laszip_point& point, std::byte* record) {
  for_common_parts(format, point, [&](const void* member, std::size_t offset, std::size_t size) {
    std::memcpy(record + offset, member, size);
  });
  if (!format.extended) return;
  record[14] = std::byte(point.extended_return_number | (point.extended_number_of_returns << 4));
  record[15] =
      std::byte(point.extended_classification_flags | (point.extended_scanner_channel << 4) |
                (point.scan_direction_flag << 6) | (point.edge_of_flight_line << 7));
}

void to_point(const PointFormat& format, const std::byte* record, laszip_point& point) {
  for_common_parts(format, point, [&](void* member, std::size_t offset, std::size_t size) {
    std::memcpy(member, record + offset, size);
  });
  if (!format.extended) return;
  const auto returns = load<std::uint8_t>(record + 14);
  const auto flags = load<std::uint8_t>(record + 15);
  point.extended_point_type = 1;
  point.extended_return_number = returns & 15;
  point.extended_number_of_returns = returns >> 4;
  point.extended_classification_flags = flags & 15;
  point.extended_scanner_channel = (flags >> 4) & 3;
  point.scan_direction_flag = (flags >> 6) & 1;
  point.edge_of_flight_line = flags >> 7;
  // LASzip insists that the older copies of these flags agree.
  point.synthetic_flag = flags & 1;
  point.keypoint_flag = (flags >> 1) & 1;
  point.withheld_flag = (flags >> 2) & 1;
}

}  // namespace

Bytes LaszipDecoder::prefix(const Compression& compression) {
  Compression single = compression;
  single.chunk_points = kEndlessChunk;
  Header header;
  header.block.point_format = compression.point_format;
  header.block.record_size = compression.record_size;
  header.vlrs.push_back(single.to_vlr());
  header.compressed = true;
  Bytes bytes = serialize(header, 0).head;
  // An offset of the chunk table that points at itself tells LASzip to do without one.
  const std::uint64_t here = bytes.size();
  if (compression.layout != Compression::Layout::unchunked) append(bytes, bytes_of(here));
  return bytes;
}

LaszipDecoder::LaszipDecoder(const Compression& compression, std::streambuf& file)
    : format_(kPointFormats.at(compression.point_format)),
      stream_(&file),
      handle_(create(), destroy) {
  laszip_BOOL compressed = 0;
  if (laszip_open_reader_stream(handle_.get(), stream_, &compressed) != 0) throw Undecodable();
  laszip_get_point_pointer(handle_.get(), &point_);
}

void LaszipDecoder::decode(std::byte* record) {
#ifdef __SANITIZE_ADDRESS__
  // LASzip 3.4 never frees the decoder of point source IDs: 72 bytes for each layered chunk.
  const __lsan::ScopedDisabler known_leak;
#endif
  if (laszip_read_point(handle_.get()) != 0) throw Undecodable();
  to_record(format_, *point_, record);
}

Bytes laszip_encode(const Compression& compression, std::span<const std::byte> records) {
  std::ostringstream stream;
  const std::unique_ptr<void, void (*)(void*)> owner(create(), destroy);
  void* handle = owner.get();
  const auto check = [&](int status) {
    if (status == 0) return;
    laszip_CHAR* message = nullptr;
    laszip_get_error(handle, &message);
    fail("LASzip cannot compress the points: {}; export to .las instead", message);
  };
  check(laszip_request_native_extension(handle, 1));
  check(laszip_set_point_type_and_size(handle, compression.point_format, compression.record_size));
  check(laszip_set_chunk_size(handle, kEndlessChunk));
  check(laszip_open_writer_stream(handle, stream, /*compress=*/1, /*do_not_write_header=*/1));
  laszip_point* point = nullptr;
  check(laszip_get_point_pointer(handle, &point));
  for (std::size_t at = 0; at < records.size(); at += compression.record_size) {
    to_point(kPointFormats.at(compression.point_format), &records[at], *point);
    check(laszip_write_point(handle));
  }
  check(laszip_close_writer(handle));

  // The stream holds the offset of a chunk table, the chunk, and that table.
  const auto bytes = std::as_bytes(std::span(stream.view()));
  const auto chunk = bytes.first(load<std::uint64_t>(bytes.data())).subspan(sizeof(std::uint64_t));
  return {chunk.begin(), chunk.end()};
}

}  // namespace lodestream::formats::las
