#include "formats/las/header.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <utility>

#include "base/fail.hpp"
#include "formats/las/fields.hpp"
#include "formats/text.hpp"
#include "scene/schema.hpp"

namespace lodestream::formats::las {
namespace {

#pragma pack(push, 1)
template <class Length>
struct VlrHead {
  std::uint16_t reserved;
  std::array<char, 16> user;
  std::uint16_t record;
  Length length;
  std::array<char, 32> description;
};
#pragma pack(pop)
using ShortHead = VlrHead<std::uint16_t>;
using ExtendedHead = VlrHead<std::uint64_t>;

constexpr std::uint16_t block_size(int minor) {
  if (minor < 3) return offsetof(HeaderBlock, waveform_offset);
  return minor == 3 ? offsetof(HeaderBlock, evlr_offset) : sizeof(HeaderBlock);
}

bool describes_point_order(const Vlr& vlr) {
  return vlr.is({"copc", 1}) || vlr.is({"copc", 1000}) || vlr.is({"LAStools", 30});
}

template <class Head>
Vlr vlr_of(const Head& head) {
  return {head.reserved,    head.user, head.record,
          head.description, {},        std::is_same_v<Head, ExtendedHead>};
}

template <class Head>
void append_vlr(Bytes& to, const Vlr& vlr) {
  const auto length = static_cast<decltype(Head::length)>(vlr.data.size());
  append(to, bytes_of(Head{vlr.reserved, vlr.user, vlr.record, length, vlr.description}));
  append(to, vlr.data);
}

class Parser {
 public:
  using Read = std::function<void(std::uint64_t, std::span<std::byte>)>;

  Parser(const std::filesystem::path& path, std::uint64_t size, Read read)
      : name_(path.string()), size_(size), read_(std::move(read)) {}

  Header parse() && {
    read_block();
    check_points();
    read_vlrs();
    read_extended_vlrs();
    std::erase_if(header_.vlrs, describes_point_order);
    return std::move(header_);
  }

 private:
  [[noreturn]] void damaged(std::string_view cause) const {
    fail("{}: the LAS header is damaged: {}; get a sound copy of the file", name_, cause);
  }

  void require(std::uint64_t offset, std::uint64_t length, std::string_view what) const {
    if (offset > size_ || length > size_ - offset) {
      fail(
          "{}: the file is truncated: it ends at byte {}, before the end of its {}; get a whole "
          "copy",
          name_, size_, what);
    }
  }

  [[nodiscard]] Bytes read_bytes(std::uint64_t offset, std::uint64_t length) const {
    Bytes bytes(length);
    read_(offset, bytes);
    return bytes;
  }

  void read_block() {
    HeaderBlock& block = header_.block;
    if (size_ == 0) fail("{}: the file is empty (0 bytes); get a whole copy", name_);
    const std::span bytes = writable_bytes_of(block);
    read_(0, bytes.first(std::min<std::uint64_t>(size_, bytes.size())));
    if (block.signature != HeaderBlock().signature) {
      fail("{}: not a LAS or LAZ file: it does not start with \"LASF\"; check its extension",
           name_);
    }
    require(0, block_size(0), "header");
    if (block.major != 1 || block.minor > 4) {
      fail("{}: LAS {}.{} is not supported; convert the file to LAS 1.4", name_, block.major,
           block.minor);
    }
    // Some writers of LAS 1.3 leave out the one field that it added.
    if (block.size < block_size(block.minor == 3 ? 2 : block.minor)) damaged("it is too short");
    const std::uint16_t known = std::min(+block.size, +block_size(block.minor));
    std::ranges::fill(bytes.subspan(known), std::byte{});
    if (block.points_offset < block.size) damaged("the points start inside it");
    require(0, block.points_offset, "header");
    header_.after_block = read_bytes(known, block.size - known);

    header_.compressed = (block.point_format & 0xC0) != 0;
    block.point_format &= 0x3F;
    header_.count = std::max<std::uint64_t>(+block.legacy_count, +block.count);
  }

