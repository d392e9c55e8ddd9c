// Splats come in chunks of 256. Each has four words of fractions, and its chunk has the ranges.
#include <algorithm>
#include <cstring>
#include <numbers>
#include <utility>

#include "base/fail.hpp"
#include "formats/splats/readers.hpp"
#include "formats/splats/row_file.hpp"

namespace lodestream::formats::splats {
namespace {

constexpr std::size_t kChunkSplats = 256;
static_assert(kChunkSplats == Splats::kCapacity);

constexpr std::size_t kChunkStrip = 0;
constexpr std::size_t kVertexStrip = 1;
constexpr std::size_t kRestStrip = 2;

/// Where each value is in its row, in bytes.
struct Offsets {
  /// The least and the greatest of three positions, three log-scales, and three colours or none.
  std::vector<std::array<std::size_t, 2>> ranges;
  std::size_t position = 0;
  std::size_t rotation = 0;
  std::size_t scale = 0;
  std::size_t color = 0;
  std::vector<std::size_t> harmonics;
};

template <class T>
T value_at(const std::uint8_t* at) {
  T value;
  std::memcpy(&value, at, sizeof value);
  return value;
}

/// The `bits` of `word` from `shift` up, as a fraction of one.
double fraction(std::uint32_t word, int shift, int bits) {
  const std::uint32_t most = (1U << bits) - 1;
  return ((word >> shift) & most) * (1.0 / most);
}

struct Range {
  double least = 0;
  double greatest = 1;

  /// An infinite end does not spoil the other.
  [[nodiscard]] float at(double share) const {
    return static_cast<float>((share < 1 ? least * (1 - share) : 0) +
                              (share > 0 ? greatest * share : 0));
  }
};

std::array<float, 3> unpack_vector(std::uint32_t word, const Range* ranges) {
  return {ranges[0].at(fraction(word, 21, 11)), ranges[1].at(fraction(word, 11, 10)),
          ranges[2].at(fraction(word, 0, 11))};
}

float unpack_harmonic(std::uint8_t code) {
  if (code == 0 || code == 255) return code == 0 ? -4 : 4;
  return (static_cast<float>(code) - 127.5F) / 32;
}

class CompressedPly final : public RowFile {
 public:
  CompressedPly(Description about, std::vector<Strip> strips, Offsets offsets)
      : RowFile(std::move(about), std::move(strips)), offsets_(std::move(offsets)) {}

 private:
  void decode(Rows rows, Splats& into) const override {
    std::array<Range, 9> ranges;
    for (std::size_t index = 0; const auto& [least, greatest] : offsets_.ranges) {
      ranges[index++] = {value_at<float>(rows[kChunkStrip] + least),
                         value_at<float>(rows[kChunkStrip] + greatest)};
    }
    for (std::size_t splat = 0; splat < into.count; ++splat) {
      const auto word = [&](std::size_t offset) {
        return value_at<std::uint32_t>(rows[kVertexStrip] + (splat * row_size(kVertexStrip)) +
                                       offset);
      };
      put(into.position, splat, unpack_vector(word(offsets_.position), ranges.data()));
      put(into.log_scale, splat, unpack_vector(word(offsets_.scale), &ranges[3]));
      const std::uint32_t rotation = word(offsets_.rotation);
      const std::uint32_t color = word(offsets_.color);
      std::array<float, 3> others{};
      for (int index = 0; index < 3; ++index) {
        others[index] = static_cast<float>((fraction(rotation, 20 - (10 * index), 10) - 0.5) *
                                           std::numbers::sqrt2);
        into.color[index][splat] = ranges[6 + index].at(fraction(color, 24 - (8 * index), 8));
      }
      put(into.rotation, splat, complete_quaternion(others, rotation >> 30));
      into.opacity[splat] = static_cast<float>(fraction(color, 0, 8));
      for (std::size_t index = 0; const std::size_t offset : offsets_.harmonics) {
        into.harmonics[index++][splat] =
            unpack_harmonic(rows[kRestStrip][(splat * row_size(kRestStrip)) + offset]);
      }
    }
  }

