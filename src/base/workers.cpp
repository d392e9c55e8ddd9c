#include "base/workers.hpp"

#include <hwy/contrib/thread_pool/thread_pool.h>
#include <sched.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <mutex>

namespace lodestream {

unsigned available_threads() {
  cpu_set_t allowed;
  if (::sched_getaffinity(0, sizeof allowed, &allowed) != 0) return 1;
  return static_cast<unsigned>(CPU_COUNT(&allowed));
}

struct Workers::Pool : hwy::ThreadPool {
  using hwy::ThreadPool::ThreadPool;
};

Workers::Workers(unsigned count)
    : pool_(std::make_unique<Pool>((count == 0 ? available_threads() : count) - 1)) {}

Workers::~Workers() = default;

unsigned Workers::count() const {
  return static_cast<unsigned>(pool_->NumWorkers());
}

void Workers::for_each(std::size_t tasks, const std::function<void(std::size_t, unsigned)>& task) {
  std::atomic<std::size_t> next = 0;
  std::mutex mutex;
  std::exception_ptr failure;
  std::size_t failed_index = tasks;
  pool_->Run(0, std::min<std::size_t>(tasks, count()), [&](std::uint64_t worker, std::size_t) {
    for (std::size_t index = next++; index < tasks; index = next++) {
      try {
        task(index, static_cast<unsigned>(worker));
      } catch (...) {
        next = tasks;
        const std::scoped_lock lock(mutex);
        if (index < failed_index) {
          failed_index = index;
          failure = std::current_exception();
        }
      }
    }
  });
  if (failure) std::rethrow_exception(failure);
}

}  // namespace lodestream
