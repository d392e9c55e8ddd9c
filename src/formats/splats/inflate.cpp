#include "formats/splats/inflate.hpp"

#include <zstd.h>

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <new>

#include "base/fail.hpp"
#include "formats/bytes.hpp"

namespace lodestream::formats::splats {
namespace {

class Stream : public Inflater {
 public:
  Stream(const File& file, std::uint64_t begin, std::uint64_t end)
      : file_(file), next_(begin), end_(end) {}
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;

  [[nodiscard]] std::span<std::byte> read(std::span<std::byte> into) final {
    constexpr std::uint64_t kReadAtOnce = 64 << 10;
    std::size_t filled = 0;
    while (filled < into.size() && !ended_) {
      if (input_.empty()) {
        buffer_.resize(std::min(kReadAtOnce, end_ - next_));
        file_.read(next_, buffer_);
        next_ += buffer_.size();
        input_ = buffer_;
      }
      const Step step = advance(input_, into.subspan(filled));
      if (step.taken == 0 && step.given == 0 && !step.ended) {
        fail("{}: the file is truncated: its compressed data break off; get a whole copy",
             file_.path().string());
      }
      input_ = input_.subspan(step.taken);
      filled += step.given;
      ended_ = step.ended;
    }
    return into.first(filled);
  }

 protected:
  struct Step {
    std::size_t taken;
    std::size_t given;
    bool ended;
  };

  virtual Step advance(std::span<const std::byte> from, std::span<std::byte> into) = 0;

  [[noreturn]] void refuse(const char* reason) const {
    fail("{}: its compressed data are damaged ({}); get another copy", file_.path().string(),
         reason);
  }

 private:
  const File& file_;
  std::uint64_t next_;
  std::uint64_t end_;
  Bytes buffer_;
  std::span<const std::byte> input_;
  bool ended_ = false;
};

class GzipStream final : public Stream {
 public:
  GzipStream(const File& file, std::uint64_t begin, std::uint64_t end) : Stream(file, begin, end) {
    constexpr int kWithGzipHeader = 16;
    if (inflateInit2(&state_, MAX_WBITS + kWithGzipHeader) != Z_OK) throw std::bad_alloc();
  }
  ~GzipStream() override { inflateEnd(&state_); }

 private:
  Step advance(std::span<const std::byte> from, std::span<std::byte> into) override {
    state_.next_in = reinterpret_cast<const Bytef*>(from.data());
    state_.avail_in = static_cast<uInt>(from.size());
    state_.next_out = reinterpret_cast<Bytef*>(into.data());
    state_.avail_out = static_cast<uInt>(into.size());
    const int status = inflate(&state_, Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR) {
      refuse(state_.msg != nullptr ? state_.msg : zError(status));
    }
    return {from.size() - state_.avail_in, into.size() - state_.avail_out, status == Z_STREAM_END};
  }

  z_stream state_{};
};

class ZstdStream final : public Stream {
 public:
  ZstdStream(const File& file, std::uint64_t begin, std::uint64_t end) : Stream(file, begin, end) {
    if (state_ == nullptr) throw std::bad_alloc();
  }
  ~ZstdStream() override { ZSTD_freeDCtx(state_); }

 private:
  Step advance(std::span<const std::byte> from, std::span<std::byte> into) override {
    ZSTD_inBuffer in{from.data(), from.size(), 0};
    ZSTD_outBuffer out{into.data(), into.size(), 0};
    const std::size_t status = ZSTD_decompressStream(state_, &out, &in);
    if (ZSTD_isError(status) != 0) refuse(ZSTD_getErrorName(status));
    return {in.pos, out.pos, status == 0};
  }

  ZSTD_DCtx* state_ = ZSTD_createDCtx();
};

}  // namespace

std::unique_ptr<Inflater> Inflater::open(Codec codec, const File& file, std::uint64_t begin,
                                         std::uint64_t end) {
  if (codec == Codec::gzip) return std::make_unique<GzipStream>(file, begin, end);
  return std::make_unique<ZstdStream>(file, begin, end);
}

}  // namespace lodestream::formats::splats
