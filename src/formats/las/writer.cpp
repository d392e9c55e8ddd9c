#include <algorithm>
#include <array>
#include <functional>
#include <utility>

#include "formats/las/extent.hpp"
#include "formats/las/fields.hpp"
#include "formats/las/las.hpp"
#include "formats/las/laz.hpp"
#include "formats/las/record_maker.hpp"

namespace lodestream::formats::las {
namespace {

/// What a header says about the points, as far as one thread has seen them.
struct Tally {
  Extent<std::int32_t> extent;
  std::array<std::uint64_t, 16> by_return{};
};

/// Writes LAS records in the order given, a chunk to a thread, and then their header.
class Writer {
 public:
  Writer(Header header, bool compressed, const File& output, Workers& workers, Monitor& monitor)
      : header_(std::move(header)),
        compression_(Compression::usual(header_.block.point_format, header_.block.record_size)),
        chunk_bytes_(std::size_t{compression_.chunk_points} * compression_.record_size),
        output_(output),
        workers_(workers),
        monitor_(monitor),
        tallies_(workers.count()) {
    header_.compressed = compressed;
    if (compressed) header_.vlrs.push_back(compression_.to_vlr());
    points_offset_ = serialize(header_, 0).head.size();
    // LAZ points start with the offset of their chunk table.
    end_ = points_offset_ + (compressed ? sizeof end_ : 0);
  }

  void add(std::span<const std::byte> records) {
    const std::size_t capacity = chunk_bytes_ * workers_.count();
    pending_.reserve(std::min<std::uint64_t>(capacity, header_.count * compression_.record_size));
    while (!records.empty()) {
      const std::size_t taken = std::min(records.size(), capacity - pending_.size());
      append(pending_, records.first(taken));
      records = records.subspan(taken);
      if (pending_.size() == capacity) flush();
    }
  }

  void finish() {
    flush();
    if (header_.compressed) {
      output_.write(points_offset_, bytes_of(end_));
      put(encode_chunk_table(chunk_sizes_));
    }
    sum_up();
    const Envelope envelope = serialize(header_, end_ - points_offset_);
    put(envelope.tail);
    output_.write(0, envelope.head);
  }

 private:
  void put(std::span<const std::byte> bytes) {
    output_.write(std::exchange(end_, end_ + bytes.size()), bytes);
  }

  void flush() {
    std::vector<Bytes> chunks((pending_.size() + chunk_bytes_ - 1) / chunk_bytes_);
    workers_.for_each(chunks.size(), [&](std::size_t index, unsigned worker) {
      monitor_.throw_if_cancelled();
      const std::size_t start = index * chunk_bytes_;
      const auto records =
          std::span(pending_).subspan(start, std::min(chunk_bytes_, pending_.size() - start));
      count(records, tallies_[worker]);
      if (header_.compressed) {
        chunks[index] = encode_chunk(compression_, records);
      } else {
        output_.write(end_ + start, records);
      }
    });
    if (header_.compressed) {
      for (const Bytes& chunk : chunks) {
        put(chunk);
        chunk_sizes_.push_back(static_cast<std::uint32_t>(chunk.size()));
      }
    } else {
      end_ += pending_.size();
    }
    written_ += pending_.size() / compression_.record_size;
    pending_.clear();
    monitor_.progress("Writing", written_, header_.count);
  }

  void count(std::span<const std::byte> records, Tally& tally) const {
    constexpr std::size_t kReturnsOffset = 14;
    const unsigned mask = kPointFormats.at(compression_.point_format).extended ? 15 : 7;
    const std::size_t stride = compression_.record_size;
    tally.extent.add(records, stride);
    for (std::size_t at = kReturnsOffset; at < records.size(); at += stride) {
      ++tally.by_return[std::to_integer<unsigned>(records[at]) & mask];
    }
  }

  void sum_up() {
    HeaderBlock& block = header_.block;
    Tally total;
    for (const Tally& tally : tallies_) {
      total.extent.add(tally.extent);
      std::ranges::transform(total.by_return, tally.by_return, total.by_return.begin(),
                             std::plus());
    }
    header_.count = written_;
    for (int index = 0; index < 15; ++index)
      block.count_by_return[index] = total.by_return.at(index + 1);
    for (int axis = 0; axis < 3; ++axis) {
      block.max_and_min[axis][0] =
          (total.extent.max.at(axis) * block.scale[axis]) + block.offset[axis];
      block.max_and_min[axis][1] =
          (total.extent.min.at(axis) * block.scale[axis]) + block.offset[axis];
    }
  }

  Header header_;
  Compression compression_;
  std::size_t chunk_bytes_;
  const File& output_;
  Workers& workers_;
  Monitor& monitor_;
  std::vector<Tally> tallies_;
  Bytes pending_;
  std::vector<std::uint32_t> chunk_sizes_;
  std::uint64_t points_offset_ = 0;
  std::uint64_t end_ = 0;
  std::uint64_t written_ = 0;
};

void write(const RecordSource& source, bool compressed, const File& output, Workers& workers,
           Monitor& monitor) {
  const RecordMaker maker(source, output.path(), workers, monitor);
  Writer writer(maker.header(), compressed, output, workers, monitor);
  std::vector<Bytes> scratch(workers.count(), make_scratch(source.schema()));
  // Parts are read a few at a time and kept in order, so the file is the same on any machine.
  std::vector<Bytes> parts(std::size_t{2} * workers.count());
  for (std::size_t first = 0; first < source.part_count(); first += parts.size()) {
    parts.resize(std::min(parts.size(), source.part_count() - first));
    const auto read = [&](std::size_t index, unsigned worker) {
      Bytes& made = parts[index];
      source.read(first + index, scratch[worker], [&](std::span<const std::byte> records) {
        monitor.throw_if_cancelled();
        maker.make(records, made);
        if (parts.size() > 1) return;
        writer.add(made);
        made.clear();
      });
    };
    // A part on its own may be a whole file of any size, and is streamed.
    if (parts.size() == 1) {
      read(0, 0);
    } else {
      workers.for_each(parts.size(), read);
    }
    for (Bytes& made : parts) {
      writer.add(made);
      made.clear();
    }
  }
  writer.finish();
}

}  // namespace

void write_las(const RecordSource& source, const File& output, Workers& workers, Monitor& monitor) {
  write(source, false, output, workers, monitor);
}

void write_laz(const RecordSource& source, const File& output, Workers& workers, Monitor& monitor) {
  write(source, true, output, workers, monitor);
}

}  // namespace lodestream::formats::las
