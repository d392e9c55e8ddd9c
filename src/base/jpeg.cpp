#include "base/jpeg.hpp"

#include <turbojpeg.h>

#include <memory>
#include <new>

#include "base/fail.hpp"

namespace lodestream {

std::vector<std::byte> encode_jpeg(std::span<const std::uint8_t> pixels, int width, int height,
                                   const JpegOptions& options) {
  const std::unique_ptr<void, decltype(&tj3Destroy)> codec(tj3Init(TJINIT_COMPRESS), tj3Destroy);
  if (!codec) throw std::bad_alloc();
  tj3Set(codec.get(), TJPARAM_QUALITY, options.quality);
  tj3Set(codec.get(), TJPARAM_SUBSAMP, options.halve_color ? TJSAMP_420 : TJSAMP_444);

  const bool alpha = pixels.size() == std::size_t{4} * width * height;
  unsigned char* data = nullptr;
  std::size_t size = 0;
  const int status = tj3Compress8(codec.get(), pixels.data(), width, 0, height,
                                  alpha ? TJPF_RGBA : TJPF_RGB, &data, &size);
  const std::unique_ptr<void, decltype(&tj3Free)> owner(data, tj3Free);
  if (status != 0) fail("cannot encode a JPEG: {}", tj3GetErrorStr(codec.get()));
  const auto file = std::as_bytes(std::span(data, size));
  return {file.begin(), file.end()};
}

}  // namespace lodestream
