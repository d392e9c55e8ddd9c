// PlayCanvas's SOG has a WebP image for each parameter, with a pixel for each splat, and meta.json
// to say what their bytes stand for: ranges in version 1, and codebooks in versions 2 and 3.
#include <webp/decode.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <numbers>
#include <utility>

#include "base/bytes.hpp"
#include "base/fail.hpp"
#include "base/pages.hpp"
#include "formats/splats/bundle.hpp"
#include "formats/splats/readers.hpp"
#include "formats/splats/row_file.hpp"
#include "formats/splats/splats.hpp"
#include "formats/text.hpp"
#include "formats/text_table/rows.hpp"

namespace lodestream::formats::splats {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

constexpr std::size_t kPixel = 4;
/// Entries of the palette of harmonics in a row of its image.
constexpr std::size_t kPaletteColumns = 64;

// The strips.
constexpr std::size_t kLowBytes = 0;
constexpr std::size_t kHighBytes = 1;
constexpr std::size_t kRotations = 2;
constexpr std::size_t kScales = 3;
constexpr std::size_t kColors = 4;
constexpr std::size_t kHarmonics = 5;

/// What each value of a byte stands for.
using Codebook = std::array<float, 256>;

template <class Function>
Codebook tabulate(const Function& function) {
  Codebook book{};
  for (int code = 0; float& value : book) value = static_cast<float>(function(code++));
  return book;
}

struct Meanings {
  int version = 0;
  /// Of the positions, each as sign(x) * log(1 + |x|).
  std::array<double, 3> least{};
  std::array<double, 3> greatest{};
  std::array<Codebook, 3> scales{};
  std::array<Codebook, 3> colors{};
  Codebook opacities{};
  Codebook harmonics{};
};

/// Alpha, from 252, says which part is left out. Any other value gives no rotation at all.
std::array<float, 4> smallest_three(const std::uint8_t* pixel) {
  if (pixel[3] < 252) return {};
  const auto part = [&](int index) {
    return ((static_cast<float>(pixel[index]) / 255) - 0.5F) * std::numbers::sqrt2_v<float>;
  };
  return complete_quaternion({part(0), part(1), part(2)}, pixel[3] - 252);
}

/// The axis of the rotation, with a length of 1 for half a turn.
std::array<float, 4> axis_and_angle(const std::uint8_t* pixel) {
  const auto part = [&](int index) { return static_cast<float>(pixel[index] - 128) / 127; };
  const float length = std::sqrt((part(0) * part(0)) + (part(1) * part(1)) + (part(2) * part(2)));
  const float half_angle = length * std::numbers::pi_v<float> / 2;
  const float factor = length > 0 ? std::sin(half_angle) / length : 0;
  return {std::cos(half_angle), factor * part(0), factor * part(1), factor * part(2)};
}

class SogFile final : public RowFile {
 public:
  SogFile(Description about, std::vector<Strip> strips, const Spill& spill,
          const Meanings& meanings)
      : RowFile(std::move(about), std::move(strips), spill.file()), meanings_(meanings) {}

 private:
  void decode(Rows rows, Splats& into) const override {
    const std::size_t scalars = harmonics_of_degree(about().degree);
    for (std::size_t splat = 0; splat < into.count; ++splat) {
      const std::size_t pixel = splat * kPixel;
      for (std::size_t index = 0; index < 3; ++index) {
        const std::size_t at = pixel + index;
        const double share = (rows[kLowBytes][at] + (rows[kHighBytes][at] << 8)) / 65535.0;
        const double squeezed = std::lerp(meanings_.least[index], meanings_.greatest[index], share);
        into.position[index][splat] = std::copysign(std::exp(std::abs(squeezed)) - 1, squeezed);
        into.log_scale[index][splat] = meanings_.scales[index][rows[kScales][at]];
        into.color[index][splat] = color_of_coefficient(meanings_.colors[index][rows[kColors][at]]);
      }
      into.opacity[splat] = meanings_.opacities[rows[kColors][pixel + 3]];
      const std::uint8_t* rotation = rows[kRotations] + pixel;
      put(into.rotation, splat,
          meanings_.version < 3 ? smallest_three(rotation) : axis_and_angle(rotation));
      for (std::size_t index = 0; index < scalars; ++index) {
        into.harmonics[index][splat] =
            meanings_.harmonics[rows[kHarmonics][(splat * scalars) + index]];
      }
    }
  }

  Meanings meanings_;
};

struct Image {
  Pages pixels;  ///< red, green, blue and alpha, row by row
  std::size_t width = 0;
  std::size_t height = 0;

