#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "lodestream/lod/plan.hpp"
#include "scene/buffer.hpp"
#include "stream/point_values.hpp"

namespace lodestream::stream {

/// Threads that load nodes. Used from one thread.
class Loader {
 public:
  using Job = std::function<std::unique_ptr<Buffer>(ValueReader&)>;

  /// With neither a buffer, which may be null, nor an error, the request was cancelled.
  struct Result {
    lod::Load load;
    std::optional<std::unique_ptr<Buffer>> buffer{};
    std::optional<std::string> error{};
  };

  /// `on_result` is called on a loader's thread, perhaps even after the loader has gone.
  explicit Loader(unsigned threads, std::function<void()> on_result = {});
  /// Waits a moment for loads under way. A thread stuck in a read is left to end by itself.
  ~Loader();
  Loader(const Loader&) = delete;
  Loader& operator=(const Loader&) = delete;

  /// Requests start in the order given, except that prefetch gives way to all others.
  void request(const lod::Load& load, Job job);
  /// A load that has started runs to its end, unless it has to wait for a server. Either way it has
  /// a result.
  void cancel(lod::LoadId load);
  /// Sleeps until there is a result, and for `seconds` at most. True if there is one.
  bool wait(double seconds);
  [[nodiscard]] std::vector<Result> take_results();

 private:
  struct Shared;
  std::shared_ptr<Shared> shared_;
};

}  // namespace lodestream::stream
