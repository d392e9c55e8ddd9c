#pragma once

#include <unistd.h>

#include <cstdint>
#include <span>
#include <system_error>
#include <utility>

#include "lodestream/monitor.hpp"

namespace lodestream::output {

/// Owns a file descriptor; negative means none.
class Descriptor {
 public:
  explicit Descriptor(int value = -1) : value_(value) {}
  Descriptor(Descriptor&& other) noexcept : value_(std::exchange(other.value_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(value_, other.value_);
    return *this;
  }
  ~Descriptor() {
    if (value_ >= 0) ::close(value_);
  }

  [[nodiscard]] int get() const { return value_; }

 private:
  int value_;
};

/// Makes a pipe as large as the system lets any user, so that a frame takes few context switches.
void enlarge_pipe(int descriptor);

/// Writes all of `bytes`, or returns why it could not. While a non-blocking `descriptor` is full,
/// polls `monitor`. The calling thread must have SIGPIPE blocked.
[[nodiscard]] std::error_code write_all(int descriptor, std::span<const std::uint8_t> bytes,
                                        const Monitor& monitor);

}  // namespace lodestream::output
