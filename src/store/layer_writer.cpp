#include "store/layer_writer.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "zarr/planes.hpp"

namespace lodestream::store {
namespace {

// A node's points are drawn at 16 bits an axis, which in a box stretched by a far outlier is
// coarser than its cells.
constexpr double kLeastErrorPerExtent = 1.0 / 16384;

// Eight bytes at a time, so it may run a little past `count`, though not past a plane's end.
void extract_bits(const Field& field, const std::byte* __restrict from, std::byte* __restrict to,
                  std::size_t count) {
  const unsigned shift = field.first_bit;
  const std::uint64_t mask = ((1U << field.bits) - 1) * 0x0101010101010101U;
  for (std::size_t i = 0; i < count; i += sizeof mask) {
    std::uint64_t bytes = 0;
    std::memcpy(&bytes, from + i, sizeof bytes);
    bytes = (bytes >> shift) & mask;
    std::memcpy(to + i, &bytes, sizeof bytes);
  }
}

}  // namespace

LayerWriter::Workspace::Workspace(const LayerManifest& layer)
    : planes_((layer.schema.record_size + 1) * layer.capacity) {}

LayerWriter::LayerWriter(zarr::Destination destination, LayerManifest layer)
    : destination_(std::move(destination)), layer_(std::move(layer)) {
  const std::uint64_t likely_slots = 4 * (layer_.count / layer_.capacity + 1);
  layer_.slots_per_shard =
      static_cast<std::uint32_t>(std::min<std::uint64_t>(std::bit_ceil(likely_slots), 1024));

  destination_.write_group();
  destination_.child("fields").write_group();
  destination_.child("nodes").write_group();
  const auto open = [&](const ArraySpec& array) {
    arrays_.emplace_back(destination_.child(array.path), array.layout);
  };
  for (std::size_t i = 0; i < layer_.schema.fields.size(); ++i) open(field_array(layer_, i));
  open(spacing_array(layer_));
}

std::uint32_t LayerWriter::write_slot(PointsView points, Workspace& workspace) {
  const Schema& schema = layer_.schema;
  const std::size_t count = points.spacings.size();
  const std::size_t capacity = layer_.capacity;
  const std::uint32_t slot = slots_used_++;
  const auto write = [&](zarr::ArrayWriter& array, std::uint64_t chunk, std::byte* planes) {
    array.write(chunk, workspace.codec_.encode(array.layout(), planes, count));
  };

  // The bytes of a scalar are neighbours in the record, so its planes are neighbours here.
  std::byte* planes = workspace.planes_.data();
  std::byte* spare = planes + schema.record_size * capacity;
  zarr::transpose(points.records, schema.record_size, planes, capacity, count, schema.record_size);
  for (std::size_t i = 0; i < schema.fields.size(); ++i) {
    const Field& field = schema.fields[i];
    for (std::uint32_t component = 0; component < field.components; ++component) {
      std::byte* own = planes + (field.offset + component * size_of(field.type)) * capacity;
      if (field.bits != 0) extract_bits(field, std::exchange(own, spare), spare, count);
      write(arrays_[i], std::uint64_t{slot} * field.components + component, own);
    }
  }
  std::memcpy(spare, points.spacings.data(), count);
  write(arrays_.back(), slot, spare);
  return slot;
}

std::uint32_t LayerWriter::add(Entry entry) {
  const std::scoped_lock lock(mutex_);
  for (const std::uint32_t child : entry.children) {
    entry.node.bounds.add(entries_[child].node.bounds);
  }
  if (!entry.children.empty()) {
    const Schema& schema = layer_.schema;
    const double extent = entry.node.bounds.mapped(schema.scale * schema.stretch).longest_side();
    entry.node.error = std::max(entry.node.error, extent * kLeastErrorPerExtent);
  }
  entries_.push_back(std::move(entry));
  return static_cast<std::uint32_t>(entries_.size() - 1);
}

std::uint32_t LayerWriter::add_leaf(PointsView points, const Box& bounds, Workspace& workspace) {
  const auto count = static_cast<std::uint32_t>(points.spacings.size());
  return add({{.bounds = bounds, .count = count, .slot = write_slot(points, workspace)}, {}});
}

std::uint32_t LayerWriter::add_parent(PointsView points, double error,
                                      std::vector<std::uint32_t> children, Workspace& workspace) {
  const auto count = static_cast<std::uint32_t>(points.spacings.size());
  const std::uint32_t slot = write_slot(points, workspace);
  return add({{.bounds = {}, .error = error, .count = count, .slot = slot}, std::move(children)});
}

std::vector<Node> LayerWriter::breadth_first(std::uint32_t root) {
  std::vector<std::uint32_t> order = {root};
  std::vector<Node> nodes;
  for (std::size_t level_end = 0; nodes.size() < order.size();) {
    if (nodes.size() == level_end) {
      level_end = order.size();
      ++layer_.levels;
    }
    const Entry& entry = entries_[order[nodes.size()]];
    Node& node = nodes.emplace_back(entry.node);
    node.child_count = static_cast<std::uint32_t>(entry.children.size());
    if (node.child_count > 0) node.first_child = static_cast<std::uint32_t>(order.size());
    order.insert(order.end(), entry.children.begin(), entry.children.end());
  }
  return nodes;
}

void LayerWriter::write_whole(const ArraySpec& array, std::span<const std::byte> values,
                              zarr::ChunkCodec& codec) const {
  zarr::ArrayWriter writer(destination_.child(array.path), array.layout);
  const std::size_t chunk_size = array.layout.chunk_length() * size_of(array.layout.type);
  for (std::size_t at = 0; at < values.size(); at += chunk_size) {
    const auto chunk = values.subspan(at, std::min(chunk_size, values.size() - at));
    writer.write(at / chunk_size, codec.encode_values(array.layout, chunk));
  }
  writer.finish(array.layout.shape[0]);
}

LayerManifest LayerWriter::finish(std::uint32_t root, PointsView sample,
                                  const FormatHeader& header) {
  Workspace workspace(layer_);
  layer_.sample_slot = write_slot(sample, workspace);
  layer_.sample_count = static_cast<std::uint32_t>(sample.spacings.size());
  layer_.slot_count = slots_used_;
  for (zarr::ArrayWriter& array : arrays_) array.finish(layer_.slot_count);

  const std::vector<Node> nodes = breadth_first(root);
  layer_.node_count = static_cast<std::uint32_t>(nodes.size());
  layer_.bounds = nodes.front().bounds.mapped(layer_.schema.scale, layer_.schema.origin);
  for (const NodeColumn& column : node_columns(layer_)) {
    std::vector<std::byte> values(nodes.size() * column.size);
    for (std::size_t i = 0; i < nodes.size(); ++i) {
      std::memcpy(&values[i * column.size],
                  reinterpret_cast<const std::byte*>(&nodes[i]) + column.offset, column.size);
    }
    write_whole(column.array, values, workspace.codec_);
  }

  layer_.header_format = header.format;
  layer_.header_size = header.bytes.size();
  write_whole(header_array(layer_), header.bytes, workspace.codec_);
  return layer_;
}

}  // namespace lodestream::store
