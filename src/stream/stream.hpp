#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "lodestream/lod.hpp"
#include "lodestream/monitor.hpp"
#include "scene/camera.hpp"
#include "scene/device_memory.hpp"
#include "stream/feed.hpp"
#include "stream/loader.hpp"
#include "stream/styled_layer.hpp"

namespace lodestream::stream {

struct Settings {
  lod::Mode mode = lod::Mode::capture;
  std::uint64_t budget = 0;
  lod::Settings policy;
  unsigned loader_threads = 1;
  /// As for `Loader`.
  std::function<void()> on_load;
  /// If present, loaded buffers are moved there, and its faults are thrown. It outlives the stream.
  DeviceMemory* memory = nullptr;
  /// Further layers, after the styled ones, and the `lengths` that they are enrolled with.
  std::vector<std::shared_ptr<const Feed>> feeds;
  std::vector<double> window_lengths;
};

/// Slices of a layer of which at most one is shown at a time.
struct Lane {
  std::uint32_t layer = 0;
  std::vector<std::uint32_t> slices;
};

/// What one picture is to show. One whose camera has no area shows nothing, and all others of
/// a frame must have the same `slice`.
struct Shot {
  Camera camera;
  /// For each lane, an index into its slices. One past the last shows nothing.
  std::vector<std::uint32_t> choices;
  /// For an orthographic camera: the depths outside which nothing will be drawn.
  Interval depths{0, std::numeric_limits<double>::infinity()};
  /// For feeds.
  std::vector<Range> slice{};
};

/// The node of its layer that an item is, and its level, from 0.
struct ItemSource {
  std::uint32_t node = 0;
  std::uint32_t level = 0;

  bool operator==(const ItemSource&) const = default;
};

/// Buffers that outlive their stream, by layer and then by node.
using Heritage = std::vector<std::unordered_map<std::uint32_t, std::unique_ptr<Buffer>>>;

/// What can be drawn now.
struct StreamFrame {
  /// Valid until the stream is next used.
  std::vector<DrawItem> items;
  /// One for each item.
  std::vector<ItemSource> sources;
  /// For each shot, where its items end and those of the next start.
  std::vector<std::size_t> ends;
  /// It is the stream's first.
  bool first = false;
  lod::State state = lod::State::loading;
  std::string failure;
  std::uint64_t resident_bytes = 0;
  std::uint64_t wanted_bytes = 0;
  /// A budget with room for the wanted levels and for dissolves between them.
  std::uint64_t ample_bytes = 0;
  std::uint64_t loads = 0;
  std::uint64_t evictions = 0;
  double select_seconds = 0;
  double next_evaluation = 0;

  [[nodiscard]] std::uint64_t elements() const;
};

/// Carries out the level-of-detail policy's plans: it supplies the index, runs the loads and holds
/// their buffers. Every decision is the policy's. `upcoming` shots are prefetched for.
class Stream {
 public:
  /// @throws Error, naming the least budget that works, if the coarsest picture does not fit.
  Stream(std::vector<std::shared_ptr<const StyledLayer>> layers, std::span<const Lane> lanes,
         const Settings& settings);

  /// Throws like the constructor. The next frame is within it, but for cancelled loads that a
  /// thread is still in the middle of.
  void set_budget(std::uint64_t budget);
  void set_policy(const lod::Settings& policy);
  /// Names the level of a layer to show, from 0, in place of the policy's pick.
  void lock(std::uint32_t layer, std::optional<std::uint32_t> level);

  /// Gives up its buffers, after which it can only be destroyed.
  [[nodiscard]] Heritage bequeath();
  /// Before the first `evaluate`, which takes those that it wants and frees the rest before it
  /// starts any load.
  void inherit(Heritage heritage) { heritage_ = std::move(heritage); }

  /// In a capture: forgets all earlier frames, but keeps what is resident.
  void rewind() { registry_.restart(); }
  /// In a capture: moves selection on to the next frame, reading nothing but the index.
  void advance(double time, const Shot& shot, std::span<const Shot> upcoming = {});
  /// In a capture: loads until the frame last advanced to can be drawn, or has failed.
  [[nodiscard]] StreamFrame settle(const Monitor& monitor);

  /// In a viewer: the best that has arrived. It reads nothing itself.
  [[nodiscard]] StreamFrame evaluate(double time, std::span<const Shot> shots,
                                     std::span<const Shot> upcoming);
  /// The policy's, for a layer in one of the shots last evaluated.
  [[nodiscard]] std::string readout(std::uint32_t layer, std::size_t shot) const;
  /// Sleeps until a load has ended, and for `seconds` at most. True if one has.
  bool wait(double seconds) { return loader_.wait(seconds); }

  /// The most that was ever resident or reserved.
  [[nodiscard]] std::uint64_t peak_bytes() const { return peak_bytes_; }

 private:
  [[nodiscard]] lod::TreeNode describe(std::uint32_t layer, std::uint32_t node) const;
  [[nodiscard]] lod::Frame frame_for(double time, std::span<const Shot> shots,
                                     std::span<const Shot> upcoming);
  void claim_heritage(const lod::Frame& frame);
  bool supply(std::span<const lod::Expansion> expansions);
  [[nodiscard]] bool fetch_index(const lod::Expansion& expansion, const store::Node& parent);
  void take_in_loads();
  void move_to_device();
  bool carry_out(const lod::Plan& plan, StreamFrame& frame);
  void show(const lod::Plan& plan, StreamFrame& frame);
  [[nodiscard]] std::string describe(const lod::Failure& failure) const;

  std::vector<std::shared_ptr<const StyledLayer>> layers_;
  std::vector<std::uint64_t> nodes_supplied_;
  lod::Mode mode_;
  DeviceMemory* memory_;
  std::uint64_t shared_bytes_ = 0;  // of the budget, but not of the pool
  lod::CountingPool pool_;
  lod::Settings policy_;
  lod::Registry registry_;
  std::vector<std::vector<lod::NodeId>> roots_;         // by layer
  std::unordered_map<lod::Key, std::uint32_t> levels_;  // of the nodes that have been supplied
  Heritage heritage_;
  bool evaluated_ = false;
  // The lanes that have a choice, by their index.
  std::vector<std::pair<std::size_t, lod::NodeId>> switches_;
  std::vector<lod::View> views_;
  std::vector<lod::SliceChoice> choices_;
  std::unordered_map<lod::Key, std::unique_ptr<Buffer>> buffers_;
  Feeds feeds_;
  std::vector<lod::Key> arrived_;  // since the last plan
  std::set<lod::Key> fetching_index_;
  std::string index_failure_;
  Loader loader_;
  std::uint64_t peak_bytes_ = 0;
  double select_seconds_ = 0;
};

}  // namespace lodestream::stream
