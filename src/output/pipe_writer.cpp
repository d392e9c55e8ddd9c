#include "output/pipe_writer.hpp"

#include <fcntl.h>
#include <poll.h>

#include <cerrno>

namespace lodestream::output {

void enlarge_pipe(int descriptor) {
  constexpr int kSize = 1 << 20;
  if (::fcntl(descriptor, F_GETPIPE_SZ) < kSize) ::fcntl(descriptor, F_SETPIPE_SZ, kSize);
}

// vmsplice would save the copy, but a reader that splices onwards would see the buffer reused.
std::error_code write_all(int descriptor, std::span<const std::uint8_t> bytes,
                          const Monitor& monitor) {
  constexpr int kPollIntervalMs = 50;
  while (!bytes.empty()) {
    monitor.throw_if_cancelled();
    const ssize_t put = ::write(descriptor, bytes.data(), bytes.size());
    if (put >= 0) {
      bytes = bytes.subspan(static_cast<std::size_t>(put));
    } else if (errno == EAGAIN) {
      pollfd request{.fd = descriptor, .events = POLLOUT, .revents = 0};
      ::poll(&request, 1, kPollIntervalMs);
    } else if (errno != EINTR) {
      return {errno, std::generic_category()};
    }
  }
  return {};
}

}  // namespace lodestream::output
