#include "formats/table/binary_table.hpp"

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>

#include "base/fail.hpp"
#include "base/file.hpp"
#include "formats/bytes.hpp"
#include "formats/sampling.hpp"

namespace lodestream::formats {
namespace {

using Coding = Storage::Coding;

constexpr std::uint64_t kBatchBytes = 128 << 10;
constexpr std::uint64_t kLongestBinaryRow = 1 << 20;

template <class Word>
void swap_bytes(std::byte* first, std::size_t stride, std::size_t count) {
  for (std::size_t index = 0; index < count; ++index) {
    const std::uint64_t swapped = __builtin_bswap64(load<Word>(first + (index * stride)));
    store(first + (index * stride), static_cast<Word>(swapped >> (64 - (8 * sizeof(Word)))));
  }
}

/// Rewrites the UTF-32 text in `cell` as UTF-8, which is never longer.
void utf32_to_utf8(std::span<std::byte> cell, bool big_endian) {
  if (big_endian) swap_bytes<std::uint32_t>(cell.data(), 4, cell.size() / 4);
  auto out = cell.begin();
  for (std::size_t at = 0; at < cell.size(); at += 4) {
    const auto code = std::min<std::uint32_t>(load<std::uint32_t>(&cell[at]), 0x1F'FFFF);
    const int tail = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x1'0000 ? 2 : 3;
    const unsigned lead = tail == 0 ? 0 : 0xFF80U >> tail;
    *out++ = static_cast<std::byte>(lead | (code >> (6 * tail)));
    for (int shift = 6 * (tail - 1); shift >= 0; shift -= 6) {
      *out++ = static_cast<std::byte>(0x80 | ((code >> shift) & 0x3F));
    }
  }
  std::fill(out, cell.end(), std::byte{});
}

/// One thread's buffers.
class BatchReader {
 public:
  BatchReader(const Table::Description& about, const BinaryBody& body, std::uint64_t most_rows)
      : planes_(body.planes), cells_(about.columns.size()), decoded_(about.columns.size()) {
    std::uint64_t row_size = 0;
    for (const Plane& plane : planes_) row_size += plane.row_size;
    // With a plane for each column, a batch takes as many reads.
    const std::uint64_t bytes = kBatchBytes * std::min<std::size_t>(planes_.size(), 4);
    capacity_ = std::clamp<std::uint64_t>(bytes / row_size, 1, most_rows);
    buffer_.resize(capacity_ * row_size);
    if (body.open) {
      read_ = body.open();
    } else {
      read_ = [file = std::make_shared<File>(File::open(about.path))](
                  std::uint64_t offset, std::span<std::byte> into) { file->read(offset, into); };
    }
  }

  void read(std::uint64_t first, std::uint64_t count, const Table::Consumer& consume) {
    for (const std::uint64_t end = first + count; first < end; first += capacity_) {
      const std::size_t rows = std::min(capacity_, end - first);
      std::byte* data = buffer_.data();
      for (std::size_t column = 0; const Plane& plane : planes_) {
        read_(plane.start + (first * plane.row_size), {data, rows * plane.row_size});
        for (const Storage& storage : plane.columns) {
          cells_[column] =
              decode(storage, data + storage.offset, plane.row_size, rows, decoded_[column]);
          ++column;
        }
        data += rows * plane.row_size;
      }
      consume(
          {rows, cells_, [&](std::size_t row) { return fmt::format("row {}", first + row + 1); }});
    }
  }

 private:
  struct Decoded {
    std::vector<float> floats;
    std::vector<std::string_view> texts;
  };

  static Cells decode(const Storage& storage, std::byte* first, std::size_t stride,
                      std::size_t rows, Decoded& into) {
    if (storage.coding == Coding::bytes || storage.coding == Coding::utf32) {
      into.texts.clear();
      for (std::size_t row = 0; row < rows; ++row) {
        std::byte* cell = first + (row * stride);
        if (storage.coding == Coding::utf32)
          utf32_to_utf8({cell, storage.size}, storage.big_endian);
        const std::string_view text(reinterpret_cast<const char*>(cell), storage.size);
        into.texts.push_back(text.substr(0, text.find('\0')));
      }
      return {.texts = into.texts.data()};
    }
    if (storage.big_endian && storage.size == 2) swap_bytes<std::uint16_t>(first, stride, rows);
    if (storage.big_endian && storage.size == 4) swap_bytes<std::uint32_t>(first, stride, rows);
    if (storage.big_endian && storage.size == 8) swap_bytes<std::uint64_t>(first, stride, rows);
    if (storage.coding == Coding::plain) return {first, stride};
    into.floats.resize(rows);
    for (std::size_t row = 0; row < rows; ++row) {
      into.floats[row] = static_cast<float>(load<_Float16>(first + (row * stride)));
    }
    return {reinterpret_cast<const std::byte*>(into.floats.data()), sizeof(float)};
  }

  std::span<const Plane> planes_;
  ByteReader read_;
  std::uint64_t capacity_;
  Bytes buffer_;
  std::vector<Cells> cells_;
  std::vector<Decoded> decoded_;
};

class BinaryTable final : public Table {
 public:
  BinaryTable(Description about, BinaryBody body)
      : Table(std::move(about)), body_(std::move(body)) {}

  void read(std::size_t part, const Consumer& consume) const override {
    const std::uint64_t first = part * kRowsInAPart;
    const std::uint64_t count =
        body_.one_part ? about().rows : std::min(kRowsInAPart, about().rows - first);
    BatchReader(about(), body_, count).read(first, count, consume);
  }

  void sample(std::size_t wanted, const Consumer& consume) const override {
    constexpr std::uint64_t kRowsAtOnce = 256;
    BatchReader reader(about(), body_, kRowsAtOnce);
    sample_rows(about().rows, wanted, [&](std::uint64_t first, std::uint64_t count) {
      reader.read(first, count, consume);
    });
  }

 private:
  BinaryBody body_;
};

}  // namespace

std::unique_ptr<Table> make_binary_table(Table::Description about, BinaryBody body) {
  about.parts = body.one_part ? 1 : (about.rows + kRowsInAPart - 1) / kRowsInAPart;
  return std::make_unique<BinaryTable>(std::move(about), std::move(body));
}

void require_room(const std::filesystem::path& path, std::uint64_t rows, std::uint64_t row_size,
                  std::uint64_t space, std::uint64_t slack) {
  if (row_size == 0 || row_size > kLongestBinaryRow) {
    fail("{}: its rows take {} bytes each; is this a file of points?", path.string(), row_size);
  }
  if (rows > space / row_size) {
    fail("{}: the file is truncated: it holds {} of the {} points in its header; get a whole copy",
         path.string(), space / row_size, rows);
  }
  if (space - (rows * row_size) > slack) {
    fail("{}: the header counts {} points but the file has room for {}; correct the count",
         path.string(), rows, space / row_size);
  }
}

}  // namespace lodestream::formats
