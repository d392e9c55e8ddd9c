#include "base/workers.hpp"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

namespace lodestream {

unsigned available_threads() {
  cpu_set_t allowed;
  if (::sched_getaffinity(0, sizeof allowed, &allowed) != 0) return 1;
  return static_cast<unsigned>(CPU_COUNT(&allowed));
}

// Nobody spins, and the caller waits only for threads that have joined in: the cores are often
// shared with loaders and a video encoder.
struct Workers::Pool {
  std::mutex mutex;
  std::condition_variable_any offered;
  std::condition_variable left;
  const std::function<void(unsigned)>* job = nullptr;
  std::size_t places = 0;  // for more threads to join the job
  std::size_t working = 0;
  std::vector<std::jthread> threads;

  void serve(const std::stop_token& stop, unsigned worker) {
    std::unique_lock lock(mutex);
    while (offered.wait(lock, stop, [&] { return places > 0; })) {
      --places;
      ++working;
      lock.unlock();
      (*job)(worker);
      lock.lock();
      if (--working == 0) left.notify_one();
    }
  }

  void run(const std::function<void(unsigned)>& work, std::size_t helpers) {
    std::unique_lock lock(mutex);
    job = &work;
    places = helpers;
    lock.unlock();
    if (helpers > 0) offered.notify_all();
    work(0);
    lock.lock();
    places = 0;
    left.wait(lock, [&] { return working == 0; });
  }
};

Workers::Workers(unsigned count) : pool_(std::make_unique<Pool>()) {
  for (unsigned worker = 1; worker < (count == 0 ? available_threads() : count); ++worker) {
    pool_->threads.emplace_back(
        [pool = pool_.get(), worker](const std::stop_token& stop) { pool->serve(stop, worker); });
  }
}

Workers::~Workers() = default;

unsigned Workers::count() const {
  return static_cast<unsigned>(pool_->threads.size() + 1);
}

void Workers::for_each(std::size_t tasks, const std::function<void(std::size_t, unsigned)>& task) {
  std::atomic<std::size_t> next = 0;
  std::mutex mutex;
  std::exception_ptr failure;
  std::size_t failed_index = tasks;
  const auto work = [&](unsigned worker) {
    for (std::size_t index = next++; index < tasks; index = next++) {
      try {
        task(index, worker);
      } catch (...) {
        next = tasks;
        const std::scoped_lock lock(mutex);
        if (index < failed_index) {
          failed_index = index;
          failure = std::current_exception();
        }
      }
    }
  };
  if (tasks > 0) pool_->run(work, std::min<std::size_t>(tasks, count()) - 1);
  if (failure) std::rethrow_exception(failure);
}

}  // namespace lodestream
