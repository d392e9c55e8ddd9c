#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <vector>

#include "tiler/cut.hpp"
#include "tiler/forest.hpp"
#include "tiler/scratch.hpp"

namespace lodestream::tiler {

/// Joins the forests of a cut's buckets up its tree, in whatever order they are finished. The
/// thread that finishes the second side of a branch joins the two and carries on upward, until
/// it has a whole slice.
class Meeting {
 public:
  /// The forest of a part of the cut, with its points as `ForestStack::pop` gives them.
  struct Side {
    std::uint32_t part = 0;
    Forest forest;  ///< without roots if the part is empty
    std::vector<std::byte> points;
  };

  Meeting(const Cut& cut, Scratch& scratch) : cut_(cut), scratch_(scratch) {}

  [[nodiscard]] const Cut& cut() const { return cut_; }

  /// Takes the forest of `part` from the top of `stack`, or none if the part was `empty`. No bucket
  /// may be in two parts that arrive. Calls with different stacks may run together.
  void arrive(std::uint32_t part, bool empty, ForestStack& stack);

  /// Once all have arrived, pushes the forest of the whole cut, if that lies within one slice.
  void collect(ForestStack& stack);

  /// Once no more will arrive, takes out one of those that still wait, if any does.
  [[nodiscard]] std::optional<Side> take_waiting();

 private:
  /// A forest that waits for its other side. An empty side has no roots.
  struct Waiting {
    Forest forest;
    std::uint64_t place = 0;  ///< of its points
  };

  /// Places below this are in memory, and the rest in a file: a lopsided cut can keep many forests
  /// waiting.
  static constexpr std::uint64_t kMemory = 24 << 20;

  [[nodiscard]] std::uint64_t find_room(std::size_t size) const;
  void read(std::uint64_t place, std::span<std::byte> into) const;
  [[nodiscard]] Waiting park(ForestStack& stack);
  bool unpark(std::uint32_t part, ForestStack& stack, bool beneath);

  const Cut& cut_;
  Scratch& scratch_;
  std::mutex mutex_;
  std::map<std::uint32_t, Waiting> waiting_;
  Pages memory_{kMemory};
  std::optional<File> file_;
  std::map<std::uint64_t, std::size_t> sizes_;  // of the points that wait, by their place
};

}  // namespace lodestream::tiler
