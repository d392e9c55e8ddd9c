// What a layer asks remote storage for before it is read, so that reads share round trips.

#include <algorithm>

#include "store/layer.hpp"

namespace lodestream::store {
namespace {

// With more arrays than this, only the indices of those in use are fetched at the start.
constexpr std::size_t kFewArrays = 32;
// The records of the nodes that are asked for together, before compression.
constexpr std::uint64_t kBytesOfLoads = 64 << 20;
constexpr std::uint64_t kBytesOfBatch = 16 << 20;
constexpr std::uint64_t kMostLoads = 32;

std::uint64_t nodes_in(std::uint64_t bytes, const LayerManifest& layer) {
  return std::clamp<std::uint64_t>(bytes / (layer.capacity * layer.schema.record_size), 1,
                                   kMostLoads);
}

zarr::Chunks chunks_of(const zarr::ArrayReader& array, std::uint32_t slot) {
  const std::uint64_t each = array.layout().chunks_per_shard() / array.layout().shard_rows;
  return {&array, slot * each, each};
}

}  // namespace

unsigned Layer::useful_loads() const {
  return storage_->is_remote() ? static_cast<unsigned>(nodes_in(kBytesOfLoads, manifest_)) : 1;
}

// Points have many attributes that no picture shows. Other kinds draw on nearly all their fields.
bool Layer::is_usually_read(std::size_t array) const {
  if (in_use_[array] || array >= schema().fields.size()) return true;
  const Field& field = schema().fields[array];
  return schema().kind != ElementKind::points || array == 0 || &field == schema().radius() ||
         field.name == field_names::kColor;
}

void Layer::prefetch_index() const {
  if (!storage_->is_remote()) return;
  std::vector<zarr::Extent> extents;
  for (const auto& column : columns_) column->plan_start(extents);
  if (!manifest_.slicing_fields().empty()) open(slices_array(manifest_)).plan_start(extents);
  if (std::ranges::any_of(schema().fields, &Field::categorical)) {
    open(labels_array(manifest_)).plan_start(extents);
  }
  for (std::size_t i = 0; i < arrays_.size(); ++i) {
    if (arrays_.size() > kFewArrays && !is_usually_read(i)) continue;
    // The last slots to be written are a root and the sample.
    for (const std::uint32_t slot :
         {std::max(manifest_.sample_slot, 1U) - 1, manifest_.sample_slot}) {
      arrays_[i]->plan_index(chunks_of(*arrays_[i], slot).first, extents);
    }
  }
  storage_->prefetch(extents);
}

void Layer::prefetch_arrays(std::span<const Node> nodes,
                            const std::function<bool(std::size_t)>& wanted) const {
  if (!storage_->is_remote()) return;
  std::vector<zarr::Chunks> chunks;
  for (std::size_t i = 0; i < arrays_.size(); ++i) {
    for (const Node& node : nodes) {
      const bool written = i + 1 < arrays_.size() || node.child_count > 0;
      if (written && wanted(i)) chunks.push_back(chunks_of(*arrays_[i], node.slot));
    }
  }
  zarr::prefetch(*storage_, chunks);
}

void Layer::expect(const Field& field) const {
  in_use_[static_cast<std::size_t>(&field - schema().fields.data())] = true;
}

void Layer::prefetch(std::span<const Node> nodes) const {
  prefetch_arrays(nodes, [&](std::size_t array) {
    return in_use_[array] || (schema().kind != ElementKind::points && is_usually_read(array));
  });
}

void Layer::prefetch_scan(std::size_t at, std::size_t count,
                          const std::function<std::uint32_t(std::size_t)>& id_at) const {
  const std::size_t batch = nodes_in(kBytesOfBatch, manifest_);
  if (!storage_->is_remote() || at % batch != 0) return;
  std::vector<Node> nodes;
  for (std::size_t i = at == 0 ? 0 : at + batch; i < std::min(at + 2 * batch, count); ++i) {
    nodes.push_back(node(id_at(i)));
  }
  prefetch_arrays(nodes, [](std::size_t) { return true; });
}

const zarr::ArrayReader& Layer::about_to_read(std::size_t array, const Node& node,
                                              std::uint32_t component) const {
  if (!storage_->is_remote()) return *arrays_[array];
  const bool was_in_use = in_use_[array].exchange(true);
  if (!was_in_use && node.slot == manifest_.sample_slot) {
    // Whoever looks at the sample goes on to the root of the fullest slice.
    const auto fullest = std::ranges::max_element(slices(), {}, &Slice::count) - slices().begin();
    const std::array both = {node, this->node(static_cast<std::uint32_t>(fullest))};
    prefetch_arrays(both, [&](std::size_t other) { return is_usually_read(other); });
  } else if (component == 0) {
    prefetch_arrays({&node, 1}, [&](std::size_t other) { return other == array; });
  }
  return *arrays_[array];
}

}  // namespace lodestream::store