  void check_points() const {
    const HeaderBlock& block = header_.block;
    if (block.point_format >= kPointFormats.size()) {
      damaged(fmt::format("there is no point format {}", block.point_format));
    }
    if (block.record_size < kPointFormats[block.point_format].size()) {
      damaged(fmt::format("{} bytes are too few for a point of format {}", +block.record_size,
                          block.point_format));
    }
    if (block.record_size > kMaxRecordSize) {
      fail("{}: points of {} bytes pass the limit of {}; drop some extra-bytes attributes", name_,
           +block.record_size, kMaxRecordSize);
    }
    constexpr double kLimit = 1e100;  // keeps squared distances finite and above zero
    for (int axis = 0; axis < 3 && header_.count > 0; ++axis) {
      const double scale = block.scale[axis];
      const double offset = block.offset[axis];
      if (!(scale > 1 / kLimit && scale < kLimit)) {
        damaged(fmt::format("the {} scale is {}", "xyz"[axis], scale));
      }
      if (!(std::abs(offset) < kLimit)) {
        damaged(fmt::format("the {} offset is {}", "xyz"[axis], offset));
      }
    }
  }

  void read_vlrs() {
    const HeaderBlock& block = header_.block;
    if (block.points_offset > kMaxKeptBytes) {
      damaged(fmt::format("it claims {} bytes, over the limit of 64 MiB", +block.points_offset));
    }
    std::uint64_t at = block.size;
    const auto advance = [&](std::uint64_t length) {
      if (length > block.points_offset - at) damaged("its records run into the points");
      return std::exchange(at, at + length);
    };
    for (std::uint32_t index = 0; index < block.vlr_count; ++index) {
      ShortHead head{};
      read_(advance(sizeof head), writable_bytes_of(head));
      header_.vlrs.push_back(vlr_of(head));
      header_.vlrs.back().data = read_bytes(advance(head.length), head.length);
    }
    header_.after_vlrs = read_bytes(at, block.points_offset - at);
  }

  void read_extended_vlrs() {
    const HeaderBlock& block = header_.block;
    header_.points_end = size_;
    const std::uint64_t waveforms = block.waveform_offset;
    bool waveforms_read = waveforms == 0;
    std::uint64_t at = block.evlr_offset;
    for (std::uint32_t index = 0; index < block.evlr_count; ++index) {
      waveforms_read |= at == waveforms;
      at = read_extended_vlr(at);
    }
    if (waveforms_read) return;
    if (starts_waveforms(waveforms)) {
      read_extended_vlr(waveforms);
    } else {
      header_.lost_waveforms = (block.global_encoding & kInternalWaveforms) != 0;
    }
  }

  [[nodiscard]] bool starts_waveforms(std::uint64_t at) const {
    ExtendedHead head{};
    if (at <= size_ - sizeof head) read_(at, writable_bytes_of(head));
    return holds_waveforms(vlr_of(head));
  }

  /// Returns the offset of the byte after the record.
  std::uint64_t read_extended_vlr(std::uint64_t at) {
    constexpr std::uint32_t kMaxRecords = 1 << 16;
    if (at < header_.block.points_offset) damaged("an extended record starts before the points");
    if (++extended_count_ > kMaxRecords) damaged("it lists too many extended records");
    header_.points_end = std::min(header_.points_end, at);
    ExtendedHead head{};
    require(at, sizeof head, "extended records");
    read_(at, writable_bytes_of(head));
    at += sizeof head;
    require(at, head.length, "extended records");

    Vlr vlr = vlr_of(head);
    if (describes_point_order(vlr)) return at + head.length;
    if (head.length <= kMaxKeptBytes - kept_bytes_) {
      kept_bytes_ += head.length;
      vlr.data = read_bytes(at, head.length);
      header_.vlrs.push_back(std::move(vlr));
    } else {
      ++header_.skipped_vlrs;
    }
    return at + head.length;
  }

