#include "stream/luxar/layer_feed.hpp"

#include <condition_variable>
#include <glm/geometric.hpp>
#include <mutex>

#include "base/fail.hpp"
#include "base/workers.hpp"
#include "stream/luxar/packing.hpp"
#include "stream/luxar/pieces.hpp"
#include "zarr/storage/stop_scope.hpp"

namespace lodestream::luxar {
namespace {

constexpr unsigned kRemoteLoads = 16;

// What the feeds of a store share.
struct Shared {
  // Decoding takes memory besides the buffer, so only so many pieces are under way.
  class Turn {
   public:
    explicit Turn(Shared& shared) : shared_(shared) {
      std::unique_lock lock(shared_.mutex);
      shared_.turn_ended.wait(lock, [&] { return shared_.turns_taken < shared_.turns; });
      ++shared_.turns_taken;
    }
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    ~Turn() {
      const std::scoped_lock lock(shared_.mutex);
      --shared_.turns_taken;
      shared_.turn_ended.notify_one();
    }

   private:
    Shared& shared_;
  };

  StoreStyle scene;
  unsigned turns = 1;
  unsigned turns_taken = 0;
  std::mutex mutex;
  std::condition_variable turn_ended;
};

const RowIndex& index_of(const Geometry& geometry) {
  return geometry.indices ? geometry.segment_index : geometry.vertex_index;
}

lod::Bounds bounds_of(const Box& box) {
  if (box.empty()) return {};
  return {{box.min.x, box.min.y, box.min.z}, {box.max.x, box.max.y, box.max.z}};
}

class LayerFeed final : public stream::Feed {
 public:
  LayerFeed(std::shared_ptr<Shared> shared, LayerStyle layer)
      : shared_(std::move(shared)),
        scene_(shared_->scene),
        layer_(std::move(layer)),
        first_(static_cast<std::size_t>(layer_.nodes.front().node - scene_.store->nodes.data())),
        finders_(layer_.nodes.size()),
        centres_(layer_.nodes.size()),
        drawn_(layer_.nodes.size()) {
    for (std::size_t i = layer_.nodes.size(); i-- > 0;) {
      measure(i);
      for (const Geometry& geometry : layer_.nodes[i].node->leaf.increments) {
        finders_[i].emplace_back(
            is_sliced(scene_, layer_.nodes[i]) ? index_of(geometry) : RowIndex(), geometry.count);
      }
    }
  }

  static bool is_sliced(const StoreStyle& scene, const LeafStyle& leaf) {
    for (std::size_t d = 0; d < scene.axes.size() && leaf.shown; ++d) {
      if (is_cut_along(scene, *leaf.node, d)) return true;
    }
    return false;
  }

  Enrolled enrol(lod::Registry& registry, lod::Key first_key, std::span<const double> lengths,
                 unsigned copies) const override {
    std::vector<lod::NodeId> ids(layer_.nodes.size());
    Enrolled enrolled{enrol({registry, first_key, lengths, copies, ids}, 0, {})};
    // Levels are left whole, so that none is ever ready with nothing in it.
    for (std::vector<std::size_t> open = {0}; !open.empty();) {
      const auto index = static_cast<std::uint32_t>(open.back());
      open.pop_back();
      const Node& node = *layer_.nodes[index].node;
      if (node.kind == NodeKind::group || node.kind == NodeKind::partition) {
        for (const std::size_t child : node.children) open.push_back(child - first_);
      } else if (!any_leaf(index, [&](const LeafStyle& leaf) {
                   return !is_passing(scene_, *leaf.node);
                 })) {
        enrolled.passing.emplace_back(ids[index], index);
      }
    }
    return enrolled;
  }

  [[nodiscard]] bool lies_in(std::uint32_t node, std::span<const Range> slice) const override {
    return any_leaf(
        node, [&](const LeafStyle& leaf) { return section_of(scene_, leaf, slice).has_value(); });
  }

