// Niantic's SPZ has all positions, then all opacities, and so on. Up to version 3 the whole file is
// one gzip stream; version 4 has a plain header and a Zstandard stream for each parameter.
#include <algorithm>
#include <cmath>
#include <cstring>
#include <numbers>
#include <utility>

#include "base/fail.hpp"
#include "formats/bytes.hpp"
#include "formats/splats/inflate.hpp"
#include "formats/splats/readers.hpp"
#include "formats/splats/row_file.hpp"
#include "formats/text_table/rows.hpp"

namespace lodestream::formats::splats {
namespace {

constexpr std::uint32_t kMagic = 0x5053'474E;  // "NGSP"
constexpr std::uint8_t kAntialiased = 1;
constexpr std::uint8_t kHasExtensions = 2;
constexpr std::size_t kMostExtensionBytes = 1 << 20;

struct Header {
  std::uint32_t magic;
  std::uint32_t version;
  std::uint32_t count;
  std::uint8_t degree;
  std::uint8_t fractional_bits;
  std::uint8_t flags;
  std::uint8_t streams;  ///< from version 4 on
};

static_assert(sizeof(Header) == 16);

constexpr std::size_t kPositionStrip = 0;
constexpr std::size_t kOpacityStrip = 1;
constexpr std::size_t kColorStrip = 2;
constexpr std::size_t kScaleStrip = 3;
constexpr std::size_t kRotationStrip = 4;
constexpr std::size_t kHarmonicStrip = 5;

/// x, y and z, from which w follows.
std::array<float, 4> first_three(const std::uint8_t* codes) {
  const auto part = [&](int index) { return (static_cast<float>(codes[index]) / 127.5F) - 1; };
  return complete_quaternion({part(0), part(1), part(2)}, 0);
}

/// Which of x, y, z and w is largest, and a sign and nine bits for each of the others.
std::array<float, 4> packed_smallest_three(const std::uint8_t* codes) {
  std::uint32_t word = 0;
  std::memcpy(&word, codes, sizeof word);
  const auto part = [&](int shift) {
    const float size =
        static_cast<float>((word >> shift) & 511) / (511 * std::numbers::sqrt2_v<float>);
    return ((word >> shift) & 512) != 0 ? -size : size;
  };
  const auto [x, y, z, w] = complete_quaternion({part(20), part(10), part(0)}, word >> 30);
  return {w, x, y, z};
}

class SpzFile final : public RowFile {
 public:
  SpzFile(Description about, std::vector<Strip> strips, const Spill& spill, int fractional_bits)
      : RowFile(std::move(about), std::move(strips), spill.file()),
        unit_(std::ldexp(1.0, -fractional_bits)) {}

 private:
  void decode(Rows rows, Splats& into) const override {
    constexpr float kColorSteps = 0.15F * 255;
    const std::size_t rotation_size = row_size(kRotationStrip);
    for (std::size_t splat = 0; splat < into.count; ++splat) {
      for (std::size_t index = 0; index < 3; ++index) {
        const std::size_t at = (3 * splat) + index;
        const std::uint8_t* fixed = rows[kPositionStrip] + (3 * at);
        into.position[index][splat] =
            unit_ * (fixed[0] + (fixed[1] << 8) + (static_cast<std::int8_t>(fixed[2]) * 65536));
        into.log_scale[index][splat] = (static_cast<float>(rows[kScaleStrip][at]) / 16) - 10;
        into.color[index][splat] = color_of_coefficient(
            (static_cast<float>(rows[kColorStrip][at]) - 127.5F) / kColorSteps);
      }
      into.opacity[splat] = static_cast<float>(rows[kOpacityStrip][splat]) / 255;
      const std::uint8_t* rotation = rows[kRotationStrip] + (splat * rotation_size);
      put(into.rotation, splat,
          rotation_size == 3 ? first_three(rotation) : packed_smallest_three(rotation));
      for (std::size_t index = 0; index < harmonics_of_degree(about().degree); ++index) {
        const int code = rows[kHarmonicStrip][(splat * row_size(kHarmonicStrip)) + index];
        into.harmonics[index][splat] = static_cast<float>(code - 128) / 128;
      }
    }
  }

