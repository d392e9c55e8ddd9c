#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fail.hpp"
#include "output/encoder.hpp"
#include "output/pipe_writer.hpp"

namespace lodestream::output {
namespace {

constexpr const char* kName = "standard output";

Descriptor open_standard_output() {
  struct stat status{};
  if (::fstat(STDOUT_FILENO, &status) != 0) fail_system(kName, "write");
  if (::isatty(STDOUT_FILENO) != 0) {
    fail<UsageError>("{} is a terminal; pipe the raw frames to a program, or name a file with -o",
                     kName);
  }
  if (S_ISFIFO(status.st_mode)) {
    enlarge_pipe(STDOUT_FILENO);
    // A stalled reader must not keep us from stopping. Opening the pipe afresh makes it
    // non-blocking for us alone, and not for the other processes that share it.
    Descriptor own(::open("/proc/self/fd/1", O_WRONLY | O_NONBLOCK | O_CLOEXEC));
    if (own.get() >= 0) return own;
  }
  return Descriptor(::fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0));
}

class RawEncoder final : public Encoder {
 public:
  void commit(std::size_t /*frame*/, Pixels pixels, const Monitor& monitor) override {
    const std::error_code error = write_all(output_.get(), pixels, monitor);
    if (!error) return;
    if (error == std::errc::broken_pipe) {
      fail("{}: the program reading it closed the pipe before the last frame", kName);
    }
    errno = error.value();
    fail_system(kName, "write");
  }

 private:
  Descriptor output_ = open_standard_output();
};

}  // namespace

std::unique_ptr<Encoder> open_raw() {
  return std::make_unique<RawEncoder>();
}

}  // namespace lodestream::output