  [[nodiscard]] const std::uint8_t* at(std::size_t pixel) const {
    return pixels.as<std::uint8_t>() + (pixel * kPixel);
  }
};

/// Decodes a scene's images, one at a time, to the end of a spill.
class SogUnpacker {
 public:
  SogUnpacker(const fs::path& path, Context& context)
      : about_{.path = path},
        context_(context),
        bundle_(path),
        meta_(json::parse(bundle_.index())),
        spill_(context) {}

  std::unique_ptr<SplatFile> unpack() {
    const json version = meta_.value("version", json(1));
    if (version != 1 && version != 2 && version != 3) {
      fail("{}: is a version of SOG other than 1 to 3; convert it to PLY", about_.path.string());
    }
    meanings_.version = version;
    about_.count = whole(version == 1 ? meta_.at("means").at("shape").at(0) : meta_.at("count"));
    about_.antialiased = meta_.value("model", "") == "antialiased";
    if (about_.count > 0) {
      read_meanings();
      constexpr std::array<std::pair<const char*, int>, 5> kImages{
          {{"means", 0}, {"means", 1}, {"quats", 0}, {"scales", 0}, {"sh0", 0}}};
      for (const auto& [group, number] : kImages) {
        const Image image = decode(group, number, about_.count, about_.count);
        strips_.push_back({spill_.end(), kPixel});
        spill_.append(image.pixels.bytes().first(about_.count * kPixel));
      }
      if (meta_.contains("shN")) unpack_harmonics();
    }
    return std::make_unique<SogFile>(about_, std::move(strips_), spill_, meanings_);
  }

 private:
  [[noreturn]] void refuse(std::string_view reason) const {
    fail("{}: is not a valid SOG scene: {}; get another copy", about_.path.string(), reason);
  }

  [[nodiscard]] std::uint64_t whole(const json& value) const {
    constexpr std::uint64_t kMostPixels = std::uint64_t{1} << 28;  // of a WebP image
    if (!value.is_number_unsigned() || value > kMostPixels) {
      refuse("meta.json has a count that no image can hold");
    }
    return value;
  }

  [[nodiscard]] Codebook codebook(const char* group, std::size_t channel) const {
    const json& about = meta_.at(group);
    if (meanings_.version == 1) {
      const auto end = [&](const char* name) -> double {
        return about.at(name).is_array() ? about.at(name).at(channel) : about.at(name);
      };
      return tabulate([least = end("mins"), greatest = end("maxs")](int code) {
        return std::lerp(least, greatest, code / 255.0);
      });
    }
    // JSON has no infinity, so a codebook that began with -infinity begins with null.
    const json& values = about.at("codebook");
    return tabulate([&](int code) -> double {
      return values.at(code == 0 && values.at(0).is_null() ? 1 : code);
    });
  }

  void read_meanings() {
    for (std::size_t index = 0; index < 3; ++index) {
      meanings_.least[index] = meta_.at("means").at("mins").at(index);
      meanings_.greatest[index] = meta_.at("means").at("maxs").at(index);
      meanings_.scales[index] = codebook("scales", index);
      meanings_.colors[index] = codebook("sh0", index);
    }
    if (meanings_.version == 1) {
      meanings_.opacities = codebook("sh0", 3);
      about_.logits = true;
    } else if (meanings_.version == 2) {
      meanings_.opacities = tabulate([](int code) { return code / 255.0; });
    } else {
      meanings_.opacities = tabulate([](int code) { return code * code / (204.0 * 204.0); });
      if (meta_.value("/opacity/max"_json_pointer, 1.0) > 1)
        warn_of_opacities(about_.path, context_);
    }
  }