  [[nodiscard]] std::vector<Range> view_of(std::uint32_t leaf,
                                           std::span<const Range> slice) const override {
    std::vector<Range> view;
    if (!section_of(scene_, layer_.nodes[leaf], slice)) return view;
    for (std::size_t d = 0; d < scene_.axes.size(); ++d) {
      const bool counts = is_cut_along(scene_, *layer_.nodes[leaf].node, d);
      view.push_back(counts ? slice[scene_.axes[d].index] : Range{});
    }
    return view;
  }

  [[nodiscard]] stream::Delivery load(std::uint32_t leaf, std::span<const Range> slice,
                                      std::uint32_t first, bool all) const override {
    const LeafStyle& style = layer_.nodes[leaf];
    const std::vector<Geometry>& increments = style.node->leaf.increments;
    const auto whole = static_cast<std::uint32_t>(increments.size());
    const auto open_files = scene_.store->storage->keep_open();
    const std::optional<Section> section = section_of(scene_, style, slice);
    stream::Delivery delivery{.buffers = {}, .increments = all || !section ? whole : first + 1};
    delivery.complete = delivery.increments == whole;
    if (const std::optional energy = increments[delivery.increments - 1].energy)
      delivery.energy = delivery.complete ? 1 : static_cast<float>(std::clamp(*energy, 0.0, 1.0));
    if (section) delivery.buffers = read(leaf, *section, first, delivery.increments);
    return delivery;
  }

  // That of the nearest group of levels above it.
  [[nodiscard]] std::uint32_t level_of(std::uint32_t leaf) const override {
    const std::vector<Node>& nodes = scene_.store->nodes;
    for (std::size_t at = first_ + leaf; at != first_; at = nodes[at].parent) {
      const Node& above = nodes[nodes[at].parent];
      if (above.kind == NodeKind::levels)
        return static_cast<std::uint32_t>(std::ranges::find(above.children, at) -
                                          above.children.begin());
    }
    return 0;
  }

  [[nodiscard]] std::string name_of(std::uint32_t leaf) const override {
    return scene_.store->storage->name_of(layer_.nodes[leaf].node->path);
  }

  [[nodiscard]] unsigned useful_loads() const override {
    return scene_.store->storage->is_remote() ? kRemoteLoads : 1;
  }

 private:
  struct Enrolment {
    lod::Registry& registry;
    lod::Key first_key;
    std::span<const double> lengths;
    unsigned copies;
    std::span<lod::NodeId> ids;  // by node; a leaf that is a level has none
  };

  [[nodiscard]] bool any_leaf(std::size_t index,
                              const std::function<bool(const LeafStyle&)>& holds) const {
    const Node& node = *layer_.nodes[index].node;
    if (node.kind == NodeKind::leaf) return holds(layer_.nodes[index]);
    return std::ranges::any_of(node.children,
                               [&](std::size_t child) { return any_leaf(child - first_, holds); });
  }

  // @pre The node's children have been measured.
  void measure(std::size_t index) {
    const LeafStyle& style = layer_.nodes[index];
    const Node& node = *style.node;
    centres_[index] = box_of(node.bounds, scene_.columns, style.to_world);
    if (node.kind == NodeKind::leaf) {
      double size = 0;
      for (const Geometry& geometry : node.leaf.increments)
        size = std::max(size, geometry.max_size);
      const glm::dmat3 linear(style.to_world);
      // Only splats grow with their transform.
      size *= node.leaf.kind != ElementKind::splats
                  ? 2
                  : node.leaf.truncation_radius *
                        std::max({glm::length(linear[0]), glm::length(linear[1]),
                                  glm::length(linear[2])});
      if (size < 1e40) drawn_[index] = {centres_[index].min - size, centres_[index].max + size};
      return;
    }
    Box below;
    bool all_known = true;
    for (const std::size_t child : node.children) {
      below.add(centres_[child - first_]);
      drawn_[index].add(drawn_[child - first_]);
      all_known = all_known && !drawn_[child - first_].empty();
    }
    if (all_known || centres_[index].empty()) centres_[index] = below;
    if (!all_known) drawn_[index] = {};
  }

