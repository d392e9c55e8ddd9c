#include "output/frame_sink.hpp"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <cctype>
#include <chrono>
#include <condition_variable>
#include <csignal>
#include <exception>
#include <filesystem>
#include <mutex>
#include <stdexcept>
#include <thread>
#include <utility>
#include <vector>

#include "base/fail.hpp"
#include "base/pages.hpp"
#include "base/workers.hpp"
#include "output/encoder.hpp"

namespace lodestream::output {
namespace {

// On this thread, a closed pipe or a file size limit fails the write and does not kill the process.
class WriteSignalsDiscarded {
 public:
  WriteSignalsDiscarded() {
    sigemptyset(&signals_);
    sigaddset(&signals_, SIGPIPE);
    sigaddset(&signals_, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &signals_, nullptr);
  }
  ~WriteSignalsDiscarded() {
    const timespec at_once{};
    while (sigtimedwait(&signals_, nullptr, &at_once) > 0) {
    }
  }

 private:
  sigset_t signals_{};
};

class StopFlag : public Monitor {
 public:
  void raise() { raised_ = true; }
  [[nodiscard]] bool cancelled() const override { return raised_; }

 private:
  std::atomic<bool> raised_ = false;
};

// A ring of buffers between the drawing thread and the writers. Frame n uses buffer n % size, and
// committed <= taken <= submitted <= committed + size.
class ThreadedSink final : public FrameSink {
 public:
  ThreadedSink(std::unique_ptr<Encoder> encoder, const SinkOptions& options, Monitor& monitor)
      : encoder_(std::move(encoder)), monitor_(monitor), frame_count_(options.frame_count) {
    // One buffer for each writer, one to draw into, and one to even out their pace.
    const std::size_t writers = std::min<std::size_t>(encoder_->concurrency(), frame_count_);
    while (buffers_.size() < std::min(writers + 2, frame_count_)) {
      buffers_.emplace_back(options.format.bytes());
    }
    try {
      while (writers_.size() < writers) writers_.emplace_back([this] { write_frames(); });
    } catch (...) {
      stop(nullptr);
      throw;
    }
  }

  ThreadedSink(const ThreadedSink&) = delete;
  ThreadedSink& operator=(const ThreadedSink&) = delete;
  ~ThreadedSink() override { stop(nullptr); }

  std::span<std::uint8_t> next_frame() override {
    if (submitted_ == frame_count_) throw std::logic_error("more frames than frame_count");
    wait_for_writers([&] { return submitted_ < committed_ + buffers_.size(); });
    lent_ = true;
    return buffer_of(submitted_);
  }

  void submit() override {
    if (!std::exchange(lent_, false)) throw std::logic_error("submit() without next_frame()");
    const std::scoped_lock lock(mutex_);
    if (failure_) std::rethrow_exception(failure_);
    ++submitted_;
    changed_.notify_all();
  }

  void finish() override {
    if (submitted_ != frame_count_) throw std::logic_error("fewer frames than frame_count");
    wait_for_writers([&] { return committed_ == frame_count_; });
    encoder_->finish(monitor_);
  }

 private:
  [[nodiscard]] std::span<std::uint8_t> buffer_of(std::size_t frame) const {
    const Pages& buffer = buffers_[frame % buffers_.size()];
    return {buffer.as<std::uint8_t>(), buffer.size()};
  }

  template <class Condition>
  void wait_for_writers(Condition ready) {
    constexpr std::chrono::milliseconds kPollInterval{50};
    for (bool done = false; !done;) {
      monitor_.throw_if_cancelled();
      std::unique_lock lock(mutex_);
      done = changed_.wait_for(lock, kPollInterval, [&] { return failure_ || ready(); });
      if (failure_) std::rethrow_exception(failure_);
    }
  }

  void write_frames() {
    const WriteSignalsDiscarded discarded;
    try {
      while (true) {
        const std::size_t frame = take_frame();
        encoder_->prepare(frame, buffer_of(frame));
        wait_for_turn(frame);
        encoder_->commit(frame, buffer_of(frame), stopping_);
        const std::scoped_lock lock(mutex_);
        ++committed_;
        changed_.notify_all();
      }
    } catch (...) {
      stop(std::current_exception());
    }
  }

  std::size_t take_frame() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return stopping_.cancelled() || taken_ < submitted_; });
    stopping_.throw_if_cancelled();
    return taken_++;
  }

  void wait_for_turn(std::size_t frame) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return stopping_.cancelled() || committed_ == frame; });
    stopping_.throw_if_cancelled();
  }

  // Ends every writer. Only the first cause is kept: the others are its echoes.
  void stop(std::exception_ptr cause) {
    const std::scoped_lock lock(mutex_);
    if (!failure_) failure_ = std::move(cause);
    stopping_.raise();
    changed_.notify_all();
  }

  const std::unique_ptr<Encoder> encoder_;
  const Monitor& monitor_;
  const std::size_t frame_count_;
  std::vector<Pages> buffers_;
  bool lent_ = false;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::size_t submitted_ = 0;  // only the drawing thread changes it
  std::size_t taken_ = 0;
  std::size_t committed_ = 0;
  std::exception_ptr failure_;
  StopFlag stopping_;

  std::vector<std::jthread> writers_;  // last, so that they end before anything they use
};

std::unique_ptr<Encoder> open_encoder(const SinkOptions& options, const Monitor& monitor) {
  const std::string& target = options.target;
  const std::string extension = extension_of(target);
  const auto refuse_alpha = [&] {
    if (!options.format.alpha) return;
    fail<UsageError>(
        "{}: cannot hold transparency; write .png or .webm, or give --background a colour",
        target == "-" ? "raw output" : target);
  };

  if (extension == ".png") return open_pictures(PictureType::png, options, monitor);
  if (extension == ".webm") return open_video(VideoType::webm, options);
  if (extension == ".jpg" || extension == ".jpeg") {
    refuse_alpha();
    return open_pictures(PictureType::jpeg, options, monitor);
  }
  if (extension == ".mp4") {
    refuse_alpha();
    return open_video(VideoType::mp4, options);
  }
  if (target == "-") {
    refuse_alpha();
    return open_raw();
  }
  fail<UsageError>("{}: unknown kind of output; use .png, .jpg, .mp4, .webm, or - for raw frames",
                   target);
}

}  // namespace

std::string extension_of(const std::string& target) {
  std::string extension = std::filesystem::path(target).extension();
  for (char& c : extension) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return extension;
}

std::unique_ptr<FrameSink> open_sink(const SinkOptions& options, Monitor& monitor) {
  constexpr int kMaxSide = 16384;  // the limit of H.264 encoders
  const auto [width, height, alpha] = options.format;
  if (std::min(width, height) < 1 || std::max(width, height) > kMaxSide) {
    fail<UsageError>("{}: cannot write {}x{} pixels; each side of --size must be 1 to {}",
                     options.target, width, height, kMaxSide);
  }
  if (options.frame_count == 0) fail<UsageError>("{}: no frames to write", options.target);

  SinkOptions resolved = options;
  if (resolved.threads == 0) resolved.threads = available_threads();
  return std::make_unique<ThreadedSink>(open_encoder(resolved, monitor), resolved, monitor);
}

}  // namespace lodestream::output
