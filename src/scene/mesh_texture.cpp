#include "scene/mesh_texture.hpp"

#include <png.h>
#include <turbojpeg.h>
#include <webp/decode.h>

#include <bit>
#include <memory>
#include <new>

#include "base/jpeg.hpp"

namespace lodestream {
namespace {

struct Png : png_image {
  Png() : png_image{} { version = PNG_IMAGE_VERSION; }
  Png(const Png&) = delete;
  Png& operator=(const Png&) = delete;
  ~Png() { png_image_free(this); }
};

// Decodes the image too, unless `texels` is null.
std::optional<ImageSize> read_image(std::span<const std::byte> file, std::uint32_t* texels) {
  const auto* data = reinterpret_cast<const std::uint8_t*>(file.data());
  auto* to = reinterpret_cast<std::uint8_t*>(texels);
  if (file.empty()) return std::nullopt;
  if (Png png; png_image_begin_read_from_memory(&png, data, file.size()) != 0) {
    png.format = PNG_FORMAT_RGBA;
    png.flags |= PNG_IMAGE_FLAG_16BIT_sRGB;
    if (to != nullptr && png_image_finish_read(&png, nullptr, to, 0, nullptr) == 0) return {};
    return ImageSize{png.width, png.height};
  }
  int width = 0;
  int height = 0;
  if (WebPGetInfo(data, file.size(), &width, &height) != 0) {
    const std::size_t size = std::size_t{4} * width * height;
    if (to != nullptr && WebPDecodeRGBAInto(data, file.size(), to, size, 4 * width) == nullptr) {
      return std::nullopt;
    }
  } else {
    const std::unique_ptr<void, decltype(&tj3Destroy)> jpeg(tj3Init(TJINIT_DECOMPRESS), tj3Destroy);
    if (!jpeg) throw std::bad_alloc();
    if (tj3DecompressHeader(jpeg.get(), data, file.size()) != 0) return std::nullopt;
    width = tj3Get(jpeg.get(), TJPARAM_JPEGWIDTH);
    height = tj3Get(jpeg.get(), TJPARAM_JPEGHEIGHT);
    if (to != nullptr && tj3Decompress8(jpeg.get(), data, file.size(), to, 0, TJPF_RGBA) != 0) {
      return std::nullopt;
    }
  }
  if (width <= 0 || height <= 0) return std::nullopt;
  return ImageSize{static_cast<std::uint32_t>(width), static_cast<std::uint32_t>(height)};
}

}  // namespace

std::size_t Texture::lay_out_levels() {
  std::size_t count = 0;
  levels = std::bit_width(std::max(size.width, size.height));
  for (std::uint32_t level = 0; level < levels; ++level) {
    starts[level] = static_cast<std::int32_t>(count);
    count += size.at_level(level).texels();
  }
  return count;
}

void Texture::fill_levels(std::uint32_t* memory) {
  for (std::uint32_t level = 1; level < levels; ++level)
    halve_image(memory + starts[level - 1], size.at_level(level - 1), memory + starts[level]);
  texels = memory;
}

std::optional<ImageSize> size_of_image(std::span<const std::byte> file) {
  return read_image(file, nullptr);
}

bool decode_image(std::span<const std::byte> file, ImageSize size, std::uint32_t* texels) {
  return size_of_image(file) == size && read_image(file, texels);
}

std::vector<std::byte> encode_image(const std::uint32_t* texels, ImageSize size, bool with_alpha) {
  std::vector<std::byte> file;
  if (with_alpha) {
    Png png;
    png.width = size.width;
    png.height = size.height;
    png.format = PNG_FORMAT_RGBA;
    png.flags = PNG_IMAGE_FLAG_FAST;
    png_alloc_size_t length = PNG_IMAGE_PNG_SIZE_MAX(png);
    file.resize(length);
    if (png_image_write_to_memory(&png, file.data(), &length, 0, texels, 0, nullptr) == 0) {
      throw std::bad_alloc();
    }
    file.resize(length);
    return file;
  }
  return encode_jpeg({reinterpret_cast<const std::uint8_t*>(texels), 4 * size.texels()},
                     static_cast<int>(size.width), static_cast<int>(size.height));
}

void halve_image(const std::uint32_t* from, ImageSize size, std::uint32_t* to) {
  constexpr std::uint32_t kEven = 0x00FF00FF;
  const ImageSize half = size.at_level(1);
  // A side of odd length gives up its middle texel, so that both ends stay where they are.
  const auto first_of = [](std::size_t i, std::uint32_t side) {
    return 2 * i + (side > 1 && 4 * i + 2 > side ? side % 2 : 0);
  };
  const std::size_t right = size.width > 1 ? 1 : 0;
  const std::size_t down = size.height > 1 ? size.width : 0;
  for (std::size_t y = 0; y < half.height; ++y) {
    for (std::size_t x = 0; x < half.width; ++x) {
      const std::uint32_t* at =
          from + first_of(y, size.height) * size.width + first_of(x, size.width);
      std::uint32_t even = 0x00020002;
      std::uint32_t odd = even;
      for (const std::uint32_t texel : {at[0], at[right], at[down], at[down + right]}) {
        even += texel & kEven;
        odd += (texel >> 8) & kEven;
      }
      *to++ = ((even >> 2) & kEven) | ((odd >> 2) & kEven) << 8;
    }
  }
}

}  // namespace lodestream
