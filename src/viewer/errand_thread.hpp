#pragma once

#include <condition_variable>
#include <functional>
#include <future>
#include <mutex>
#include <thread>

namespace lodestream::viewer {

/// One thread for errands that come one after another. The C library deals its heaps out to threads
/// as they start, and each heap stays as large as it has once had to be. With a new thread for each
/// errand, all of them would in time be as large as the largest errand.
class ErrandThread {
 public:
  ErrandThread();
  /// Waits for the last errand.
  ~ErrandThread();
  ErrandThread(const ErrandThread&) = delete;
  ErrandThread& operator=(const ErrandThread&) = delete;

  /// @pre The one before has ended.
  [[nodiscard]] std::future<void> start(std::function<void()> errand);

 private:
  void run();

  std::mutex mutex_;
  std::condition_variable changed_;
  std::packaged_task<void()> next_;
  bool closed_ = false;
  std::thread thread_;
};

}  // namespace lodestream::viewer
