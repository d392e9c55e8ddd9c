#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "lodestream/lod/plan.hpp"
#include "stream/point_loader.hpp"

namespace lodestream::stream {

/// Threads that load nodes. Used from one thread.
class Loader {
 public:
  struct Request {
    lod::Load load;
    std::shared_ptr<const StyledLayer> layer;
    store::Node node;
  };

  /// With neither points nor an error, the request was cancelled before it started.
  struct Result {
    lod::Load load;
    std::optional<PointBuffer> points{};
    std::optional<std::string> error{};
  };

  explicit Loader(unsigned threads);
  /// Waits a moment for loads under way. A thread stuck in a read is left to end by itself.
  ~Loader();
  Loader(const Loader&) = delete;
  Loader& operator=(const Loader&) = delete;

  /// Requests start in the order given, except that prefetch gives way to all others.
  void request(Request request);
  /// A load that has started runs to its end. Either way it has a result.
  void cancel(lod::LoadId load);
  /// The results so far, after waiting up to `patience` for a first one.
  [[nodiscard]] std::vector<Result> take_results(std::chrono::duration<double> patience);

 private:
  struct Shared;
  std::shared_ptr<Shared> shared_;
};

}  // namespace lodestream::stream
