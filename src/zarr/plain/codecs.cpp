#include "zarr/plain/codecs.hpp"

#include <blosc.h>
#include <bzlib.h>
#include <lz4.h>
#include <lzma.h>
#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <new>
#include <utility>

#include "base/companions.hpp"

namespace lodestream::zarr::plain {
namespace {

using Stored = std::span<const std::byte>;
using Room = std::span<std::byte>;

/// Enough for the dictionary of xz's highest preset.
constexpr std::uint64_t kLzmaMemory = 80 << 20;

// On first use, so that only the stores which need a library pay for loading it.
#define LOAD(library, name) Library(library, "Some Zarr stores").find<decltype(name)>(#name)

template <class T>
T* as(Stored bytes) {
  return reinterpret_cast<T*>(const_cast<std::byte*>(bytes.data()));
}

bool from_blosc(Stored stored, Room into) {
  static const auto kValidate = LOAD("libblosc.so.1", blosc_cbuffer_validate);
  static const auto kDecompress = LOAD("libblosc.so.1", blosc_decompress_ctx);
  std::size_t size = 0;
  return kValidate(stored.data(), stored.size(), &size) == 0 && size == into.size() &&
         std::cmp_equal(kDecompress(stored.data(), into.data(), size, 1), size);
}

bool from_zstd(Stored stored, Room into) {
  return ZSTD_decompress(into.data(), into.size(), stored.data(), stored.size()) == into.size();
}

bool from_deflate(Stored stored, Room into) {
  constexpr int kEitherWrapping = 32;
  z_stream stream{};
  if (inflateInit2(&stream, MAX_WBITS + kEitherWrapping) != Z_OK) throw std::bad_alloc();
  stream.next_in = as<Bytef>(stored);
  stream.avail_in = stored.size();
  stream.next_out = as<Bytef>(into);
  stream.avail_out = into.size();
  const bool whole = inflate(&stream, Z_FINISH) == Z_STREAM_END && stream.avail_out == 0;
  inflateEnd(&stream);
  return whole;
}

bool from_lz4(Stored stored, Room into) {
  static const auto kDecompress = LOAD("liblz4.so.1", LZ4_decompress_safe);
  constexpr std::size_t kHeader = 4;  // numcodecs puts the size ahead of the block
  return stored.size() > kHeader &&
         std::cmp_equal(kDecompress(as<char>(stored) + kHeader, as<char>(into),
                                    stored.size() - kHeader, into.size()),
                        into.size());
}

bool from_bz2(Stored stored, Room into) {
  static const auto kDecompress = LOAD("libbz2.so.1.0", BZ2_bzBuffToBuffDecompress);
  unsigned size = into.size();
  return kDecompress(as<char>(into), &size, as<char>(stored), stored.size(), 0, 0) == BZ_OK &&
         size == into.size();
}

bool from_lzma(Stored stored, Room into) {
  static const auto kDecompress = LOAD("liblzma.so.5", lzma_stream_buffer_decode);
  std::uint64_t memory = kLzmaMemory;
  std::size_t taken = 0;
  std::size_t given = 0;
  return kDecompress(&memory, 0, nullptr, as<std::uint8_t>(stored), &taken, stored.size(),
                     as<std::uint8_t>(into), &given, into.size()) == LZMA_OK &&
         given == into.size();
}

template <class Code>
void accumulate(Stored residuals, std::size_t columns, std::byte* into) {
  const std::size_t rows = residuals.size() / sizeof(Code) / columns;
  for (std::size_t column = 0; column < columns; ++column) {
    const Code* zigzag = as<Code>(residuals) + column * rows;
    Code* codes = reinterpret_cast<Code*>(into) + column;
    unsigned sum = 0;
    for (std::size_t row = 0; row < rows; ++row) {
      sum += (zigzag[row] >> 1U) ^ -(zigzag[row] & 1U);
      codes[row * columns] = static_cast<Code>(sum);
    }
  }
}

}  // namespace

bool decompress(Compressor compressor, std::span<const std::byte> stored,
                std::span<std::byte> into) {
  switch (compressor) {
    case Compressor::blosc:
      return from_blosc(stored, into);
    case Compressor::zstd:
      return from_zstd(stored, into);
    case Compressor::deflate:
      return from_deflate(stored, into);
    case Compressor::lz4:
      return from_lz4(stored, into);
    case Compressor::bz2:
      return from_bz2(stored, into);
    case Compressor::lzma:
      return from_lzma(stored, into);
    case Compressor::none:
      break;
  }
  if (stored.size() != into.size()) return false;
  std::ranges::copy(stored, into.begin());
  return true;
}

void undo_delta(std::span<const std::byte> residuals, std::size_t columns, std::size_t width,
                std::byte* into) {
  (width == 1 ? accumulate<std::uint8_t> : accumulate<std::uint16_t>)(residuals, columns, into);
}

}  // namespace lodestream::zarr::plain
