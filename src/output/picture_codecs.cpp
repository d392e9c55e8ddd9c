#include "output/picture_codecs.hpp"

#include <png.h>
#include <zlib.h>

#include <new>

#include "base/fail.hpp"
#include "base/jpeg.hpp"

namespace lodestream::output {
namespace {

// libpng's callbacks may not return on failure; an exception unwinds through it like its longjmp.
class PngWriter {
 public:
  explicit PngWriter(const Append& append) : append_(append) {
    if (info_ == nullptr) {
      png_destroy_write_struct(&png_, nullptr);
      throw std::bad_alloc();
    }
  }
  PngWriter(const PngWriter&) = delete;
  PngWriter& operator=(const PngWriter&) = delete;
  ~PngWriter() { png_destroy_write_struct(&png_, &info_); }

  void write(const FrameFormat& format, Pixels pixels) {
    png_set_write_fn(png_, this, append, [](png_structp) {});
    png_set_IHDR(png_, info_, format.width, format.height, 8,
                 format.alpha ? PNG_COLOR_TYPE_RGB_ALPHA : PNG_COLOR_TYPE_RGB, PNG_INTERLACE_NONE,
                 PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    png_set_sRGB(png_, info_, PNG_sRGB_INTENT_PERCEPTUAL);
    png_set_filter(png_, PNG_FILTER_TYPE_BASE, PNG_FILTER_SUB);
    png_set_compression_strategy(png_, Z_RLE);  // speckle has no long matches worth a search
    png_set_compression_buffer_size(png_, 64 << 10);
    png_write_info(png_, info_);
    for (std::size_t offset = 0; offset < pixels.size(); offset += format.row_bytes()) {
      png_write_row(png_, &pixels[offset]);
    }
    png_write_end(png_, nullptr);
  }

 private:
  static void append(png_structp png, png_bytep data, std::size_t size) {
    static_cast<PngWriter*>(png_get_io_ptr(png))->append_(std::as_bytes(std::span(data, size)));
  }

  static void raise(png_structp /*png*/, png_const_charp message) {
    fail("cannot encode a PNG: {}", message);
  }

  const Append& append_;
  png_structp png_ = png_create_write_struct(PNG_LIBPNG_VER_STRING, this, raise, nullptr);
  png_infop info_ = png_create_info_struct(png_);
};

Append append_to(const File& file) {
  return [&file, written = std::uint64_t{0}](std::span<const std::byte> bytes) mutable {
    file.write(written, bytes);
    written += bytes.size();
  };
}

}  // namespace

void encode_png(const FrameFormat& format, Pixels pixels, const Append& append) {
  PngWriter(append).write(format, pixels);
}

void write_png(const File& file, const FrameFormat& format, Pixels pixels) {
  encode_png(format, pixels, append_to(file));
}

void write_jpeg(const File& file, const FrameFormat& format, Pixels pixels) {
  file.write(0, encode_jpeg(pixels, format.width, format.height));
}

}  // namespace lodestream::output
