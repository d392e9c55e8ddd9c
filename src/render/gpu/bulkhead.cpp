#include "render/gpu/bulkhead.hpp"

#include <semaphore.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <thread>
#include <utility>

namespace lodestream::render::gpu {

// A signal handler may post to these semaphores, but not to those of the standard library.
struct Bulkhead::Thread {
  Thread() {
    ::sem_init(&asked, 0, 0);
    ::sem_init(&answered, 0, 0);
  }

  sem_t asked{};
  sem_t answered{};
  const std::function<void()>* call = nullptr;  // null asks it to end
  std::exception_ptr error;
  std::atomic<bool> aborted = false;
};

namespace {

// A signal handler has no argument through which to reach these.
thread_local Bulkhead::Thread* own_thread = nullptr;
struct sigaction former_action;

void on_abort(int number, siginfo_t* info, void* /*context*/) {
  if (own_thread != nullptr && info->si_code == SI_TKILL && info->si_pid == ::getpid()) {
    own_thread->aborted = true;
    ::sem_post(&own_thread->answered);
    for (;;) ::pause();
  }
  ::sigaction(number, &former_action, nullptr);
  std::ignore = std::raise(number);
}

void await(sem_t& semaphore) {
  while (::sem_wait(&semaphore) != 0) continue;  // a signal has come
}

void serve_calls(const std::shared_ptr<Bulkhead::Thread>& thread) {
  own_thread = thread.get();
  for (await(thread->asked); thread->call != nullptr; await(thread->asked)) {
    try {
      (*thread->call)();
    } catch (...) {
      thread->error = std::current_exception();
    }
    ::sem_post(&thread->answered);
  }
  own_thread = nullptr;
}

}  // namespace

Bulkhead::Bulkhead() {
  static std::once_flag installed;
  std::call_once(installed, [] {
    struct sigaction action{};
    action.sa_sigaction = on_abort;
    action.sa_flags = SA_SIGINFO;
    ::sigaction(SIGABRT, &action, &former_action);
  });
}

Bulkhead::~Bulkhead() {
  if (!thread_) return;
  thread_->call = nullptr;
  ::sem_post(&thread_->asked);
}

bool Bulkhead::run(const std::function<void()>& call) {
  const std::scoped_lock lock(turn_);
  if (!thread_) {
    auto fresh = std::make_shared<Thread>();
    std::thread(serve_calls, fresh).detach();
    thread_ = std::move(fresh);
  }
  thread_->call = &call;
  ::sem_post(&thread_->asked);
  await(thread_->answered);
  if (thread_->aborted) {
    thread_.reset();
    return false;
  }
  if (thread_->error) std::rethrow_exception(std::exchange(thread_->error, nullptr));
  return true;
}

}  // namespace lodestream::render::gpu
