#include "cli/terminal.hpp"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <indicators/progress_bar.hpp>
#include <iostream>

#include "base/clock.hpp"
#include "base/fail.hpp"

namespace lodestream::cli {
namespace {

std::atomic<int> received_signal = 0;

void note_signal(int number) {
  received_signal = number;
}

std::size_t bar_width() {
  constexpr int kText = 38;  // the stage, the percentage and the times
  winsize size{};
  const int columns = ::ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 ? size.ws_col : 0;
  return static_cast<std::size_t>(columns == 0 ? 40 : std::clamp(columns - kText, 4, 40));
}

}  // namespace

std::string printable(std::string_view text) {
  std::string safe(text);
  std::ranges::replace_if(safe, [](unsigned char c) { return c < ' ' || c == 0x7F; }, ' ');
  return safe;
}

struct Terminal::Bar {
  explicit Bar(std::string_view name)
      : stage(name),
        bar(indicators::option::Stream{std::cerr}, indicators::option::BarWidth{bar_width()},
            indicators::option::PrefixText{fmt::format("{:<10}", name)},
            indicators::option::ShowPercentage{true}, indicators::option::ShowElapsedTime{true},
            indicators::option::ShowRemainingTime{true}) {}

  std::string stage;
  indicators::ProgressBar bar;
  double drawn_at = 0;
};

Terminal::Terminal() : interactive_(::isatty(STDERR_FILENO) != 0) {
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction action{};
    ::sigaction(number, nullptr, &action);
    if (action.sa_handler == SIG_IGN) continue;  // as under nohup
    action.sa_handler = note_signal;
    action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);  // a second one ends us at once
    ::sigaction(number, &action, nullptr);
  }
  // A closed pipe and a file too large then come as errors, which get a message.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  std::signal(SIGCHLD, SIG_DFL);  // if our parent ignores it, ffmpeg's exit status is lost
}

Terminal::~Terminal() {
  end_bar();
}

void Terminal::end_bar() {
  if (bar_ && !bar_->bar.is_completed()) std::cerr << '\n';
  bar_.reset();
}

void Terminal::progress(std::string_view stage, std::uint64_t done, std::uint64_t total) {
  if (!interactive_ || total <= 1) return;
  const std::scoped_lock lock(mutex_);
  if (!bar_ || bar_->stage != stage || (bar_->bar.is_completed() && 2 * done < total)) {
    end_bar();
    bar_ = std::make_unique<Bar>(stage);
  }
  constexpr double kPause = 0.1;
  if (bar_->bar.is_completed() || (done < total && seconds_now() < bar_->drawn_at + kPause)) return;
  bar_->drawn_at = seconds_now();
  bar_->bar.set_progress(std::max<std::size_t>(bar_->bar.current(), 100 * done / total));
}

void Terminal::warn(std::string_view message) {
  say(fmt::format("lodestream: warning: {}", message));
}

void Terminal::say(std::string_view message) {
  const std::scoped_lock lock(mutex_);
  end_bar();
  std::cerr << printable(message) << '\n';
}

void Terminal::print(const std::string& text) {
  const std::scoped_lock lock(mutex_);
  end_bar();
  if (std::fputs(text.c_str(), stdout) >= 0 && std::fflush(stdout) == 0) return;
  if (errno != EPIPE) fail_system("standard output", "write");
  received_signal = SIGPIPE;
  throw Cancelled();
}

void Terminal::say_failure(const std::string& cause) {
  if (received_signal != SIGPIPE) say("lodestream: " + (cancelled() ? "interrupted" : cause));
}

bool Terminal::cancelled() const {
  return received_signal != 0;
}

void Terminal::pass_on_signal() const {
  if (!cancelled()) return;
  std::signal(received_signal, SIG_DFL);
  std::raise(received_signal);
}

}  // namespace lodestream::cli
