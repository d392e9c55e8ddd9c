// The textures of a mesh: as the header of its layer lists them, and as they are drawn.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace lodestream {

/// Each level of a texture has half the sides of the one before, rounded down but 1 at least.
inline constexpr std::uint32_t kMostTextureLevels = 16;
inline constexpr std::uint32_t kLongestTextureSide = 1U << (kMostTextureLevels - 1);

struct ImageSize {
  std::uint32_t width = 0;
  std::uint32_t height = 0;

  [[nodiscard]] std::size_t texels() const { return std::size_t{width} * height; }
  [[nodiscard]] ImageSize at_level(std::uint32_t level) const {
    return {std::max(width >> level, 1U), std::max(height >> level, 1U)};
  }
  bool operator==(const ImageSize&) const = default;
};

enum class Wrap : std::uint8_t { repeat, clamp, mirror };

struct Sampler {
  std::array<Wrap, 2> wrap{};  ///< across, then down
  /// Where alpha is below this, out of 255, there is no surface.
  std::uint8_t cutoff = 0;

  auto operator<=>(const Sampler&) const = default;
};

/// A layer's header is their number as a `u64`, one of these for each texture, then the images.
struct StoredTexture {
  ImageSize size;
  Sampler sampler;
  std::uint8_t levels = 0;
  std::uint32_t unused = 0;
  /// Level `n` is the image file from byte `starts[n]` to `starts[n + 1]` of the images.
  std::array<std::uint64_t, kMostTextureLevels + 1> starts{};
};
static_assert(sizeof(StoredTexture) == 152);

/// Texels have red in the lowest byte and alpha in the highest, and lie in rows from the top.
struct Texture {
  const std::uint32_t* texels = nullptr;
  ImageSize size;
  Sampler sampler;
  std::uint32_t levels = 1;
  std::array<std::int32_t, kMostTextureLevels> starts{};  ///< of each level, in `texels`
  // For `Optics`.
  bool nearest = false;  ///< It is not filtered.
  bool srgb = false;     ///< Otherwise its bytes are linear light.

  /// Gives it levels down to one texel, and returns the texels of them all.
  std::size_t lay_out_levels();
  /// Takes `memory`, which has the first level, for its texels, and makes the others there.
  void fill_levels(std::uint32_t* memory);
};

/// Nothing unless `file` starts as a PNG, JPEG or WebP image.
[[nodiscard]] std::optional<ImageSize> size_of_image(std::span<const std::byte> file);
/// False if `file` is damaged, or not of `size`.
[[nodiscard]] bool decode_image(std::span<const std::byte> file, ImageSize size,
                                std::uint32_t* texels);
/// A PNG file `with_alpha`, and otherwise a JPEG file.
[[nodiscard]] std::vector<std::byte> encode_image(const std::uint32_t* texels, ImageSize size,
                                                  bool with_alpha);
/// Makes the next level of an image of `size`. `to` may be `from`.
void halve_image(const std::uint32_t* from, ImageSize size, std::uint32_t* to);

}  // namespace lodestream
