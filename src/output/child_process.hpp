#pragma once

#include <sys/types.h>

#include <csignal>
#include <filesystem>
#include <future>
#include <optional>
#include <string>
#include <vector>

#include "lodestream/monitor.hpp"
#include "output/pipe_writer.hpp"

namespace lodestream::output {

/// The executable file that `name` means: itself if it has a slash, else the first on PATH.
[[nodiscard]] std::optional<std::filesystem::path> find_program(const std::string& name);

/// A program that runs without a shell and reads from a pipe. It is killed when this object is
/// destroyed or this process dies, and the terminal's Ctrl-C does not reach it.
class ChildProcess {
 public:
  ChildProcess(const std::filesystem::path& program, std::vector<std::string> arguments);
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  ~ChildProcess();

  /// The non-blocking pipe to its standard input.
  [[nodiscard]] int input() const { return input_.get(); }

  /// Closes its input and waits for it to end. Unless it succeeded, returns one line on how it
  /// ended, with the first and last things that it printed.
  [[nodiscard]] std::optional<std::string> wait(const Monitor& monitor);

 private:
  Descriptor input_;
  Descriptor log_;
  pid_t pid_ = -1;
  std::shared_future<siginfo_t> ending_;
};

}  // namespace lodestream::output
