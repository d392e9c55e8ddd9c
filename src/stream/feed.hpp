// Layers that bring a hierarchy of their own, in place of a native tree.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "lodestream/lod.hpp"
#include "stream/key.hpp"
#include "stream/loader.hpp"

namespace lodestream::stream {

/// What a load adds to a leaf.
struct Delivery {
  std::vector<std::unique_ptr<Buffer>> buffers;
  /// How many increments of the leaf have been read with it.
  std::uint32_t increments = 0;
  bool complete = true;
  std::optional<float> energy{};
};

/// Such a layer, as some options show it. A slice is a window on each dimension of the scene, whose
/// ends are equal for a cut at a value. Calls may run together.
class Feed {
 public:
  virtual ~Feed() = default;

  struct Enrolled {
    lod::NodeId top{};
    /// Nodes that lie in only some slices, each with its number. They cost the others nothing.
    std::vector<std::pair<lod::NodeId, std::uint32_t>> passing{};
  };

  /// Registers the layer. Leaf n gets the key `first_key + n`. No window on a discrete dimension d
  /// will be longer than `lengths[d]`. A leaf that changes with the slice is to count its bytes
  /// `copies` times.
  virtual Enrolled enrol(lod::Registry& registry, lod::Key first_key,
                         std::span<const double> lengths, unsigned copies) const = 0;

  /// Whether one of `Enrolled::passing` may have anything in the slice.
  [[nodiscard]] virtual bool lies_in(std::uint32_t node, std::span<const Range> slice) const = 0;

  /// Equal for two slices if the leaf shows the same in both.
  [[nodiscard]] virtual std::vector<Range> view_of(std::uint32_t leaf,
                                                   std::span<const Range> slice) const = 0;

  /// Reads the increment `first` of a leaf, and with `all` those after it too. @throws Error
  [[nodiscard]] virtual Delivery load(std::uint32_t leaf, std::span<const Range> slice,
                                      std::uint32_t first, bool all) const = 0;

  /// The level that a leaf is of its group, from 0.
  [[nodiscard]] virtual std::uint32_t level_of(std::uint32_t /*leaf*/) const { return 0; }
  /// How messages name a leaf.
  [[nodiscard]] virtual std::string name_of(std::uint32_t leaf) const = 0;
  /// How many loads at once its storage rewards, if that is more than there are cores.
  [[nodiscard]] virtual unsigned useful_loads() const = 0;
};

/// The part of a stream that serves feeds, and holds what they have delivered. The feeds are
/// the layers from `first_layer` on.
class Feeds {
 public:
  Feeds(std::vector<std::shared_ptr<const Feed>> feeds, std::size_t first_layer, lod::Mode mode);

  /// Returns the top node of each. `registry` must outlive this.
  std::vector<lod::NodeId> enrol(lod::Registry& registry, std::span<const double> lengths);
  /// Makes `slice` the one to load, and returns the frame's version.
  [[nodiscard]] std::optional<std::uint64_t> move_to(std::span<const Range> slice);

  [[nodiscard]] bool serves(lod::Key key) const;
  [[nodiscard]] std::string name_of(lod::Key key) const;
  [[nodiscard]] std::uint32_t level_of(lod::Key key) const {
    return feed_of(key)->level_of(node_of(key));
  }

  /// A job whose buffer is null: what it reads comes with `take_in`. Empty if that needs no
  /// reading.
  [[nodiscard]] Loader::Job start(lod::Key key);
  /// After the job has run to its end.
  [[nodiscard]] lod::Commit take_in(lod::Key key);
  /// None unless the leaf is held.
  [[nodiscard]] std::span<const std::unique_ptr<Buffer>> buffers_of(lod::Key key) const;
  /// True if the leaf was held.
  bool release(lod::Key key) { return leaves_.erase(key) > 0; }
  void add_items(const lod::Draw& draw, std::vector<DrawItem>& items) const;

 private:
  struct Leaf {
    std::optional<std::vector<Range>> view;
    Delivery held;
    std::vector<Range> coming_view;
    std::shared_ptr<Delivery> coming;
  };

  [[nodiscard]] const std::shared_ptr<const Feed>& feed_of(lod::Key key) const;

  std::vector<std::shared_ptr<const Feed>> feeds_;
  std::size_t first_layer_;
  lod::Mode mode_;
  lod::Registry* registry_ = nullptr;
  std::vector<Feed::Enrolled> enrolled_;
  std::vector<Range> slice_;
  std::uint64_t version_ = 0;
  std::unordered_map<lod::Key, Leaf> leaves_;
};

}  // namespace lodestream::stream
