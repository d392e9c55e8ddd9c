// Prints the seconds that bare laz-perf takes to decode a LAZ file on all cores. The file is in
// memory beforehand, nothing is checked and the points are thrown away: no build can be faster.

#include <fmt/format.h>

#include <array>
#include <chrono>
#include <cstring>
#include <exception>
#include <lazperf/lazperf.hpp>
#include <string>

#include "base/fail.hpp"
#include "base/workers.hpp"
#include "formats/las/fields.hpp"
#include "formats/las/laz.hpp"

int main(int argc, char** argv) try {
  using namespace lodestream;
  namespace las = formats::las;
  if (argc != 2) fail("usage: laz_decode FILE.laz");
  const File file = File::open(argv[1]);
  const las::Header header = las::read_header(file);
  const auto compression = las::Compression::read(file, header);
  const auto& format = las::kPointFormats.at(compression.point_format);
  const auto usual = las::Compression::usual(compression.point_format, compression.record_size);
  if (format.waveform || compression.items != usual.items) fail("laz-perf cannot read this file");
  const auto chunks = las::read_chunk_table(file, header, compression);
  const std::string bytes = file.read_text(file.size());
  Workers workers(0);

  const auto start = std::chrono::steady_clock::now();
  workers.for_each(chunks.size(), [&](std::size_t index, unsigned /*worker*/) {
    const char* next = &bytes[chunks[index].offset];
    const auto input = [&next](unsigned char* into, std::size_t size) {
      if (size == 1) {
        *into = static_cast<unsigned char>(*next);
      } else {
        std::memcpy(into, next, size);
      }
      next += size;
    };
    const auto decoder = lazperf::build_las_decompressor(input, compression.point_format,
                                                         compression.record_size - format.size());
    std::array<char, kMaxRecordSize> record{};
    for (std::uint64_t left = chunks[index].count; left > 0; --left) {
      decoder->decompress(record.data());
    }
  });
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  fmt::println("{:.4f}", elapsed.count());
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  std::fputc('\n', stderr);
  return 1;
}
