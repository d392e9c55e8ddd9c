#include <gmock/gmock.h>
#include <zstd.h>

#include <cstring>
#include <random>

#include "lodestream/error.hpp"
#include "support/temporary_folder.hpp"
#include "zarr/array_reader.hpp"
#include "zarr/array_writer.hpp"
#include "zarr/planes.hpp"

namespace lodestream::zarr {
namespace {

using Bytes = std::vector<std::byte>;

// Stretches of noise, runs, slow walks and repeated bytes, which the encoder treats differently.
Bytes varied_scalars(std::size_t count, std::size_t width, std::mt19937_64& random) {
  Bytes bytes(count * width);
  std::uint64_t value = random();
  std::uint64_t pattern = 0;
  for (std::size_t i = 0; i < count; ++i) {
    if (i == 0 || random() % 150 == 0) pattern = random() % 4;
    if (pattern == 0) value = random();
    if (pattern == 1) value += random() % 600 - 300;
    if (pattern == 2) value = random() % 256 * 0x0101010101010101;
    std::memcpy(&bytes[i * width], &value, width);
  }
  return bytes;
}

// The codecs as their specifications describe them.
Bytes decode_by_the_book(const ArrayLayout& layout, std::span<const std::byte> stored) {
  const std::size_t length = layout.chunk_length();
  const std::size_t width = size_of(layout.type);
  Bytes shuffled(length * width);
  EXPECT_EQ(ZSTD_decompress(shuffled.data(), shuffled.size(), stored.data(), stored.size() - 4),
            shuffled.size());
  Bytes scalars(shuffled.size());
  std::uint64_t sum = 0;
  for (std::size_t i = 0; i < length; ++i) {
    std::uint64_t value = 0;
    for (std::size_t b = 0; b < width; ++b)
      value |= std::uint64_t(shuffled[b * length + i]) << 8 * b;
    sum = layout.delta ? sum + value : value;
    std::memcpy(&scalars[i * width], &sum, width);
  }
  return scalars;
}

TEST(Chunks, DecodeToWhatWasEncodedByTheBookAndByUs) {
  std::mt19937_64 random(1);
  ChunkCodec codec;
  for (int trial = 0; trial < 300; ++trial) {
    const std::size_t length = trial == 0 ? 65536 : 256U << random() % 4;
    const auto type = static_cast<ScalarType>(random() % 10);
    const bool delta = (type == ScalarType::i32 || type == ScalarType::i64) && random() % 4 != 0;
    const ArrayLayout layout{type, {length}, {length}, length, delta};
    const std::size_t used = trial % 5 == 0 ? length : 1 + random() % length;
    const Bytes scalars = varied_scalars(used, size_of(type), random);

    const auto encoded = codec.encode_values(layout, scalars);
    const Bytes stored(encoded.begin(), encoded.end());
    Bytes by_the_book = decode_by_the_book(layout, stored);
    by_the_book.resize(scalars.size());
    ASSERT_TRUE(by_the_book == scalars) << trial;
    Bytes by_us(scalars.size());
    ASSERT_TRUE(codec.decode(layout, stored, by_us));
    ASSERT_TRUE(by_us == scalars) << trial;
  }
}

TEST(Chunks, EveryTruncationAndFlippedBitIsNoticed) {
  std::mt19937_64 random(2);
  ChunkCodec codec;
  const ArrayLayout layout{ScalarType::u16, {256}, {256}, 256};
  Bytes scalars = varied_scalars(200, 2, random);
  const auto encoded = codec.encode_values(layout, scalars);
  Bytes stored(encoded.begin(), encoded.end());
  for (std::size_t i = 0; i < stored.size(); ++i) {
    EXPECT_FALSE(codec.decode(layout, std::span(stored).first(i), scalars));
    stored[i] ^= std::byte{4};
    EXPECT_FALSE(codec.decode(layout, stored, scalars));
    stored[i] ^= std::byte{4};
  }
}

TEST(Chunks, TheChecksumIsCrc32c) {
  // The check value of CRC-32C, for the nine digits, is E3069283.
  std::string text = "123456789....";
  seal(std::as_writable_bytes(std::span(text)));
  EXPECT_EQ(text.substr(9), "\x83\x92\x06\xE3");
}

TEST(Planes, AnyMatrixIsTransposed) {
  std::mt19937_64 random(3);
  for (int trial = 0; trial < 200; ++trial) {
    const std::size_t rows = 1 + random() % 200;
    const std::size_t columns = 1 + random() % 70;
    const Bytes from = varied_scalars(rows * columns, 1, random);
    Bytes to(from.size());
    transpose(from.data(), columns, to.data(), rows, rows, columns);
    for (std::size_t i = 0; i < from.size(); ++i) {
      if (to[i % columns * rows + i / columns] != from[i]) FAIL() << rows << " x " << columns;
    }
  }
}

TEST(Arrays, ChunksWrittenInAnyOrderAreFoundAndAMissingOneIsNamed) {
  const testing::TemporaryFolder folder;
  const ArrayLayout layout{ScalarType::u32, {7, 256}, {1, 256}, 3};
  ChunkCodec codec;
  ArrayWriter writer({folder / "a", "a"}, layout);
  for (const std::uint32_t chunk : {5, 0, 6, 2, 1, 3}) {
    const std::uint32_t value = 100 + chunk;
    writer.write(chunk, codec.encode_values(layout, std::as_bytes(std::span(&value, 1))));
  }
  writer.finish(7);

  const ArrayReader reader(open_folder(folder.path()), "a", layout);
  reader.check_metadata();
  std::uint32_t value = 0;
  const auto into = std::as_writable_bytes(std::span(&value, 1));
  for (const std::uint32_t chunk : {0, 1, 2, 3, 5, 6}) {
    reader.read(chunk, into, codec);
    EXPECT_EQ(value, 100 + chunk);
  }
  EXPECT_THAT([&] { reader.read(4, into, codec); },
              ::testing::ThrowsMessage<Error>(::testing::HasSubstr("c.1.0: chunk 1 is missing")));
}

}  // namespace
}  // namespace lodestream::zarr
