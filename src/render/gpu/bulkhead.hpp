#pragma once

#include <functional>
#include <memory>
#include <mutex>

namespace lodestream::render::gpu {

/// Makes calls on a thread of its own, where `abort` ends the call and not the process.
///
/// wgpu-native aborts when it finds, in a submission or a wait, that its device is lost, and offers
/// no way to learn that beforehand. So a handler of SIGABRT puts the thread to sleep for good, and
/// another takes its place. On any other thread the signal does what it did before.
class Bulkhead {
 public:
  Bulkhead();
  Bulkhead(const Bulkhead&) = delete;
  Bulkhead& operator=(const Bulkhead&) = delete;
  ~Bulkhead();

  /// Waits for `call`, and throws what it throws. False if it aborted. Calls take turns.
  [[nodiscard]] bool run(const std::function<void()>& call);

  struct Thread;

 private:
  std::mutex turn_;
  std::shared_ptr<Thread> thread_;
};

}  // namespace lodestream::render::gpu