  [[nodiscard]] lod::Leaf describe(const Enrolment& enrolment, std::size_t index) const {
    const LeafStyle& style = layer_.nodes[index];
    const Node& node = *style.node;
    const Packer packer = packer_of(node.leaf.kind);
    lod::Bytes bytes = 0;
    for (std::size_t i = 0; style.shown && i < node.leaf.increments.size(); ++i) {
      const Geometry& geometry = node.leaf.increments[i];
      const std::uint64_t rows = most_rows(scene_, node, finders_[index][i], enrolment.lengths);
      // Each further piece may round up to a block and a page.
      const std::uint64_t slack = packer.bytes_for(style, geometry, 1) + in_whole_pages(1);
      bytes += packer.bytes_for(style, geometry, rows) + rows / least_piece_rows(geometry) * slack;
      if (packer.common_bytes != nullptr) bytes += packer.common_bytes(style, geometry);
    }
    if (is_sliced(scene_, style)) bytes *= enrolment.copies;
    return {.key = enrolment.first_key + index,
            .bytes = std::min(bytes, lod::kMaxBytes),
            .element = static_cast<lod::Element>(node.leaf.kind),
            .reference_energy =
                static_cast<float>(std::clamp(node.reference_energy.value_or(0), 0.0, 1e37)),
            .quality = node.quality ? std::optional<float>(std::clamp(*node.quality, 0.0, 1.0))
                                    : std::nullopt};
  }

  lod::NodeId enrol(const Enrolment& enrolment, std::size_t index,
                    const lod::Placement& where) const {
    const Node& node = *layer_.nodes[index].node;
    lod::Registry& registry = enrolment.registry;
    const lod::Bounds drawn = bounds_of(drawn_[index]);
    if (node.kind == NodeKind::leaf)
      return enrolment.ids[index] = registry.add_leaf(describe(enrolment, index), drawn, where);
    if (node.kind != NodeKind::levels || node.children.empty()) {
      const lod::NodeId partition = enrolment.ids[index] = registry.add_partition(drawn, where);
      for (const std::size_t child : node.children) enrol(enrolment, child - first_, {partition});
      return partition;
    }
    lod::Group group{.selector = node.selector == Selector::coverage ? lod::Selector::coverage
                                                                     : lod::Selector::screen_area,
                     .default_level = static_cast<std::uint32_t>(node.default_level),
                     .drawn_bounds = drawn};
    for (const std::size_t child : node.children) {
      const LeafStyle& style = layer_.nodes[child - first_];
      lod::Level& level = group.levels.emplace_back();
      if (style.node->kind == NodeKind::leaf) level.leaf = describe(enrolment, child - first_);
      level.threshold = layer_.only_finest ? 0 : style.node->threshold;
      level.position_bounds = bounds_of(centres_[child - first_]);
      level.lod_bounds = bounds_of(box_of(style.node->lod_bounds, scene_.columns, style.to_world));
    }
    const lod::NodeId id = enrolment.ids[index] = registry.add_group(group, where);
    for (std::uint32_t level = 0; level < group.levels.size(); ++level) {
      if (!group.levels[level].leaf) enrol(enrolment, node.children[level] - first_, {id, level});
    }
    return id;
  }

  // Runs `task` for each number below `count`, on threads that stop when this one does.
  void in_parallel(std::size_t count, const std::function<void(std::size_t)>& task) const {
    const zarr::StopScope::Stop stop = zarr::StopScope::current();
    Workers workers(static_cast<unsigned>(std::clamp<std::size_t>(count, 1, shared_->turns)));
    workers.for_each(count, [&](std::size_t index, unsigned) {
      const zarr::StopScope scope(stop);
      const Shared::Turn turn(*shared_);
      if (zarr::StopScope::stopped()) throw Cancelled();
      task(index);
    });
  }

