#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "lod/index.hpp"
#include "lod/viewpoint.hpp"

namespace lodestream::lod {

/// Why a load runs, which decides what cancels it and whether its failure counts.
enum class Purpose : std::uint8_t { picture, retry, prefetch };

/// The record of loads under way, of their failures, and of who holds bytes of the pool.
class Loads {
 public:
  struct Report {
    enum class Outcome : std::uint8_t { none, committed, failed, abandoned };
    Outcome outcome = Outcome::none;
    Commit commit{};
    Fault fault = Fault::chunk;
    std::string reason{};
  };
  struct Running {
    Load load;
    LevelIndex level = kNone;  ///< `kNone` once the level has been removed.
    Purpose purpose = Purpose::picture;
    bool cancelled = false;
    bool discarded = false;  ///< The level was released meanwhile, so the result is of no use.
    Report report{};
  };
  struct Setback {
    std::uint32_t tries = 0;
    Seconds retry_at = 0;
    bool latched = false;
    std::string reason;
  };
  struct Arrivals {
    bool progress = false;  ///< The picture gained by one of them.
    /// Nodes whose drawn extent has changed. Valid until the next `take_in`.
    std::span<const NodeIndex> extended;
  };
  /// What the host has yet to be told.
  struct Orders {
    std::vector<Key> release;
    std::vector<LoadId> cancel;
    std::vector<Load> load;
  };

  Loads(Index& index, Pool& pool) : index_(index), pool_(pool) {}
  ~Loads();
  Loads(const Loads&) = delete;
  Loads& operator=(const Loads&) = delete;

  /// False if the pool has no room.
  bool start(LevelIndex level, Purpose purpose, const Moment& moment);
  void cancel(Running& running);
  /// False for a load that is unknown or has been reported already.
  bool report(LoadId id, Report report);
  /// Applies the reports.
  Arrivals take_in(Seconds now, bool with_extents);
  /// Gives a level's bytes back: at once, or when the load that writes to them has ended.
  void release(LevelIndex level);
  /// The same for a level that is about to be removed.
  void forget(LevelIndex level);
  void clear_failure(LevelIndex level);

  /// The earliest time at which the level may be requested; infinity under an archive fault.
  [[nodiscard]] Seconds not_before(LevelIndex level) const;
  [[nodiscard]] std::optional<Failure> archive_fault() const;
  [[nodiscard]] Failure describe(LevelIndex level) const;
  [[nodiscard]] const std::map<LevelIndex, Setback>& setbacks() const { return setbacks_; }
  [[nodiscard]] std::span<Running> running() { return running_; }
  /// Every level that is ready or loading.
  [[nodiscard]] std::span<const LevelIndex> reserved() const { return reserved_; }
  /// The bytes that cancelled loads are about to give back.
  [[nodiscard]] Bytes leaving() const;

  /// How many levels have been released so far.
  [[nodiscard]] std::uint64_t releases() const { return releases_; }

  Orders orders;
  std::vector<NodeIndex> touched;  ///< Nodes with a level that has changed, for views to look at.

 private:
  void unreserve(LevelIndex level);
  void give_back(Key key, Bytes bytes);
  void apply_commit(const Running& running, bool with_extents);
  void apply_failure(Running& running, Seconds now);
  Running& running_for(LevelIndex level);

  Index& index_;
  Pool& pool_;
  std::vector<Running> running_;  // By rising id.
  std::vector<LevelIndex> reserved_;
  std::vector<NodeIndex> extended_;
  std::map<LevelIndex, Setback> setbacks_;
  std::map<std::uint32_t, std::size_t> latches_;  // How many, for each dataset that has any.
  std::uint64_t last_id_ = 0;
  std::uint64_t releases_ = 0;
};

}  // namespace lodestream::lod
