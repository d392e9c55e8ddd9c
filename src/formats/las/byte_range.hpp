#pragma once

#include <algorithm>
#include <cstdint>
#include <exception>
#include <span>
#include <streambuf>
#include <vector>

#include "base/file.hpp"

namespace lodestream::formats::las {

/// Thrown when a decoder wants more bytes than there are, or refuses those it got.
struct Undecodable : std::exception {};

/// A stretch of a file as a buffered stream, with some bytes of the caller's before it.
class ByteRange final : public std::streambuf {
 public:
  ByteRange(const File& file, std::uint64_t offset, std::uint64_t size,
            std::span<const std::byte> prefix = {})
      : file_(file), next_(offset), end_(offset + size), buffered_(prefix.size()) {
    buffer_.resize(std::max<std::size_t>(prefix.size(), std::min(size, kBufferSize)));
    std::ranges::copy(prefix, std::as_writable_bytes(std::span(buffer_)).begin());
    setg(buffer_.data(), buffer_.data(), buffer_.data() + prefix.size());
  }

  /// The input callback of laz-perf, which asks for nearly every byte by itself.
  [[nodiscard]] auto callback() {
    return [this](unsigned char* into, std::size_t size) {
      if (size == 1 && gptr() != egptr()) [[likely]] {
        *into = static_cast<unsigned char>(*gptr());
        gbump(1);
      } else {
        take(into, size);
      }
    };
  }

  [[nodiscard]] bool exhausted() const { return next_ == end_ && gptr() == egptr(); }

 private:
  static constexpr std::uint64_t kBufferSize = 32 << 10;

  [[gnu::noinline]] void take(unsigned char* into, std::size_t size) {
    const auto wanted = static_cast<std::streamsize>(size);
    if (sgetn(reinterpret_cast<char*>(into), wanted) != wanted) throw Undecodable();
  }

  int_type underflow() override {
    const std::size_t size = std::min<std::uint64_t>(buffer_.size(), end_ - next_);
    if (size == 0) return traits_type::eof();
    file_.read(next_, std::as_writable_bytes(std::span(buffer_).first(size)));
    next_ += size;
    buffered_ += size;
    setg(buffer_.data(), buffer_.data(), buffer_.data() + size);
    return traits_type::to_int_type(buffer_.front());
  }

  /// Tells the position; it cannot be changed.
  pos_type seekoff(off_type offset, std::ios::seekdir from, std::ios::openmode /*mode*/) override {
    if (offset != 0 || from != std::ios::cur) return -1;
    return static_cast<off_type>(buffered_) - (egptr() - gptr());
  }

  const File& file_;
  std::uint64_t next_;
  std::uint64_t end_;
  std::uint64_t buffered_;  ///< bytes that have been in the buffer so far
  std::vector<char> buffer_;
};

}  // namespace lodestream::formats::las
