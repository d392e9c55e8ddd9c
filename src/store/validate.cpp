#include "store/validate.hpp"

#include <algorithm>
#include <atomic>
#include <vector>

#include "base/fail.hpp"
#include "zarr/storage/stop_scope.hpp"

namespace lodestream::store {
namespace {

[[noreturn]] void fail_invalid(const Layer& layer, const std::string& cause) {
  zarr::fail_damaged(layer.location(), cause);
}

void check_tree(const Layer& layer) {
  const LayerManifest& manifest = layer.manifest();
  std::uint32_t reached = manifest.slice_count;
  std::uint32_t levels = 0;
  std::uint64_t points = 0;
  std::vector<Slice> unfound = layer.read_slices();
  for (std::uint32_t id = 0, level_end = 0; id < manifest.node_count; ++id) {
    if (id == reached) fail_invalid(layer, fmt::format("node {} has no parent", id));
    if (id == level_end) {
      level_end = reached;
      ++levels;
    }
    const Node node = layer.node(id);
    if (node.child_count == 0) {
      points += node.count;
      unfound[node.slice].count -= node.count;
    } else if (node.first_child != reached) {
      fail_invalid(layer, fmt::format("the children of node {} are out of order", id));
    }
    for (std::uint32_t i = 0; i < node.child_count; ++i, ++reached) {
      const Node child = layer.node(reached);
      if (!node.bounds.contains(child.bounds.min) || !node.bounds.contains(child.bounds.max)) {
        fail_invalid(layer, fmt::format("node {} reaches outside its parent", reached));
      }
      if (child.slice != node.slice) {
        fail_invalid(layer, fmt::format("node {} is not in its parent's slice", reached));
      }
      if (child.error > node.error) {
        fail_invalid(layer, fmt::format("node {} has a greater error than its parent", reached));
      }
    }
  }
  if (points != manifest.count) {
    fail_invalid(layer, fmt::format("the leaves hold {} points, not {}", points, manifest.count));
  }
  for (std::uint32_t slice = 0; slice < unfound.size(); ++slice) {
    if (unfound[slice].count != 0 || layer.node(slice).slice != slice) {
      fail_invalid(layer, fmt::format("the tree of slice {} does not hold its points", slice));
    }
  }
  if (levels != manifest.levels) {
    fail_invalid(layer, fmt::format("the tree has {} levels, not {}", levels, manifest.levels));
  }
}

struct Workspace {
  zarr::ChunkCodec codec;
  std::vector<double> values = std::vector<double>(kMaxCapacity);
};

void check_points(const Layer& layer, const Node& node, Workspace& workspace) {
  void* values = workspace.values.data();
  for (const Field& field : layer.schema().fields) {
    for (int component = 0; component < static_cast<int>(field.components); ++component) {
      layer.read_field(node, field, static_cast<std::uint32_t>(component), values, workspace.codec);
      if (&field != &layer.schema().position() || node.bounds.empty()) continue;
      const bool inside = visit(field.type, [&]<class T>(T) {
        return std::ranges::all_of(std::span(static_cast<const T*>(values), node.count), [&](T v) {
          const auto at = static_cast<double>(v);
          return at >= node.bounds.min[component] && at <= node.bounds.max[component];
        });
      });
      if (!inside) {
        fail_invalid(layer, fmt::format("slot {} has a point outside its node", node.slot));
      }
    }
  }
  layer.read_spacings(node, static_cast<std::uint8_t*>(values), workspace.codec);
  for (std::uint32_t i = 0; node.child_count > 0 && i < layer.manifest().weight_count(); ++i) {
    layer.read_weights(node, i, static_cast<float*>(values), workspace.codec);
  }
}

}  // namespace

void validate(const Layer& layer, Workers& workers, Monitor& monitor) {
  const zarr::StopScope opening(monitor);
  const auto open_files = layer.keep_open();
  layer.check_metadata();
  check_tree(layer);
  constexpr std::uint64_t kPiece = 16 << 20;
  for (std::uint64_t at = 0, size = layer.manifest().header_size; at < size; at += kPiece) {
    std::ignore = layer.read_header(at, std::min(kPiece, size - at));
  }
  std::ignore = layer.labels(layer.schema().position());

  const std::uint32_t nodes = layer.manifest().node_count;
  std::vector<Workspace> workspaces(workers.count());
  check_points(layer, layer.sample(), workspaces.front());
  std::atomic<std::uint64_t> done = 0;
  workers.for_each(nodes, [&](std::size_t id, unsigned worker) {
    monitor.throw_if_cancelled();
    const zarr::StopScope scope(monitor);
    layer.prefetch_scan(id, nodes, [](std::size_t at) { return static_cast<std::uint32_t>(at); });
    check_points(layer, layer.node(static_cast<std::uint32_t>(id)), workspaces[worker]);
    monitor.progress("Checking", ++done, nodes);
  });
}

}  // namespace lodestream::store
