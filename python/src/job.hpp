#pragma once

#include <nanobind/nanobind.h>

#include <atomic>
#include <condition_variable>
#include <exception>
#include <functional>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "base/pages.hpp"
#include "lodestream/monitor.hpp"

namespace lodestream::python {

namespace nb = nanobind;

/// Long work on a thread of its own, which never touches Python. The calling thread waits for it in
/// short steps, and so sees Ctrl-C and shows progress: see `_jobs.py`.
class Job final : public Monitor {
 public:
  /// Makes what Python gets, and is called with the GIL. Null stands for `None`.
  using Result = std::function<nb::object()>;
  using Work = std::function<Result(Job&)>;

  /// A job that has started, as a Python object. `work` must hold no Python object.
  [[nodiscard]] static nb::object start(Work work);

  /// One without work only collects progress and warnings.
  Job() = default;
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;
  ~Job() override { stop(); }

  void progress(std::string_view stage, std::uint64_t done, std::uint64_t total) override;
  void warn(std::string_view message) override;
  [[nodiscard]] bool cancelled() const override { return cancelled_; }
  /// Hands over a result before the last, once the one before has been taken.
  void yield(Result item);

  // For the calling thread.

  /// Whether there is something to `take`, after `seconds` at most.
  [[nodiscard]] bool wait(double seconds);
  /// Whether it is the last, and the result. Throws what the work has thrown.
  [[nodiscard]] nb::tuple take();
  /// The stage, the units done and their total, and the warnings since the last call.
  [[nodiscard]] nb::tuple news();
  /// Cancels the work, and waits until it has cleaned up.
  void stop();

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::atomic<bool> cancelled_ = false;
  std::string stage_;
  std::uint64_t done_ = 0;
  std::uint64_t total_ = 0;
  std::vector<std::string> warnings_;
  Result item_;
  bool ended_ = false;
  Result result_;
  std::exception_ptr failure_;
  std::thread thread_;
};

/// `text`, which may quote a file name that is not UTF-8.
[[nodiscard]] nb::str to_python(std::string_view text);

/// A flat NumPy array of `uint8` that takes over `bytes`.
[[nodiscard]] nb::object to_array(std::vector<std::byte> bytes);
[[nodiscard]] nb::object to_array(Pages bytes);

}  // namespace lodestream::python
