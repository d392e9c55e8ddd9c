#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "lodestream/lod.hpp"
#include "lodestream/monitor.hpp"
#include "scene/camera.hpp"
#include "stream/loader.hpp"

namespace lodestream::stream {

struct Settings {
  std::uint64_t budget = 0;
  lod::Settings policy;
  /// The depth of the trees to show, from 0, in place of the policy's pick.
  std::optional<std::uint32_t> level;
  unsigned loader_threads = 1;
};

/// A frame for which nothing is left to wait.
struct SettledFrame {
  /// Valid until the stream is next used.
  std::vector<DrawItem> items;
  bool budget_limited = false;
  std::uint64_t resident_bytes = 0;
  std::uint64_t wanted_bytes = 0;
  /// A budget with room for the wanted levels and for dissolves between them.
  std::uint64_t ample_bytes = 0;
  std::uint64_t loads = 0;
  std::uint64_t evictions = 0;
  double select_seconds = 0;
};

/// Carries out the level-of-detail policy's plans for a capture: it supplies the index, runs the
/// loads and holds their buffers. Every decision is the policy's.
class Stream {
 public:
  /// @throws Error, naming the least budget that works, if the coarsest picture does not fit.
  Stream(std::vector<std::shared_ptr<const StyledLayer>> layers, const Settings& settings);

  /// Moves selection on to the next frame, reading nothing but the index.
  /// `upcoming` are cameras of later frames, to prefetch for.
  void advance(double time, const Camera& camera, std::span<const Camera> upcoming = {});

  /// Loads until the frame last advanced to can be drawn.
  /// @throws Error, naming the chunk, if one fails three times or nothing arrives for a minute.
  [[nodiscard]] SettledFrame settle(const Monitor& monitor);

  /// The most that was ever resident or reserved.
  [[nodiscard]] std::uint64_t peak_bytes() const { return peak_bytes_; }

 private:
  [[nodiscard]] lod::TreeNode describe(std::uint32_t layer, std::uint32_t node) const;
  void supply(std::span<const lod::Expansion> expansions);
  void report(std::vector<Loader::Result> results);
  void act_on(const lod::Plan& plan, SettledFrame& frame);
  [[noreturn]] void fail_frame(const lod::Failure& failure) const;

  std::vector<std::shared_ptr<const StyledLayer>> layers_;
  std::vector<std::uint64_t> nodes_supplied_;
  lod::CountingPool pool_;
  lod::Registry registry_;
  std::unordered_map<lod::Key, PointBuffer> buffers_;
  Loader loader_;
  std::uint64_t peak_bytes_ = 0;
  double select_seconds_ = 0;
};

}  // namespace lodestream::stream
