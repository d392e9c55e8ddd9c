#pragma once

#include <cstddef>
#include <functional>
#include <memory>

namespace lodestream {

/// The number of cores that this process may run on.
[[nodiscard]] unsigned available_threads();

/// A team of threads, the caller's among them, that runs one loop at a time.
class Workers {
 public:
  /// `count` threads in all; 0 means `available_threads()`.
  explicit Workers(unsigned count);
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;
  ~Workers();

  [[nodiscard]] unsigned count() const;

  /// Calls `task(index, worker)` for each index below `tasks`, starting them in rising order.
  /// `worker` is below `count()` and is not shared by two calls that run together.
  /// After a task throws, no more start, and the exception of the lowest index is rethrown.
  /// Not to be called from within a task.
  void for_each(std::size_t tasks, const std::function<void(std::size_t, unsigned)>& task);

 private:
  struct Pool;
  std::unique_ptr<Pool> pool_;
};

}  // namespace lodestream
