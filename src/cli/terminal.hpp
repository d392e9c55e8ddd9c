#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <string_view>

#include "lodestream/monitor.hpp"

namespace lodestream::cli {

/// `text` without the control characters by which a name in a file could command a terminal.
[[nodiscard]] std::string printable(std::string_view text);

/// Messages on standard error, progress bars if that is a terminal, and cancellation by Ctrl-C.
class Terminal final : public Monitor {
 public:
  /// Takes over the signals that ask a process to end, so only one may exist.
  Terminal();
  ~Terminal() override;
  Terminal(const Terminal&) = delete;
  Terminal& operator=(const Terminal&) = delete;

  void progress(std::string_view stage, std::uint64_t done, std::uint64_t total) override;
  void warn(std::string_view message) override;
  [[nodiscard]] bool cancelled() const override;

  void say(std::string_view message);
  /// Writes to standard output. If its reader has left, as `head` does, that cancels the work.
  void print(const std::string& text);
  /// Says why the work has failed, unless it is only that the reader has left.
  void say_failure(const std::string& cause);

  /// If a signal cancelled the work, ends the process by it, as a shell expects.
  void pass_on_signal() const;

 private:
  struct Bar;
  void end_bar();

  bool interactive_;
  std::mutex mutex_;
  std::unique_ptr<Bar> bar_;
};

}  // namespace lodestream::cli
