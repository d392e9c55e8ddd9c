#include <algorithm>
#include <atomic>
#include <tuple>
#include <utility>

#include "base/fail.hpp"
#include "formats/las/fields.hpp"
#include "formats/las/header.hpp"
#include "formats/las/las.hpp"
#include "formats/las/laz.hpp"
#include "formats/sampling.hpp"

namespace lodestream::formats::las {
namespace {

/// What is left of a file when its points are taken out.
FormatHeader without_points(Header header) {
  std::erase_if(header.vlrs, [](const Vlr& vlr) { return vlr.is(kLaszipVlr); });
  header.compressed = false;
  header.count = 0;
  Envelope parts = serialize(header, 0);
  append(parts.head, parts.tail);
  return {std::string(kFormatName), std::move(parts.head)};
}

/// What LAS and LAZ files have in common.
class PointFile : public Input {
 public:
  PointFile(const File& file, const Header& header)
      : Input(file.path(), schema_of(header), crs_of(header)),
        count_(header.count),
        format_(kPointFormats.at(header.block.point_format)) {}

  [[nodiscard]] std::uint64_t count() const final { return count_; }

  [[nodiscard]] std::vector<std::uint8_t> color_depths() const final {
    const unsigned bits = color_bits_.load(std::memory_order_relaxed);
    if (bits == 0) return {0};
    return {static_cast<std::uint8_t>(bits > 0xFF ? 16 : 8)};
  }

  [[nodiscard]] FormatHeader header() const final {
    return without_points(read_header(File::open(path())));
  }

 protected:
  /// Hands `count` records to `consume`, having `fill` put each piece into `scratch`.
  template <class Fill>
  void deliver(std::uint64_t count, std::span<std::byte> scratch, const Consumer& consume,
               const Fill& fill) const {
    const std::size_t record_size = schema().record_size;
    while (count > 0) {
      const std::size_t piece = std::min<std::uint64_t>(count, scratch.size() / record_size);
      const std::span records = scratch.first(piece * record_size);
      fill(records);
      note_colors(records);
      consume(records);
      count -= piece;
    }
  }

 private:
  void note_colors(std::span<const std::byte> records) const {
    if (!format_.color || color_bits_.load(std::memory_order_relaxed) > 0xFF) return;
    // One load takes the three channels and the two bytes before them.
    const std::size_t stride = schema().record_size;
    std::uint64_t bits = 0;
    for (std::size_t at = format_.color_offset() - 2; at < records.size(); at += stride) {
      bits |= load<std::uint64_t>(&records[at]);
    }
    color_bits_.fetch_or(((bits >> 16) | (bits >> 32) | (bits >> 48)) & 0xFFFF,
                         std::memory_order_relaxed);
  }

  std::uint64_t count_;
  PointFormat format_;
  mutable std::atomic<unsigned> color_bits_{0};  ///< set in any channel of any point so far
};

class LasFile final : public PointFile {
 public:
  LasFile(const File& file, const Header& header)
      : PointFile(file, header), start_(header.block.points_offset) {
    const std::uint64_t space = header.points_end - start_;
    const std::uint64_t room = space / schema().record_size;
    if (room < count()) {
      fail(
          "{}: the file is truncated: it holds {} of the {} points in its header; get a whole copy",
          path().string(), room, count());
    }
    if (room > count() && !is_padding(file, offset_of(count()), header.points_end)) {
      fail(
          "{}: the header counts {} points but the file has room for {}; repair the count, as "
          "`lasinfo -repair` does",
          path().string(), count(), room);
    }
  }

  [[nodiscard]] std::size_t part_count() const override {
    return (count() + kPartRecords - 1) / kPartRecords;
  }

  void read(std::size_t part, std::span<std::byte> scratch,
            const Consumer& consume) const override {
    const File file = File::open(path());
    const std::uint64_t first = part * kPartRecords;
    std::uint64_t offset = offset_of(first);
    deliver(std::min(kPartRecords, count() - first), scratch, consume,
            [&](std::span<std::byte> records) {
              file.read(std::exchange(offset, offset + records.size()), records);
            });
  }

  [[nodiscard]] Bytes sample(std::size_t wanted) const override {
    // A read costs as much as copying a hundred records, so small files are sampled in runs.
    const std::uint64_t total = std::clamp<std::uint64_t>(wanted, 1, count());
    const std::uint64_t runs = std::min(total, 256 + (count() / 8192));
    const File file = File::open(path());
    const std::size_t record_size = schema().record_size;
    Bytes records;
    spread_runs(count(), total, runs, [&](std::uint64_t first, std::uint64_t length) {
      records.resize(records.size() + (length * record_size));
      file.read(offset_of(first), std::span(records).last(length * record_size));
    });
    return records;
  }

 private:
  static constexpr std::uint64_t kPartRecords = 1 << 16;

  [[nodiscard]] std::uint64_t offset_of(std::uint64_t record) const {
    return start_ + (record * schema().record_size);
  }

  /// Whether these bytes are zeros that round the file up to a whole block.
  static bool is_padding(const File& file, std::uint64_t from, std::uint64_t to) {
    constexpr std::uint64_t kLargestBlock = 4096;
    if (to - from >= kLargestBlock || to % 512 != 0) return false;
    Bytes bytes(to - from);
    file.read(from, bytes);
    return bytes == Bytes(bytes.size());
  }

