#include "viewer/errand_thread.hpp"

#include <utility>

namespace lodestream::viewer {

ErrandThread::ErrandThread() : thread_([this] { run(); }) {}

ErrandThread::~ErrandThread() {
  {
    const std::scoped_lock lock(mutex_);
    closed_ = true;
    changed_.notify_one();
  }
  thread_.join();
}

std::future<void> ErrandThread::start(std::function<void()> errand) {
  const std::scoped_lock lock(mutex_);
  next_ = std::packaged_task<void()>(std::move(errand));
  changed_.notify_one();
  return next_.get_future();
}

void ErrandThread::run() {
  for (;;) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return closed_ || next_.valid(); });
    if (!next_.valid()) return;
    std::packaged_task<void()> errand = std::exchange(next_, {});
    lock.unlock();
    errand();
  }
}

}  // namespace lodestream::viewer