  /// An image of `least` pixels or more. It is refused if padding cannot explain how far it exceeds
  /// `expected`.
  [[nodiscard]] Image decode(const char* group, int number, std::uint64_t least,
                             std::uint64_t expected) const {
    const std::string name = meta_.at(group).at("files").at(number);
    const std::uint64_t most = (4 * expected) + (1 << 16);
    const std::uint64_t memory = context_.options.memory;
    const std::string stored = bundle_.read(name, std::min(2 * kPixel * most, memory));
    const auto* data = reinterpret_cast<const std::uint8_t*>(stored.data());
    int width = 0;
    int height = 0;
    if (WebPGetInfo(data, stored.size(), &width, &height) == 0) {
      refuse(fmt::format("\"{}\" is no WebP image", excerpt(name)));
    }
    const std::uint64_t pixels = std::uint64_t{1} * width * height;
    if (pixels < least || pixels > most) {
      refuse(fmt::format("\"{}\" has {} pixels, where the counts in meta.json call for {}",
                         excerpt(name), pixels, expected));
    }
    // The library holds a second copy while it decodes.
    if (const std::uint64_t needed = (2 * kPixel * pixels) + stored.size(); needed > memory) {
      fail("{}: decoding \"{}\" takes {}; raise --memory", about_.path.string(), excerpt(name),
           format_bytes(needed));
    }
    Image image{Pages(pixels * kPixel), static_cast<std::size_t>(width),
                static_cast<std::size_t>(height)};
    if (WebPDecodeRGBAInto(data, stored.size(), image.pixels.as<std::uint8_t>(), pixels * kPixel,
                           width * int{kPixel}) == nullptr) {
      refuse(fmt::format("\"{}\" is truncated or damaged", excerpt(name)));
    }
    return image;
  }

  /// Each splat has a label in a palette, whose entries have a pixel for each harmonic. The strip
  /// holds a copy of each splat's entry.
  void unpack_harmonics() {
    constexpr std::size_t kWidestEntry = harmonics_of_degree(4) / 3;
    meanings_.harmonics = codebook("shN", 0);
    const json& about = meta_.at("shN");
    const std::uint64_t declared = about.contains("count") ? whole(about.at("count")) : 1 << 16;
    const Image palette = decode("shN", 0, 1, declared * kWidestEntry);
    const std::size_t entry_size = palette.width / kPaletteColumns;
    if (entry_size == 0 || palette.width % kPaletteColumns != 0) {
      refuse(fmt::format("its palette of harmonics is {} pixels wide", palette.width));
    }
    about_.degree = usable_degree(about_.path, 3 * entry_size, context_);
    const std::size_t entries = std::min(declared, palette.height * kPaletteColumns);
    const std::size_t scalars = harmonics_of_degree(about_.degree);

    const Image labels = decode("shN", 1, about_.count, about_.count);
    strips_.push_back({spill_.end(), scalars});
    constexpr std::uint64_t kBandRows = 4096;
    std::vector<std::byte> rows;
    for (std::uint64_t first = 0; first < about_.count; first += kBandRows) {
      rows.resize(std::min(kBandRows, about_.count - first) * scalars);
      for (std::size_t at = 0, splat = first; at < rows.size(); ++splat) {
        const std::uint8_t* bytes = labels.at(splat);
        const std::size_t label =
            bytes[0] + (bytes[1] << 8) + (meanings_.version >= 3 ? bytes[2] << 16 : 0);
        if (label >= entries) {
          refuse(fmt::format("a splat takes entry {} of a palette of {}", label, entries));
        }
        for (std::size_t harmonic = 0; harmonic < scalars / 3; ++harmonic, at += 3) {
          std::memcpy(&rows[at], palette.at((label * entry_size) + harmonic), 3);
        }
      }
      spill_.append(rows);
    }
  }

  SplatFile::Description about_;
  Context& context_;
  Bundle bundle_;
  json meta_;
  Spill spill_;
  Meanings meanings_;
  std::vector<Strip> strips_;
};

}  // namespace

bool is_sog_index(const fs::path& path) {
  std::error_code ignored;
  if (path.filename() != "meta.json" || !fs::is_regular_file(path, ignored)) return false;
  return read_text(File::open(path), 0, Bundle::kLongestIndex).find("\"means\"") !=
         std::string::npos;
}

std::vector<fs::path> companions(const fs::path& path) {
  std::vector<fs::path> files;
  if (!is_sog_index(path)) return files;
  // Opening the scene will say what is wrong with an index that this makes nothing of.
  const json meta = json::parse(Bundle(path).index(), nullptr, false);
  for (const json& group : meta) {
    if (!group.contains("files")) continue;
    for (const json& name : group.at("files")) {
      if (name.is_string() && Bundle::stays_inside(name)) {
        files.push_back(path.parent_path() / name.get<std::string>());
      }
    }
  }
  return files;
}

std::unique_ptr<SplatFile> open_sog(const fs::path& path, Context& context) {
  try {
    return SogUnpacker(path, context).unpack();
  } catch (const json::exception& error) {
    const std::string_view what = error.what();  // "[json.exception.KIND] reason"
    fail("{}: its meta.json is truncated or not that of a SOG scene ({}); get another copy",
         path.string(), to_utf8(what.substr(what.find(' ') + 1, 80)));
  }
}

}  // namespace lodestream::formats::splats