  Offsets offsets_;
};

/// An element of the file, and where it lies.
class Placed {
 public:
  Placed(const File& file, const ply::Header& header, std::string_view name, std::uint64_t rows)
      : path_(file.path()), strip_{header.size} {
    constexpr std::size_t kLongestRow = 1024;
    for (const ply::Element& element : header.elements) {
      const std::uint64_t end = ply::skip_element(file, header, element, strip_.start);
      if (element.name == name) {
        element_ = &element;
        break;
      }
      strip_.start = end;
    }
    if (element_ == nullptr) refuse(fmt::format("it has no \"{}\" element", name));
    for (const ply::Property& property : element_->properties) {
      strip_.row_size += size_of(property.type);
    }
    if (element_->has_lists() || strip_.row_size > kLongestRow) {
      refuse(fmt::format("its \"{}\" element has unknown properties", name));
    }
    if (element_->count != rows) {
      refuse(fmt::format("its \"{}\" element has {} rows, not {}", name, element_->count, rows));
    }
  }

  [[nodiscard]] Strip strip(bool shared = false) const {
    return {strip_.start, strip_.row_size, shared};
  }

  [[nodiscard]] bool has(std::string_view name) const {
    return std::ranges::count(element_->properties, name, &ply::Property::name) > 0;
  }

  [[nodiscard]] std::size_t offset_of(std::string_view name, ScalarType type) const {
    std::size_t offset = 0;
    for (const ply::Property& property : element_->properties) {
      if (property.name == name && property.type == type) return offset;
      offset += size_of(property.type);
    }
    refuse(fmt::format("it has no property \"{} {}\"", ply::type_name(type), name));
  }

 private:
  [[noreturn]] void refuse(std::string_view reason) const {
    fail("{}: is not a valid compressed PLY file: {}; save it again", path_.string(), reason);
  }

  std::filesystem::path path_;
  Strip strip_;
  const ply::Element* element_ = nullptr;
};

}  // namespace

std::unique_ptr<SplatFile> open_compressed_ply(const File& file, const ply::Header& header,
                                               Context& context) {
  if (header.encoding != ply::Header::Encoding::little_endian) {
    fail("{}: a compressed PLY file has to be binary and little-endian; save it again",
         file.path().string());
  }
  std::uint64_t end = header.size;
  for (const ply::Element& element : header.elements) {
    end = ply::skip_element(file, header, element, end);
  }
  const auto find = [&](std::string_view name) {
    return std::ranges::find(header.elements, name, &ply::Element::name);
  };
  SplatFile::Description about{.path = file.path(), .count = find("vertex")->count};
  if (file.size() - end > 2) {  // a line break after the data is harmless
    fail("{}: the file holds more than the {} splats in its header; correct the count",
         file.path().string(), about.count);
  }
  apply_comments(header, about);
  about.dimension.clear();  // no step is among the four words

  const Placed vertices(file, header, "vertex", about.count);
  const Placed chunks(file, header, "chunk", (about.count + kChunkSplats - 1) / kChunkSplats);
  std::vector strips{chunks.strip(true), vertices.strip()};
  Offsets offsets;
  offsets.position = vertices.offset_of("packed_position", ScalarType::u32);
  offsets.rotation = vertices.offset_of("packed_rotation", ScalarType::u32);
  offsets.scale = vertices.offset_of("packed_scale", ScalarType::u32);
  offsets.color = vertices.offset_of("packed_color", ScalarType::u32);
  for (const std::string name : {"x", "y", "z", "scale_x", "scale_y", "scale_z", "r", "g", "b"}) {
    if (name == "r" && !chunks.has("min_r")) break;
    offsets.ranges.push_back({chunks.offset_of("min_" + name, ScalarType::f32),
                              chunks.offset_of("max_" + name, ScalarType::f32)});
  }
  if (const auto element = find("sh"); element != header.elements.end()) {
    const Placed harmonics(file, header, "sh", about.count);
    const std::size_t scalars = element->properties.size();
    about.degree = usable_degree(file.path(), scalars, context);
    for (std::size_t index = 0; index < harmonics_of_degree(about.degree); ++index) {
      offsets.harmonics.push_back(
          harmonics.offset_of(harmonic_name(index, scalars), ScalarType::u8));
    }
    strips.push_back(harmonics.strip());
  }
  return std::make_unique<CompressedPly>(std::move(about), std::move(strips), std::move(offsets));
}

}  // namespace lodestream::formats::splats