  double unit_;
};

/// Inflates a file's strips to the end of a spill.
class SpzUnpacker {
 public:
  SpzUnpacker(const File& file, Context& context)
      : file_(file), context_(context), spill_(context) {}

  std::unique_ptr<SplatFile> unpack() {
    const std::string start = read_text(file_, 0, 4);
    if (start == "NGSP") {
      unpack_zstd();
    } else if (start.starts_with("\x1F\x8B")) {
      unpack_gzip();
    } else {
      refuse("it starts neither with \"NGSP\" nor as gzip does");
    }
    SplatFile::Description about{
        .path = file_.path(),
        .count = header_.count,
        .degree = usable_degree(file_.path(), harmonics_of_degree(header_.degree), context_),
        .up = Axis::y,
        .antialiased = (header_.flags & kAntialiased) != 0};
    apply_extensions(about);
    return std::make_unique<SpzFile>(std::move(about), std::move(strips_), spill_,
                                     header_.fractional_bits);
  }

 private:
  [[noreturn]] void refuse(std::string_view reason) const {
    fail("{}: is not a valid SPZ file: {}; get another copy", file_.path().string(), reason);
  }

  [[noreturn]] void refuse_short() const {
    fail("{}: the file is truncated: it cannot hold the {} splats in its header; get a whole copy",
         file_.path().string(), header_.count);
  }

  [[noreturn]] void refuse_long() const {
    refuse(fmt::format("it inflates to more than the {} splats in its header", header_.count));
  }

  /// Checks the header, and lays out the strips from the end of the spill on.
  void plan() {
    if (header_.magic != kMagic) refuse("its header is missing");
    if (header_.version < 2 || header_.version > 4) {
      fail("{}: is SPZ version {}, and only 2 to 4 can be read; convert it to PLY",
           file_.path().string(), header_.version);
    }
    if (header_.degree > 4) refuse(fmt::format("its harmonics have degree {}", header_.degree));
    if (header_.fractional_bits > 31) refuse("its positions have too many fractional bits");
    const std::uint32_t rotation = header_.version == 2 ? 3 : 4;
    for (const std::size_t size : {9U, 1U, 3U, 3U, rotation, harmonics_of_degree(header_.degree)}) {
      if (size > 0) strips_.push_back({spill_.end() + total_, size});
      total_ += size * header_.count;
    }
  }

  void copy(Inflater& from, std::uint64_t size) {
    Bytes buffer(std::min<std::uint64_t>(size, 256 << 10));
    while (size > 0) {
      const auto piece = from.read(std::span(buffer).first(std::min(size, buffer.size())));
      if (piece.empty()) refuse_short();
      spill_.append(piece);
      size -= piece.size();
      if (context_.file_count == 1) {
        context_.monitor.progress("Inflating", spill_.end() - strips_.front().start, total_);
      }
    }
  }

  /// The rest of a stream, which may not be longer than `most`.
  Bytes rest_of(Inflater& from, std::size_t most) const {
    Bytes rest(most + 1);
    rest.resize(from.read(rest).size());
    if (rest.size() > most) refuse_long();
    return rest;
  }

  void unpack_gzip() {
    constexpr std::uint64_t kBestRatio = 1032;  // of deflate
    const auto stream = Inflater::open(Inflater::Codec::gzip, file_, 0, file_.size());
    if (stream->read(writable_bytes_of(header_)).size() < sizeof header_) header_.magic = 0;
    plan();
    if (total_ / kBestRatio > file_.size()) refuse_short();
    copy(*stream, total_);
    extensions_ = rest_of(*stream, (header_.flags & kHasExtensions) != 0 ? kMostExtensionBytes : 0);
  }