  std::uint64_t start_;
};

class LazFile final : public PointFile {
 public:
  LazFile(const File& file, const Header& header)
      : PointFile(file, header),
        compression_(Compression::read(file, header)),
        chunks_(read_chunk_table(file, header, compression_)) {}

  [[nodiscard]] std::size_t part_count() const override { return chunks_.size(); }

  void read(std::size_t part, std::span<std::byte> scratch,
            const Consumer& consume) const override {
    const File file = File::open(path());
    ChunkDecoder decoder(file, compression_, chunks_.at(part));
    deliver(chunks_[part].count, scratch, consume,
            [&](std::span<std::byte> records) { decoder.decode(records); });
  }

  /// Each chunk stands in the sample for its share of the points. Only the head of a chunk is
  /// within reach, and starting a decoder is dear, so most chunks repeat their first point, which
  /// is stored plain.
  [[nodiscard]] Bytes sample(std::size_t wanted) const override {
    // A start costs as much as decoding a few thousand points.
    constexpr std::uint64_t kPointsPerStart = 1'000'000;
    constexpr std::uint64_t kMostStarts = 32;
    const std::uint64_t total = std::clamp<std::uint64_t>(wanted, 1, count());
    const std::uint64_t starts =
        std::min(kMostStarts, (total >= 512 ? 2 : 0) + (count() / kPointsPerStart));

    const File file = File::open(path());
    const std::size_t record_size = schema().record_size;
    Bytes records(total * record_size);
    std::uint64_t before = 0;
    for (const Chunk& chunk : chunks_) {
      const std::uint64_t from = std::exchange(before, before + chunk.count);
      const std::uint64_t first = share(total, from, count());
      const std::uint64_t length = share(total, before, count()) - first;
      if (length == 0) continue;
      const std::span head = std::span(records).subspan(first * record_size, length * record_size);
      if (share(starts, from, count()) != share(starts, before, count())) {
        ChunkDecoder(file, compression_, chunk).decode(head);
        continue;
      }
      file.read(chunk.offset, head.first(record_size));
      for (std::size_t at = record_size; at < head.size(); at += record_size) {
        std::copy_n(head.data(), record_size, &head[at]);
      }
    }
    return records;
  }

 private:
  Compression compression_;
  std::vector<Chunk> chunks_;
};

}  // namespace

std::unique_ptr<Input> open(const std::filesystem::path& path, Monitor& monitor) {
  const File file = File::open(path);
  const Header header = read_header(file);
  if (header.skipped_vlrs > 0) {
    monitor.warn(fmt::format(
        "{}: its waveform samples or other extended records pass {} MiB and are left out; keep "
        "the file if you need them",
        path.string(), kMaxKeptBytes >> 20));
  }
  if (header.lost_waveforms) {
    monitor.warn(fmt::format(
        "{}: the waveform samples that its header names are not in it; its points are whole",
        path.string()));
  }
  if (header.compressed) return std::make_unique<LazFile>(file, header);
  return std::make_unique<LasFile>(file, header);
}

FormatHeader merge_headers(std::span<const std::unique_ptr<Input>> inputs, Monitor& monitor) {
  // The richest file speaks for all, with the finest scale of any.
  const auto richness = [](const std::unique_ptr<Input>& input) {
    const Schema& schema = input->schema();
    return std::tuple(!schema.crs.empty(), schema.find("scanner_channel") != nullptr,
                      schema.fields.size());
  };
  Header merged =
      read_header(File::open((*std::ranges::max_element(inputs, {}, richness))->path()));
  std::array<const Input*, 2> by_time_kind{};
  bool waveforms = false;
  for (const auto& input : inputs) {
    monitor.throw_if_cancelled();
    HeaderBlock block;
    File::open(input->path()).read(0, writable_bytes_of(block).first(offsetof(HeaderBlock, size)));
    if (input->schema().find("gps_time") != nullptr) {
      by_time_kind.at(block.global_encoding & kStandardGpsTime) = input.get();
    }
    waveforms |= input->schema().find("wavepacket_offset") != nullptr;
    for (int axis = 0; axis < 3; ++axis) {
      merged.block.scale[axis] = std::min(+merged.block.scale[axis], input->schema().scale[axis]);
    }
  }

  const auto [week_time, standard_time] = by_time_kind;
  if (week_time != nullptr && standard_time != nullptr) {
    monitor.warn(
        fmt::format("{} counts gps_time within the week and {} from an epoch; the values "
                    "are kept as they are",
                    week_time->path().string(), standard_time->path().string()));
  } else if (week_time != standard_time) {
    merged.block.global_encoding &= ~kStandardGpsTime;
    if (standard_time != nullptr) merged.block.global_encoding |= kStandardGpsTime;
  }
  if (waveforms) {
    monitor.warn(
        "merged files keep their waveform attributes but not the samples that these "
        "point to; keep the files if you need them");
    std::erase_if(merged.vlrs, holds_waveforms);
  }
  forget_extra_byte_ranges(merged);
  return without_points(std::move(merged));
}

}  // namespace lodestream::formats::las
