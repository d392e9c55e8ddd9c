#include "store/layer_writer.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <limits>
#include <utility>

#include "base/fail.hpp"
#include "zarr/planes.hpp"

namespace lodestream::store {
namespace {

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

// The fields, the spacing and the weight.
std::vector<ArraySpec> slot_arrays(const LayerManifest& layer) {
  std::vector<ArraySpec> arrays;
  arrays.reserve(layer.schema.fields.size() + 2);
  for (std::size_t i = 0; i < layer.schema.fields.size(); ++i) {
    arrays.push_back(field_array(layer, i));
  }
  arrays.push_back(spacing_array(layer));
  arrays.push_back(weight_array(layer));
  return arrays;
}

}  // namespace

LayerWriter::Workspace::Workspace(const LayerManifest& layer)
    : planes_((layer.schema.record_size + 1) * layer.capacity) {}

LayerWriter::LayerWriter(zarr::Destination destination, LayerManifest layer)
    : destination_(std::move(destination)), layer_(std::move(layer)) {
  const std::uint64_t likely_slots = 4 * (layer_.count / layer_.capacity + layer_.slice_count);
  layer_.slots_per_shard =
      static_cast<std::uint32_t>(std::min<std::uint64_t>(std::bit_ceil(likely_slots), 1024));

  destination_.write_group();
  destination_.child("fields").write_group();
  destination_.child("nodes").write_group();
  for (const ArraySpec& array : slot_arrays(layer_)) {
    arrays_.emplace_back(destination_.child(array.path), array.layout);
  }
  for (Dimension& dimension : layer_.dimensions) {
    dimension.min = std::numeric_limits<double>::infinity();
    dimension.max = -dimension.min;
  }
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
  write(arrays_.end()[-2], slot, spare);

  zarr::ArrayWriter& weights = arrays_.back();
  for (std::uint32_t component = 0, each = layer_.weight_count(); component < each; ++component) {
    std::span<const std::byte> stored;
    if (points.weights != nullptr) {
      std::vector<float>& own = workspace.weights_;
      own.resize(count);
      for (std::size_t i = 0; i < count; ++i) own[i] = points.weights[i * each + component];
      stored = workspace.codec_.encode_values(weights.layout(), std::as_bytes(std::span(own)));
    }
    weights.write(std::uint64_t{slot} * each + component, stored);
  }
  return slot;
}

// The ranges that the manifest states and the node table does not give.
void LayerWriter::measure(const std::byte* records, std::size_t count) {
  const auto range_of = [&](const Field& field) {
    double low = std::numeric_limits<double>::infinity();
    double high = -low;
    for (std::size_t i = 0; i < count; ++i) {
      const double value =
          field.read(records + i * layer_.schema.record_size) * field.scale + field.shift;
      if (!std::isfinite(value)) continue;
      low = std::min(low, value);
      high = std::max(high, value);
    }
    return std::pair(low, high);
  };
  for (Dimension& dimension : layer_.dimensions) {
    if (dimension.kind != DimensionKind::continuous) continue;
    const auto [low, high] = range_of(layer_.schema.fields[dimension.field]);
    const std::scoped_lock lock(mutex_);
    dimension.min = std::min(dimension.min, low);
    dimension.max = std::max(dimension.max, high);
  }
  if (const Field* radius = layer_.schema.radius()) {
    const double high = range_of(*radius).second;
    const std::scoped_lock lock(mutex_);
    layer_.max_radius = std::max(layer_.max_radius, high);
  }
}

std::uint32_t LayerWriter::add_node(PointsView points, Node node,
                                    std::vector<std::uint32_t> children, Workspace& workspace) {
  node.count = static_cast<std::uint32_t>(points.spacings.size());
  if (children.empty()) measure(points.records, node.count);
  node.slot = write_slot(points, workspace);
  const std::scoped_lock lock(mutex_);
  for (const std::uint32_t child : children) {
    const Node& below = entries_[child].node;
    node.bounds.add(below.bounds);
    node.reach = std::max(node.reach, below.reach);
  }
  entries_.push_back({node, std::move(children)});
  return static_cast<std::uint32_t>(entries_.size() - 1);
}

std::uint32_t LayerWriter::absorb(Piece piece, std::uint32_t first_shard) {
  const std::uint32_t shift = absorbed_;
  for (; !piece.entries.empty(); piece.entries.pop_front(), ++absorbed_) {
    Entry& entry = entries_.emplace_back(std::move(piece.entries.front()));
    if (absorbed_ - shift >= piece.absorbed)
      entry.node.slot += first_shard * layer_.slots_per_shard;
    for (std::uint32_t& child : entry.children) child += shift;
  }
  for (std::size_t i = 0; Dimension& dimension : layer_.dimensions) {
    dimension.min = std::min(dimension.min, piece.dimensions[i].min);
    dimension.max = std::max(dimension.max, piece.dimensions[i++].max);
  }
  layer_.max_radius = std::max(layer_.max_radius, piece.max_radius);
  return shift;
}

void LayerWriter::start_at(std::uint32_t shard) {
  slots_used_ = shard * layer_.slots_per_shard;
}

LayerWriter::Piece LayerWriter::finish_piece() {
  for (zarr::ArrayWriter& array : arrays_) array.close_shards();
  const std::uint32_t shards = (slots_used_ + layer_.slots_per_shard - 1) / layer_.slots_per_shard;
  return {std::move(entries_), absorbed_, shards, layer_.dimensions, layer_.max_radius};
}

void move_shards(const LayerManifest& layer, const std::filesystem::path& piece,
                 std::uint32_t count, const zarr::Destination& whole, std::uint32_t first_shard) {
  for (const auto& [path, layout] : slot_arrays(layer)) {
    for (std::uint32_t shard = 0; shard < count; ++shard) {
      const auto to = whole.folder / path / layout.shard_key(first_shard + shard);
      if (std::rename((piece / path / layout.shard_key(shard)).c_str(), to.c_str()) == 0) continue;
      if (errno != ENOENT) fail_system(whole.shown_as, "write");
      if (!std::filesystem::exists(to)) fail("{}: is damaged; start the job again", piece.string());
    }
  }
}

std::vector<Node> LayerWriter::breadth_first(std::span<const SliceRoot> roots) {
  std::vector<std::uint32_t> order;
  for (const SliceRoot& root : roots) {
    entries_[root.node].node.slice = static_cast<std::uint32_t>(order.size());
    order.push_back(root.node);
  }
  std::vector<Node> nodes;
  nodes.reserve(entries_.size());
  for (std::size_t level_end = 0; nodes.size() < order.size();) {
    if (nodes.size() == level_end) {
      level_end = order.size();
      ++layer_.levels;
    }
    const Entry& entry = entries_[order[nodes.size()]];
    Node& node = nodes.emplace_back(entry.node);
    node.child_count = static_cast<std::uint32_t>(entry.children.size());
    if (node.child_count > 0) node.first_child = static_cast<std::uint32_t>(order.size());
    for (const std::uint32_t child : entry.children) entries_[child].node.slice = node.slice;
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

void LayerWriter::write_slices(std::span<const SliceRoot> roots, std::span<const Node> nodes,
                               zarr::ChunkCodec& codec) {
  layer_.slice_count = static_cast<std::uint32_t>(roots.size());
  const std::size_t width = 1 + roots.front().coordinates.size();
  std::vector<double> table(roots.size() * width);
  layer_.count = 0;
  for (const Node& node : nodes) {
    if (node.child_count > 0) continue;
    layer_.count += node.count;
    layer_.bounds.add(node.bounds.mapped(layer_.schema.scale, layer_.schema.origin));
    table[node.slice * width] += node.count;
  }
  for (std::size_t slice = 0; slice < roots.size(); ++slice) {
    std::ranges::copy(roots[slice].coordinates, table.data() + slice * width + 1);
    auto coordinate = roots[slice].coordinates.begin();
    for (Dimension& dimension : layer_.dimensions) {
      if (dimension.kind == DimensionKind::continuous) continue;
      dimension.min = std::min(dimension.min, *coordinate);
      dimension.max = std::max(dimension.max, *coordinate++);
    }
  }
  write_whole(slices_array(layer_), std::as_bytes(std::span(table)), codec);
}

LayerManifest LayerWriter::finish(std::vector<SliceRoot> roots, PointsView sample,
                                  const FormatHeader& header, const Labels& labels) {
  Workspace workspace(layer_);
  layer_.sample_slot = write_slot(sample, workspace);
  layer_.sample_count = static_cast<std::uint32_t>(sample.spacings.size());
  layer_.slot_count = slots_used_;
  for (zarr::ArrayWriter& array : arrays_) array.finish(layer_.slot_count);

  std::ranges::sort(roots, {}, &SliceRoot::coordinates);
  const std::vector<Node> nodes = breadth_first(roots);
  layer_.node_count = static_cast<std::uint32_t>(nodes.size());
  write_slices(roots, nodes, workspace.codec_);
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
  const std::string text = write_labels(labels);
  layer_.labels_size = text.size();
  write_whole(labels_array(layer_), std::as_bytes(std::span(text)), workspace.codec_);
  return layer_;
}

}  // namespace lodestream::store
