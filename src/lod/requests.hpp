#pragma once

#include <vector>

#include "lod/loads.hpp"
#include "lod/memory.hpp"

namespace lodestream::lod {

/// What the picture still waits for, after a frame's loads have started.
struct Backlog {
  LevelIndex awaited = kNone;   ///< Some leaf without which the scene is not quiescent.
  LevelIndex hopeless = kNone;  ///< Some needed leaf that has failed three times.
  Seconds next_request = kInfinity;
  Bytes deferred_bytes = 0;  ///< Of the requests that wait for their time.
  std::uint32_t dissolves_cut = 0;
};

/// Turns the selections into loads, cancels and releases.
class Scheduler {
 public:
  Scheduler(Index& index, const Moment& moment, Pool& pool, Loads& loads, Selections& selections)
      : index_(index),
        moment_(moment),
        loads_(loads),
        selections_(selections),
        evictor_(index, pool, loads, selections) {}

  /// `now` is on the clock of retries. Lazy leaves reload from `settled_at` on.
  Backlog run(Seconds now, Seconds settled_at);
  /// Has the next run load a leaf whether or not it is needed.
  void retry(NodeId node, LevelNo level) { retries_.emplace_back(node, level); }

 private:
  struct Request {
    bool nothing_shown = false;
    float worth = 0;
    std::uint16_t depth = 0;
    LevelIndex level = kNone;
  };

  [[nodiscard]] bool is_lazy(LevelIndex level) const;
  [[nodiscard]] bool holds_up_picture(LevelIndex level) const;
  [[nodiscard]] Request rank(const Viewpoint& view, LevelIndex level) const;
  [[nodiscard]] Bytes bytes_to_reserve(LevelIndex level) const;
  [[nodiscard]] std::size_t free_slots(bool counting_prefetch) const;
  void cancel_unneeded();
  Backlog list_requests(Seconds now, Seconds settled_at);
  std::span<const Request> keep_most_urgent(const Selection& selection, std::size_t count);
  std::uint32_t evict_for(std::span<const Request> urgent);
  bool start_requests(std::span<const Request> urgent);
  void start_retries();
  bool prefetch(Selection& ahead, Seconds now, Bytes left_free);

  Index& index_;
  const Moment& moment_;
  Loads& loads_;
  Selections& selections_;
  Evictor evictor_;
  std::vector<Request> requests_;
  std::vector<std::pair<NodeId, LevelNo>> retries_;
};

}  // namespace lodestream::lod
