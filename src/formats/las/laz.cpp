#include "formats/las/laz.hpp"

#include <algorithm>
#include <lazperf/lazperf.hpp>
#include <limits>
#include <numeric>
#include <optional>

#include "base/fail.hpp"
#include "formats/las/byte_range.hpp"
#include "formats/las/fields.hpp"
#include "formats/las/laszip.hpp"

namespace lodestream::formats::las {
namespace {

using Layout = Compression::Layout;

#pragma pack(push, 1)
/// The LASzip record, up to its items.
struct LaszipHead {
  Layout layout = Layout::chunked;
  std::uint16_t coder = 0;  ///< the arithmetic coder is the only one
  std::uint8_t major = 3;
  std::uint8_t minor = 4;
  std::uint16_t revision = 3;
  std::uint32_t options = 0;
  std::uint32_t chunk_points = 0;
  std::int64_t special_evlr_count = -1;
  std::int64_t special_evlr_offset = -1;
  std::uint16_t item_count = 0;
};
#pragma pack(pop)

struct TableHead {
  std::uint32_t version = 0;
  std::uint32_t chunk_count = 0;
};

constexpr std::uint32_t kVariableChunks = std::numeric_limits<std::uint32_t>::max();
/// Even identical points take more than a thousandth of a byte each.
constexpr std::uint64_t kMostPointsPerByte = 4096;

[[noreturn]] void damaged(const File& file, std::string_view cause) {
  fail("{}: the LAZ file is damaged or truncated: {}; get a sound copy", file.path().string(),
       cause);
}

auto appender(Bytes& bytes) {
  return [&bytes](const unsigned char* data, std::size_t size) {
    append(bytes, std::as_bytes(std::span(data, size)));
  };
}

std::size_t extra_bytes(const Compression& compression) {
  return compression.record_size - kPointFormats.at(compression.point_format).size();
}

/// The entries of the table at `offset`; `lazperf::chunk::offset` is a size.
std::vector<lazperf::chunk> decode_table(const File& file, std::uint64_t offset, std::uint64_t end,
                                         std::uint64_t most_chunks, bool variable) {
  TableHead head;
  file.read(offset, writable_bytes_of(head));
  if (head.version != 0 || head.chunk_count > most_chunks) throw Undecodable();
  if (head.chunk_count == 0) return {};
  offset += sizeof head;
  ByteRange input(file, offset, end - offset);
  // No arithmetic code starts like this, and the decoders would look past their tables.
  std::int32_t start = 0;
  file.read(offset, writable_bytes_of(start));
  if (start == -1) throw Undecodable();
  return lazperf::decompress_chunk_table(input.callback(), head.chunk_count, variable);
}

/// Where the chunk table starts. A writer that could not seek says so at the end of the file.
std::uint64_t find_table(const File& file, const Header& header) {
  const std::uint64_t first_chunk = header.block.points_offset + sizeof(std::uint64_t);
  std::uint64_t table = 0;
  file.read(header.block.points_offset, writable_bytes_of(table));
  if (table == std::numeric_limits<std::uint64_t>::max()) {
    file.read(file.size() - sizeof table, writable_bytes_of(table));
  }
  if (table < first_chunk) damaged(file, "its writer stopped before the chunk table");
  if (table > header.points_end - sizeof(TableHead))
    damaged(file, "it ends before its chunk table");
  return table;
}

/// Refuses a chunk whose own counts would make a decoder allocate or read out of bounds.
void check_start(const File& file, const Compression& compression, const Chunk& chunk) {
  const PointFormat& format = kPointFormats.at(compression.point_format);
  // The first point is not compressed. In a layered chunk, the number of points and the size of
  // each layer come next.
  std::size_t layers = 0;
  if (compression.layout == Layout::layered) {
    layers = 9 + extra_bytes(compression) +
             std::ranges::count(std::array{format.color, format.nir, format.waveform}, true);
  }
  std::vector<std::uint32_t> words(1 + layers);
  std::uint64_t at = compression.record_size + std::span(words).size_bytes();
  if (at > chunk.size) throw Undecodable();
  file.read(chunk.offset + compression.record_size, std::as_writable_bytes(std::span(words)));

  const auto check_code = [](std::uint32_t start) {
    if (start == std::numeric_limits<std::uint32_t>::max()) throw Undecodable();
  };
  if (layers == 0) {
    check_code(words[0]);
    return;
  }
  const std::span sizes = std::span(words).subspan(1);
  if (words[0] != chunk.count || std::accumulate(sizes.begin(), sizes.end(), at) != chunk.size) {
    throw Undecodable();
  }
  if (sizes[0] == 0 && chunk.count > 1) throw Undecodable();
  for (const std::uint32_t size : sizes) {
    if (size == 0) continue;
    std::uint32_t start = 0;
    if (size < sizeof start) throw Undecodable();
    file.read(chunk.offset + at, writable_bytes_of(start));
    check_code(start);
    at += size;
  }
}

/// laz-perf is the faster, but knows neither waveforms nor the first version of the coders. In
/// layered chunks it reads without bounds, so that damage could crash it and would go unnoticed.
bool suits_lazperf(const Compression& compression) {
  return compression.point_format <= 3 &&
         compression.items ==
             Compression::usual(compression.point_format, compression.record_size).items;
}

}  // namespace

Compression Compression::usual(std::uint8_t point_format, std::uint16_t record_size) {
  const PointFormat& format = kPointFormats.at(point_format);
  const auto extra = static_cast<std::uint16_t>(record_size - format.size());
  std::vector<Item> items;
  if (format.extended) {
    items.push_back({10, 30, 3});
    if (format.color) items.push_back(format.nir ? Item{12, 8, 3} : Item{11, 6, 3});
    if (format.waveform) items.push_back({13, 29, 3});
    if (extra > 0) items.push_back({14, extra, 3});
  } else {
    items.push_back({6, 20, 2});
    if (format.time) items.push_back({7, 8, 2});
    if (format.color) items.push_back({8, 6, 2});
    if (format.waveform) items.push_back({9, 29, 1});
    if (extra > 0) items.push_back({0, extra, 2});
  }
  const Layout layout = format.extended ? Layout::layered : Layout::chunked;
  return {point_format, record_size, layout, 50'000, std::move(items)};
}

Compression Compression::read(const File& file, const Header& header) {
  const Vlr* vlr = header.find(kLaszipVlr);
  if (vlr == nullptr || vlr->data.size() < sizeof(LaszipHead)) {
    damaged(file, "its header does not say how the points are compressed");
  }
  const auto head = load<LaszipHead>(vlr->data.data());
  Compression compression = usual(header.block.point_format, header.block.record_size);
  const bool layered = compression.layout == Layout::layered;
  bool known =
      head.coder == 0 && head.item_count == compression.items.size() &&
      vlr->data.size() >= sizeof head + (head.item_count * sizeof(Item)) &&
      (head.layout == compression.layout || (!layered && head.layout == Layout::unchunked));
  for (std::size_t index = 0; known && index < compression.items.size(); ++index) {
    auto item = load<Item>(&vlr->data[sizeof head + (index * sizeof(Item))]);
    // laz-rs calls the only coder of these waveforms version 2, which LASzip would refuse.
    if (item == Item{9, 29, 2}) item.version = 1;
    Item& expected = compression.items[index];
    if (item.version == (layered ? 4 : 1)) expected.version = item.version;
    known = item == expected;
  }
  if (!known) damaged(file, "its header names an unknown kind of compression");
  compression.layout = head.layout;
  compression.chunk_points = head.chunk_points;
  return compression;
}

Vlr Compression::to_vlr() const {
  const auto listed = std::as_bytes(std::span(items));
  Bytes data(sizeof(LaszipHead) + listed.size());
  store(data.data(), LaszipHead{.layout = layout,
                                .chunk_points = chunk_points,
                                .item_count = static_cast<std::uint16_t>(items.size())});
  std::ranges::copy(listed, data.begin() + sizeof(LaszipHead));
  return Vlr::make(kLaszipVlr, std::move(data));
}

std::vector<Chunk> read_chunk_table(const File& file, const Header& header,
                                    const Compression& compression) {
  std::uint64_t offset = header.block.points_offset;
  const std::uint64_t space = header.points_end - offset;
  if (header.count == 0 && space < compression.record_size) return {};

  std::uint64_t end = header.points_end;
  std::vector<lazperf::chunk> entries{{header.count, space}};
  const bool variable = compression.chunk_points == kVariableChunks;
  const bool chunked = compression.layout != Layout::unchunked;
  if (chunked) {
    end = find_table(file, header);
    offset += sizeof end;
    // Writers may add a few chunks that hold nothing.
    const std::uint64_t most = std::min(header.count, space / compression.record_size) + 1024;
    try {
      entries = decode_table(file, end, header.points_end, most, variable);
    } catch (const Undecodable&) {
      damaged(file, "its chunk table cannot be read");
    }
  }

  std::vector<Chunk> chunks;
  std::uint64_t left = header.count;
  bool agrees = true;
  for (const lazperf::chunk& entry : entries) {
    Chunk chunk{offset, entry.offset, entry.count};
    if (chunked && !variable) chunk.count = std::min<std::uint64_t>(left, compression.chunk_points);
    if (chunk.size > end - offset) damaged(file, "its chunk table does not match its size");
    // A chunk with no points is too short for one, or is marked as such in the table.
    agrees &= chunk.count > 0 || (chunked && variable) || chunk.size <= compression.record_size;
    agrees &= chunk.count == 0 || chunk.size > compression.record_size;
    agrees &= chunk.count <= std::min(left, chunk.size * kMostPointsPerByte);
    if (!agrees) break;
    if (chunk.count > 0) chunks.push_back(chunk);
    offset += chunk.size;
    left -= chunk.count;
  }
  if (!agrees || left != 0 || end - offset >= compression.record_size) {
    damaged(file, fmt::format("its chunks do not hold the {} points of its header", header.count));
  }
  return chunks;
}

Bytes encode_chunk_table(const std::vector<std::uint32_t>& sizes) {
  Bytes table(sizeof(TableHead));
  store(table.data(), TableHead{.chunk_count = static_cast<std::uint32_t>(sizes.size())});
  lazperf::compress_chunk_table(appender(table), sizes);
  return table;
}

struct ChunkDecoder::State {
  const File& file;
  Chunk chunk;
  std::size_t record_size;
  std::uint64_t left;
  std::optional<ByteRange> input{};
  lazperf::las_decompressor::ptr lazperf{};
  std::unique_ptr<LaszipDecoder> laszip{};

  [[noreturn]] void refuse() const {
    damaged(file, fmt::format("the chunk at byte {} does not decode to its {} points", chunk.offset,
                              chunk.count));
  }
};

ChunkDecoder::ChunkDecoder(const File& file, const Compression& compression, const Chunk& chunk)
    : state_(std::make_unique<State>(file, chunk, compression.record_size, chunk.count)) {
  State& state = *state_;
  try {
    check_start(file, compression, chunk);
    if (suits_lazperf(compression)) {
      ByteRange& input = state.input.emplace(file, chunk.offset, chunk.size);
      state.lazperf = lazperf::build_las_decompressor(input.callback(), compression.point_format,
                                                      extra_bytes(compression));
    } else {
      ByteRange& input =
          state.input.emplace(file, chunk.offset, chunk.size, LaszipDecoder::prefix(compression));
      state.laszip = std::make_unique<LaszipDecoder>(compression, input);
    }
  } catch (const Undecodable&) {
    state.refuse();
  }
}

ChunkDecoder::~ChunkDecoder() = default;

void ChunkDecoder::decode(std::span<std::byte> records) {
  State& state = *state_;
  try {
    for (std::size_t at = 0; at < records.size(); at += state.record_size) {
      if (state.lazperf) {
        state.lazperf->decompress(reinterpret_cast<char*>(&records[at]));
      } else {
        state.laszip->decode(&records[at]);
      }
    }
  } catch (const Undecodable&) {
    state.refuse();
  }
  // LAZ has no checksums, but a sound chunk ends exactly with its last point.
  state.left -= records.size() / state.record_size;
  if (state.left == 0 && !state.input->exhausted()) state.refuse();
}

Bytes encode_chunk(const Compression& compression, std::span<const std::byte> records) {
  if (!suits_lazperf(compression)) return laszip_encode(compression, records);
  Bytes chunk;
  const auto encoder = lazperf::build_las_compressor(appender(chunk), compression.point_format,
                                                     extra_bytes(compression));
  for (std::size_t at = 0; at < records.size(); at += compression.record_size) {
    encoder->compress(reinterpret_cast<const char*>(&records[at]));
  }
  encoder->done();
  return chunk;
}

}  // namespace lodestream::formats::las