  std::string name_;
  std::uint64_t size_;
  Read read_;
  Header header_;
  std::uint64_t kept_bytes_ = 0;
  std::uint32_t extended_count_ = 0;
};

Crs crs_from_geotiff(const Bytes& directory) {
  struct Key {
    std::uint16_t id, location, count, value;
  };
  constexpr int kUserDefined = 32767;
  std::map<int, int> keys;
  for (std::size_t at = sizeof(Key); at + sizeof(Key) <= directory.size(); at += sizeof(Key)) {
    const auto key = load<Key>(&directory[at]);
    if (key.location == 0 && key.value < kUserDefined) keys[key.id] = key.value;
  }
  const int model = keys[1024];  // 1 projected, 2 geographic, 3 geocentric
  const int geodetic = keys[2048];
  const int projected = keys[3072];
  const int vertical_unit = keys[4099];

  Crs crs;
  crs.vertical_code = keys[4096];
  if (projected != 0 || model == 1) {
    crs.axes = Crs::Axes::lengths;
    crs.horizontal_code = projected;
  } else if (geodetic != 0 || model != 0) {
    crs.axes = model == 3 ? Crs::Axes::lengths : Crs::Axes::degrees;
    crs.horizontal_code = geodetic;
  }
  if (vertical_unit == 9002) crs.metres_per_z = 0.3048;
  if (vertical_unit == 9003) crs.metres_per_z = 1200.0 / 3937;
  if (crs.horizontal_code != 0) crs.text = fmt::format("EPSG:{}", crs.horizontal_code);
  return crs;
}

}  // namespace

Vlr Vlr::make(VlrId id, Bytes data) {
  Vlr vlr{.record = id.record, .data = std::move(data)};
  id.user.copy(vlr.user.data(), vlr.user.size());
  return vlr;
}

bool Vlr::is(VlrId id) const {
  return record == id.record &&
         std::string_view(user.begin(), std::ranges::find(user, '\0')) == id.user;
}

bool holds_waveforms(const Vlr& vlr) {
  constexpr std::uint16_t kRecord = 65535;
  // Leica's scanners leave out the F.
  return vlr.is({"LASF_Spec", kRecord}) || vlr.is({"LAS_Spec", kRecord});
}

const Vlr* Header::find(VlrId id) const {
  const auto found = std::ranges::find_if(vlrs, [&](const Vlr& vlr) { return vlr.is(id); });
  return found == vlrs.end() ? nullptr : &*found;
}

Header read_header(const File& file) {
  const auto read = [&](std::uint64_t at, std::span<std::byte> into) { file.read(at, into); };
  return Parser(file.path(), file.size(), read).parse();
}

Header read_header(std::span<const std::byte> file, const std::filesystem::path& path) {
  const auto read = [&](std::uint64_t at, std::span<std::byte> into) {
    std::ranges::copy(file.subspan(at, into.size()), into.begin());
  };
  return Parser(path, file.size(), read).parse();
}

Envelope serialize(const Header& header, std::uint64_t points_size) {
  HeaderBlock block = header.block;
  Envelope parts{Bytes(block_size(block.minor)), {}};
  append(parts.head, header.after_block);
  block.size = static_cast<std::uint16_t>(parts.head.size());
  block.vlr_count = 0;
  for (const Vlr& vlr : header.vlrs) {
    if (vlr.extended) continue;
    append_vlr<ShortHead>(parts.head, vlr);
    ++block.vlr_count;
  }
  append(parts.head, header.after_vlrs);
  block.points_offset = static_cast<std::uint32_t>(parts.head.size());

  const std::uint64_t points_end = parts.head.size() + points_size;
  block.waveform_offset = 0;
  block.evlr_count = 0;
  for (const Vlr& vlr : header.vlrs) {
    if (!vlr.extended) continue;
    if (holds_waveforms(vlr)) block.waveform_offset = points_end + parts.tail.size();
    append_vlr<ExtendedHead>(parts.tail, vlr);
    ++block.evlr_count;
  }
  block.evlr_offset = block.evlr_count > 0 ? points_end : 0;
  if (block.waveform_offset == 0 && block.minor >= 3) block.global_encoding &= ~kInternalWaveforms;

  // Readers that predate LAS 1.4 must see no points where they could not make sense of them.
  const bool legacy = block.minor < 4 || (!kPointFormats[block.point_format].extended &&
                                          std::in_range<std::uint32_t>(header.count));
  block.count = header.count;
  block.legacy_count = legacy ? static_cast<std::uint32_t>(header.count) : 0;
  for (int index = 0; index < 5; ++index) {
    block.legacy_count_by_return[index] =
        legacy ? static_cast<std::uint32_t>(block.count_by_return[index]) : 0;
  }
  if (header.compressed) block.point_format |= kCompressed;
  std::ranges::copy(bytes_of(block).first(block_size(block.minor)), parts.head.begin());
  return parts;
}

Crs crs_of(const Header& header) {
  const auto text_of = [&](VlrId id) {
    const Vlr* vlr = header.find(id);
    if (vlr == nullptr) return std::string();
    std::string text = to_utf8({reinterpret_cast<const char*>(vlr->data.data()), vlr->data.size()});
    return text.find_first_of("[(") == std::string::npos ? std::string() : text;
  };
  const Vlr* keys = header.find({"LASF_Projection", 34735});
  Crs from_keys = keys != nullptr ? crs_from_geotiff(keys->data) : Crs();
  std::string wkt = text_of(kWktVlr);
  if (wkt.empty() && from_keys.text.empty()) wkt = text_of({"liblas", kWktVlr.record});
  return wkt.empty() ? from_keys : crs_from_wkt(std::move(wkt));
}

}  // namespace lodestream::formats::las
