// A host with slow, unreliable loaders, which checks every plan that it carries out.
#pragma once

#include <stdexcept>
#include <string>
#include <vector>

#include "lod/simulator/world.hpp"

namespace lodestream::lod::simulator {

/// `what()` starts with the promise that was broken.
struct Violation : std::runtime_error {
  using std::runtime_error::runtime_error;
};

inline void expect(bool holds, const char* promise) {
  if (!holds) throw Violation(promise);
}

/// How loads behave.
struct Weather {
  Seconds latency = 0;  ///< The longest.
  double failures = 0;
  double archive_faults = 0;
  std::uint32_t most_failures = ~0U;  ///< In a row, of one piece of geometry.
};

class Host {
 public:
  Host(World& world, Registry& registry, const Pool& pool, std::uint64_t seed)
      : world_(world), registry_(registry), pool_(pool), dice_(seed) {}

  /// Starts and cancels loads, and checks the plan against the host's own books.
  void carry_out(const Plan& plan, Seconds now);
  /// Reports the loads that have ended by `now`.
  void report(Seconds now);
  [[nodiscard]] Seconds next_report() const;
  [[nodiscard]] bool ready(Key key) const { return key < pieces_.size() && pieces_[key].ready; }
  /// Whether all of it has arrived, for `version`.
  [[nodiscard]] bool finished(Key key, std::uint64_t version) const;

  Weather weather;

 private:
  struct Piece {
    bool reserved = false, loading = false, ready = false;
    std::uint64_t version = 0;
    std::uint32_t increments = 0, failures = 0;
  };
  struct Job {
    Load load;
    Seconds ends = 0;
    bool cancelled = false;
  };

  void finish(const Job& job);
  void check_budget() const;

  World& world_;
  Registry& registry_;
  const Pool& pool_;
  Dice dice_;
  std::vector<Piece> pieces_;
  std::vector<Job> jobs_;
  Bytes held_ = 0;
};

/// Points in a layer, at which it follows what one view draws from frame to frame.
class Probes {
 public:
  Probes(const Thing& layer, Dice& dice);

  /// Checks that at each point in view the alternatives never overlap, and that they cover it
  /// wholly if they did in the last frame. Of an empty slice nothing may be drawn.
  void check(const Plan& plan, std::size_t number, const View& view, const Host& host);
  /// Whether each point in view, unless hidden, was wholly covered at the last check.
  [[nodiscard]] bool all_covered() const;

 private:
  struct Probe {
    Vec3 at{};
    bool expected = false, covered = false;
  };

  const Thing* layer_;
  std::vector<Probe> probes_;
};

}  // namespace lodestream::lod::simulator