  [[nodiscard]] std::vector<std::unique_ptr<Buffer>> read(std::size_t leaf, const Section& section,
                                                          std::size_t first,
                                                          std::size_t end) const {
    const LeafStyle& style = layer_.nodes[leaf];
    const Leaf& stored = style.node->leaf;
    const Packer packer = packer_of(stored.kind);
    std::vector<std::vector<Rows>> ranges(end);
    std::vector<std::pair<std::size_t, std::vector<Rows>>> pieces;  // each after its increment
    for (std::size_t i = first; i < end; ++i) {
      const Geometry& geometry = stored.increments[i];
      ranges[i] = finders_[leaf][i].find(
          section.cuts, stored.kind == ElementKind::points ? geometry.max_size : 0);
      for (auto& rows : pieces_of(geometry, ranges[i])) pieces.emplace_back(i, std::move(rows));
    }
    std::vector<Common> commons(end);
    in_parallel(packer.read_common != nullptr ? end - first : 0, [&](std::size_t later) {
      const std::size_t i = first + later;
      if (!ranges[i].empty())
        commons[i] = packer.read_common({scene_, style, section, stored.increments[i], ranges[i]});
    });
    std::vector<std::unique_ptr<Buffer>> buffers(pieces.size());
    in_parallel(pieces.size(), [&](std::size_t index) {
      const auto& [i, rows] = pieces[index];
      buffers[index] =
          packer.pack({scene_, style, section, stored.increments[i], rows}, commons[i]);
    });
    std::erase(buffers, nullptr);
    for (const auto& buffer : buffers) {
      buffer->origin = style.to_world[3];
      buffer->basis = style.to_world;
      buffer->look = style.look;
    }
    return buffers;
  }

  std::shared_ptr<Shared> shared_;
  const StoreStyle& scene_;
  LayerStyle layer_;
  std::size_t first_;  // the index in the store of the layer's first node
  // The rest are by node. Boxes are in the world, and empty if unknown.
  std::vector<std::vector<RowFinder>> finders_;
  std::vector<Box> centres_;
  std::vector<Box> drawn_;
};

// The indexes of all leaves that are cut stay in memory, outside the budget.
void fetch_indexes(const StoreStyle& scene, std::span<const LayerStyle> layers) {
  constexpr std::uint64_t kMostBytes = 256 << 20;
  const zarr::Storage& storage = *scene.store->storage;
  std::vector<Channel::Part> parts;
  std::uint64_t bytes = 0;
  for (const LayerStyle& layer : layers) {
    for (const LeafStyle& leaf : layer.nodes) {
      if (!LayerFeed::is_sliced(scene, leaf)) continue;
      for (const Geometry& geometry : leaf.node->leaf.increments) {
        const Channel& bounds = index_of(geometry).bounds;
        bytes += bounds.rows() * bounds.columns() * sizeof(float);
        if (bytes > kMostBytes) {
          fail(
              "{}: its chunk_bounds together are past the limit of {} bytes; the store is damaged, "
              "or needs longer chunks",
              storage.name_of(""), kMostBytes);
        }
        if (bounds) parts.push_back({&bounds, {0, bounds.rows()}});
      }
    }
  }
  Channel::prefetch(storage, parts);
}

}  // namespace

std::vector<std::shared_ptr<const stream::Feed>> make_feeds(StoreStyle scene,
                                                            std::vector<LayerStyle> layers,
                                                            unsigned threads) {
  const zarr::Storage& storage = *scene.store->storage;
  fetch_indexes(scene, layers);

  const auto shared = std::make_shared<Shared>();
  shared->turns = std::max(threads != 0 ? threads : available_threads(),
                           storage.is_remote() ? kRemoteLoads : 1);
  shared->scene = std::move(scene);
  std::vector<std::shared_ptr<const stream::Feed>> feeds;
  feeds.reserve(layers.size());
  for (LayerStyle& layer : layers)
    feeds.push_back(std::make_shared<LayerFeed>(shared, std::move(layer)));
  return feeds;
}

}  // namespace lodestream::luxar
