#include "zarr/chunk_codec.hpp"

#include <crc32c/crc32c.h>
#define ZSTD_STATIC_LINKING_ONLY  // for ZSTD_compressSequences; environment.yml pins the version
#include <zstd.h>

#include <bit>
#include <cstring>

#include "base/fail.hpp"
#include "zarr/planes.hpp"

namespace lodestream::zarr {
namespace {

static_assert(std::endian::native == std::endian::little);

std::uint32_t checksum_of(std::span<const std::byte> sealed) {
  return crc32c::Crc32c(reinterpret_cast<const std::uint8_t*>(sealed.data()),
                        sealed.size() - kChecksumSize);
}

// A byte plane is noise, or runs of one value, or a copy of the plane before it (sign bytes, 8-bit
// colour times 257). Telling zstd so, and leaving it only the entropy coding, is several times
// faster than its general search for matches, and packs tighter.
class MatchFinder {
 public:
  explicit MatchFinder(std::vector<ZSTD_Sequence>& sequences) : sequences_(sequences) {}

  // The plane is zero from `used` on. Each plane gets a block, and so a Huffman code, of its own.
  void add_plane(const std::byte* plane, std::size_t length, std::size_t used, bool follows_plane) {
    const auto repeats = [&](std::size_t at, std::size_t distance) {
      return at + kStep <= length && std::memcmp(plane + at, plane + at - distance, kStep) == 0;
    };
    std::size_t literals_from = 0;
    std::size_t at = 0;
    while (at + kStep <= length) {
      std::size_t distance = 0;
      if (at > 0 && repeats(at, 1)) distance = 1;
      if (distance == 0 && follows_plane && repeats(at, length)) distance = length;
      std::size_t end = at + kStep;
      if (distance != 0) {
        while (end <= used && repeats(end, distance)) end += kStep;
        if (end > used) end = length;
        add(distance, at - literals_from, end - at);
        literals_from = end;
      }
      at = end;
    }
    add(0, length - literals_from, 0);
  }

 private:
  static constexpr std::size_t kStep = 16;

  void add(std::size_t distance, std::size_t literals, std::size_t match) {
    sequences_.push_back({static_cast<unsigned>(distance), static_cast<unsigned>(literals),
                          static_cast<unsigned>(match), 0});
  }

  std::vector<ZSTD_Sequence>& sequences_;
};

std::byte* room(std::vector<std::byte>& buffer, std::size_t size) {
  if (buffer.size() < size) buffer.resize(size);
  return buffer.data();
}

}  // namespace

void seal(std::span<std::byte> bytes) {
  const std::uint32_t checksum = checksum_of(bytes);
  std::memcpy(bytes.last(kChecksumSize).data(), &checksum, kChecksumSize);
}

bool is_sealed(std::span<const std::byte> bytes) {
  if (bytes.size() < kChecksumSize) return false;
  const std::uint32_t checksum = checksum_of(bytes);
  return std::memcmp(bytes.last(kChecksumSize).data(), &checksum, kChecksumSize) == 0;
}

struct ChunkCodec::State {
  std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> compressor{ZSTD_createCCtx(), ZSTD_freeCCtx};
  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> decompressor{ZSTD_createDCtx(),
                                                                    ZSTD_freeDCtx};
  std::vector<ZSTD_Sequence> sequences;
  std::vector<std::byte> planes;
  std::vector<std::byte> stored;
};

ChunkCodec::ChunkCodec() : state_(std::make_unique<State>()) {
  ZSTD_CCtx* compressor = state_->compressor.get();
  if (compressor == nullptr || !state_->decompressor) throw std::bad_alloc();
  ZSTD_CCtx_setParameter(compressor, ZSTD_c_compressionLevel, 1);
  ZSTD_CCtx_setParameter(compressor, ZSTD_c_hashLog, ZSTD_HASHLOG_MIN);  // cleared, never used
  ZSTD_CCtx_setParameter(compressor, ZSTD_c_blockDelimiters, ZSTD_sf_explicitBlockDelimiters);
}

ChunkCodec::~ChunkCodec() = default;

std::span<const std::byte> ChunkCodec::encode(const ArrayLayout& layout, std::byte* planes,
                                              std::size_t used) {
  const std::size_t length = layout.chunk_length();
  const std::size_t width = size_of(layout.type);
  if (layout.delta) take_differences(planes, length, width, used);
  auto& sequences = state_->sequences;
  sequences.clear();
  MatchFinder finder(sequences);
  for (std::size_t b = 0; b < width; ++b) {
    std::byte* plane = planes + b * length;
    std::memset(plane + used, 0, length - used);
    finder.add_plane(plane, length, used, b > 0);
  }

  const std::span<std::byte> out = stored(ZSTD_compressBound(length * width) + 64);
  const std::size_t size =
      ZSTD_compressSequences(state_->compressor.get(), out.data(), out.size() - kChecksumSize,
                             sequences.data(), sequences.size(), planes, length * width);
  if (ZSTD_isError(size) != 0) fail("cannot compress a chunk: {}", ZSTD_getErrorName(size));
  seal(out.first(size + kChecksumSize));
  return out.first(size + kChecksumSize);
}

std::span<const std::byte> ChunkCodec::encode_values(const ArrayLayout& layout,
                                                     std::span<const std::byte> values) {
  const std::size_t length = layout.chunk_length();
  const std::size_t width = size_of(layout.type);
  std::byte* planes = room(state_->planes, length * width);
  transpose(values.data(), width, planes, length, values.size() / width, width);
  return encode(layout, planes, values.size() / width);
}

std::span<std::byte> ChunkCodec::stored(std::size_t size) {
  return {room(state_->stored, size), size};
}

bool ChunkCodec::decode(const ArrayLayout& layout, std::span<const std::byte> stored,
                        std::span<std::byte> values) {
  const std::size_t length = layout.chunk_length();
  const std::size_t width = size_of(layout.type);
  if (!is_sealed(stored)) return false;
  std::byte* planes = room(state_->planes, length * width);
  const std::size_t size = ZSTD_decompressDCtx(state_->decompressor.get(), planes, length * width,
                                               stored.data(), stored.size() - kChecksumSize);
  if (size != length * width) return false;

  join_planes(planes, length, width, values.size() / width, layout.delta, values.data());
  return true;
}

}  // namespace lodestream::zarr
