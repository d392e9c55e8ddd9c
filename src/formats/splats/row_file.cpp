#include "formats/splats/row_file.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <cmath>
#include <utility>

#include "formats/sampling.hpp"

namespace lodestream::formats::splats {
namespace {

constexpr std::uint64_t kPartRows = 1 << 16;
constexpr std::uint64_t kRowsAtOnce = 16 * Splats::kCapacity;

SplatFile::Description with_parts(SplatFile::Description about) {
  about.parts = (about.count + kPartRows - 1) / kPartRows;
  return about;
}

}  // namespace

/// One thread's buffers.
class RowFile::Reader {
 public:
  explicit Reader(const RowFile& owner)
      : owner_(owner),
        file_(owner.inflated_ ? owner.inflated_
                              : std::make_shared<File>(File::open(owner.about().path))),
        buffers_(owner.strips_.size()),
        rows_(owner.strips_.size()) {}

  void read(std::uint64_t first, std::uint64_t count, const Consumer& consume) {
    for (const std::uint64_t end = first + count; first < end; first += kRowsAtOnce) {
      read_at_once(first, std::min(first + kRowsAtOnce, end), consume);
    }
  }

 private:
  static std::uint64_t row_of(const Strip& strip, std::uint64_t splat) {
    return strip.shared ? splat / Splats::kCapacity : splat;
  }

  void read_at_once(std::uint64_t first, std::uint64_t end, const Consumer& consume) {
    const std::vector<Strip>& strips = owner_.strips_;
    for (std::size_t index = 0; const Strip& strip : strips) {
      std::vector<std::uint8_t>& buffer = buffers_[index++];
      buffer.resize((row_of(strip, end - 1) - row_of(strip, first) + 1) * strip.row_size);
      file_->read(strip.start + (row_of(strip, first) * strip.row_size),
                  std::as_writable_bytes(std::span(buffer)));
    }
    for (std::uint64_t at = first; at < end; at += splats_->count) {
      splats_->count = std::min(end - at, Splats::kCapacity - (at % Splats::kCapacity));
      for (std::size_t index = 0; index < strips.size(); ++index) {
        const std::uint64_t row = row_of(strips[index], at) - row_of(strips[index], first);
        rows_[index] = buffers_[index].data() + (row * strips[index].row_size);
      }
      owner_.decode(rows_, *splats_);
      consume(*splats_);
    }
  }

  const RowFile& owner_;
  std::shared_ptr<File> file_;
  std::vector<std::vector<std::uint8_t>> buffers_;
  std::vector<const std::uint8_t*> rows_;
  std::unique_ptr<Splats> splats_ = std::make_unique<Splats>();
};

RowFile::RowFile(Description about, std::vector<Strip> strips, std::shared_ptr<File> inflated)
    : SplatFile(with_parts(std::move(about))),
      strips_(std::move(strips)),
      inflated_(std::move(inflated)) {}

void RowFile::read(std::size_t part, const Consumer& consume) const {
  const std::uint64_t first = part * kPartRows;
  Reader(*this).read(first, std::min(kPartRows, about().count - first), consume);
}

void RowFile::sample(std::size_t wanted, const Consumer& consume) const {
  constexpr std::uint64_t kRunRows = 8;
  const std::uint64_t total = std::clamp<std::uint64_t>(wanted, 1, about().count);
  Reader reader(*this);
  spread_runs(
      about().count, total, (total + kRunRows - 1) / kRunRows,
      [&](std::uint64_t first, std::uint64_t count) { reader.read(first, count, consume); });
}

Spill::Spill(Context& context)
    : monitor_(context.monitor), file_(context.scratch_file()), end_(file_->size()) {}

void Spill::append(std::span<const std::byte> bytes) {
  monitor_.throw_if_cancelled();
  file_->write(end_, bytes);
  end_ += bytes.size();
}

std::array<float, 4> complete_quaternion(const std::array<float, 3>& others, std::size_t largest) {
  std::array<float, 4> parts{};
  float rest = 1;
  for (std::size_t index = 0; index < others.size(); ++index) {
    parts[index < largest ? index : index + 1] = others[index];
    rest -= others[index] * others[index];
  }
  parts[largest] = std::sqrt(std::max(rest, 0.0F));
  return parts;
}

}  // namespace lodestream::formats::splats