  void unpack_zstd() {
    constexpr std::uint64_t kHeaderSize = 32;
    struct Entry {
      std::uint64_t stored;
      std::uint64_t inflated;
    };
    if (file_.size() < kHeaderSize) refuse("it is truncated in its header");
    std::uint32_t contents = 0;
    file_.read(0, writable_bytes_of(header_));
    file_.read(sizeof header_, writable_bytes_of(contents));
    plan();
    if (header_.count == 0) return;
    if (contents < kHeaderSize || contents - kHeaderSize > kMostExtensionBytes ||
        header_.streams != strips_.size()) {
      refuse("its table of contents does not fit its header");
    }
    std::vector<Entry> entries(strips_.size());
    const std::uint64_t first = contents + (entries.size() * sizeof(Entry));
    if (first > file_.size()) refuse_short();
    file_.read(contents, std::as_writable_bytes(std::span(entries)));
    if ((header_.flags & kHasExtensions) != 0) {
      extensions_.resize(contents - kHeaderSize);
      file_.read(kHeaderSize, extensions_);
    }
    for (std::uint64_t left = file_.size() - first, index = 0; const Entry& entry : entries) {
      if (entry.stored > left) refuse_short();
      left -= entry.stored;
      if (entry.inflated != strips_[index++].row_size * header_.count) {
        refuse(fmt::format("its streams do not hold the {} splats in its header", header_.count));
      }
    }
    for (std::uint64_t at = first; const Entry& entry : entries) {
      const auto stream = Inflater::open(Inflater::Codec::zstd, file_, at, at + entry.stored);
      copy(*stream, entry.inflated);
      rest_of(*stream, 0);
      at += entry.stored;
    }
  }

  /// Each extension is a type, a length and that many bytes. One names the axes.
  void apply_extensions(SplatFile::Description& about) const {
    constexpr std::uint32_t kCoordinateSystem = 0xADBE'0003;
    for (std::span rest(extensions_); !rest.empty();) {
      if (rest.size() < 8 || load<std::uint32_t>(&rest[4]) > rest.size() - 8) {
        refuse("one of its extensions is cut short");
      }
      const std::span payload = rest.subspan(8, load<std::uint32_t>(&rest[4]));
      if (load<std::uint32_t>(rest.data()) == kCoordinateSystem) {
        const std::uint32_t system =
            payload.size() == 4 ? load<std::uint32_t>(payload.data()) : ~0U;
        if (system > 16) refuse("it names an unknown coordinate system");
        if (system > 0) apply_axes(system - 1, about);
      }
      rest = rest.subspan(8 + payload.size());
    }
  }

  /// From the lowest, the bits say that x points right, that the vertical axis points up, which way
  /// the remaining axis points, and that the vertical one is z. Axes are reversed as needed for x
  /// to point right in a right-handed system, as it does in every other splat format.
  static void apply_axes(std::uint32_t bits, SplatFile::Description& about) {
    const auto bit = [&](int index) { return ((bits >> index) & 1) != 0; };
    about.up = bit(3) ? (bit(1) ? Axis::z : Axis::minus_z) : (bit(1) ? Axis::y : Axis::minus_y);
    about.signs = glm::ivec3(bit(0) ? 1 : -1, 1, 1);
    if (bit(1) == bit(2)) about.signs[bit(3) ? 1 : 2] = -1;
  }

  const File& file_;
  Context& context_;
  Spill spill_;
  Header header_{};
  std::vector<Strip> strips_;
  std::uint64_t total_ = 0;  ///< bytes in all strips
  Bytes extensions_;
};

}  // namespace

std::unique_ptr<SplatFile> open_spz(const File& file, Context& context) {
  return SpzUnpacker(file, context).unpack();
}

}  // namespace lodestream::formats::splats
