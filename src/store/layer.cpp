#include "store/layer.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

#include "base/fail.hpp"

namespace lodestream::store {
namespace {

bool is_sound(const Node& node, std::uint32_t id, const LayerManifest& layer) {
  const bool children_sound =
      node.child_count == 0 ||
      (node.child_count <= kMaxChildren && node.first_child > id &&
       std::uint64_t{node.first_child} + node.child_count <= layer.node_count);
  return children_sound && node.count > 0 && node.count <= layer.capacity &&
         node.blocks <= node.count && node.vertices <= 3 * node.count &&
         node.slot < layer.slot_count && node.slice < layer.slice_count && node.error >= 0 &&
         node.reach >= 0 && std::isfinite(node.error + node.reach) && !node.bounds.empty() &&
         std::isfinite(node.bounds.longest_side());
}

template <class T>
void scatter(const std::byte* values, std::size_t count, std::byte* to, std::size_t stride) {
  for (std::size_t i = 0; i < count; ++i) {
    std::memcpy(to + i * stride, values + i * sizeof(T), sizeof(T));
  }
}

}  // namespace

Layer::Layer(std::shared_ptr<const zarr::Storage> storage, std::size_t index,
             LayerManifest manifest)
    : storage_(std::move(storage)), path_(std::to_string(index)), manifest_(std::move(manifest)) {
  const auto reader_of = [&](const ArraySpec& array) {
    return std::make_unique<zarr::ArrayReader>(storage_, path_ + "/" + array.path, array.layout);
  };
  for (std::size_t i = 0; i < schema().fields.size(); ++i) {
    arrays_.push_back(reader_of(field_array(manifest_, i)));
  }
  arrays_.push_back(reader_of(spacing_array(manifest_)));
  arrays_.push_back(reader_of(weight_array(manifest_)));
  in_use_ = std::vector<std::atomic<bool>>(arrays_.size());
  for (const NodeColumn& column : node_columns(manifest_))
    columns_.push_back(reader_of(column.array));
}

zarr::ArrayReader Layer::open(const ArraySpec& array) const {
  return {storage_, path_ + "/" + array.path, array.layout};
}

std::vector<Node> Layer::read_page(std::uint32_t page) const {
  const std::uint32_t first = page * kNodesPerPage;
  std::vector<Node> nodes(std::min(kNodesPerPage, manifest_.node_count - first));
  std::vector<zarr::Chunks> chunks;
  chunks.reserve(columns_.size());
  for (const auto& column : columns_) chunks.push_back({column.get(), page});
  zarr::prefetch(*storage_, chunks);
  zarr::ChunkCodec codec;
  auto reader = columns_.begin();
  for (const NodeColumn& column : node_columns(manifest_)) {
    std::vector<std::byte> values(nodes.size() * column.size);
    (*reader++)->read(page, values, codec);
    for (std::size_t i = 0; i < nodes.size(); ++i) {
      std::memcpy(reinterpret_cast<std::byte*>(&nodes[i]) + column.offset, &values[i * column.size],
                  column.size);
    }
  }
  for (std::uint32_t i = 0; i < nodes.size(); ++i) {
    if (!is_sound(nodes[i], first + i, manifest_)) {
      zarr::fail_damaged(location(), fmt::format("node {} is not valid", first + i));
    }
  }
  return nodes;
}

bool Layer::has_node(std::uint32_t id) const {
  const std::scoped_lock lock(mutex_);
  return pages_.contains(id / kNodesPerPage);
}

Node Layer::node(std::uint32_t id) const {
  const std::uint32_t page = id / kNodesPerPage;
  std::vector<Node> nodes;
  if (!has_node(id)) nodes = read_page(page);  // without the lock, which others should not wait for
  const std::scoped_lock lock(mutex_);
  return pages_.try_emplace(page, std::move(nodes)).first->second[id % kNodesPerPage];
}

const std::vector<Slice>& Layer::slices() const {
  const std::scoped_lock lock(mutex_);
  if (slices_.empty()) {
    slices_ = manifest_.slicing_fields().empty() ? std::vector<Slice>{{{}, manifest_.count}}
                                                 : read_slices();
  }
  return slices_;
}

std::vector<Slice> Layer::read_slices() const {
  const std::size_t width = 1 + manifest_.slicing_fields().size();
  std::vector<double> table(manifest_.slice_count * width);
  read_whole(slices_array(manifest_), std::as_writable_bytes(std::span(table)));
  std::vector<Slice> slices;
  for (auto row = table.begin(); row != table.end(); row += static_cast<std::ptrdiff_t>(width)) {
    std::vector<double> coordinates(row + 1, row + static_cast<std::ptrdiff_t>(width));
    const bool sound =
        *row >= 1 && *row <= static_cast<double>(manifest_.count) &&
        std::ranges::all_of(coordinates, [](double x) { return std::isfinite(x); }) &&
        (slices.empty() || slices.back().coordinates <= coordinates);
    if (!sound) zarr::fail_damaged(location(), fmt::format("slice {} is not valid", slices.size()));
    slices.push_back({std::move(coordinates), static_cast<std::uint64_t>(*row)});
  }
  return slices;
}

const std::vector<std::string>& Layer::labels(const Field& field) const {
  const std::scoped_lock lock(mutex_);
  if (!labels_) {
    std::string text(manifest_.labels_size, ' ');
    read_whole(labels_array(manifest_), std::as_writable_bytes(std::span(text)));
    labels_ = read_labels(text);
  }
  if (!labels_) zarr::fail_damaged(location(), "its labels are not valid");
  return (*labels_)[field.name];
}

Node Layer::sample() const {
  return {.bounds = {}, .count = manifest_.sample_count, .slot = manifest_.sample_slot};
}

void Layer::read_field(const Node& node, const Field& field, std::uint32_t component, void* values,
                       zarr::ChunkCodec& codec) const {
  const auto index = static_cast<std::size_t>(&field - schema().fields.data());
  about_to_read(index, node, component)
      .read(std::uint64_t{node.slot} * field.components + component,
            {static_cast<std::byte*>(values), node.count * size_of(field.type)}, codec);
}

void Layer::read_spacings(const Node& node, std::uint8_t* spacings, zarr::ChunkCodec& codec) const {
  about_to_read(arrays_.size() - 2, node, 0)
      .read(node.slot, std::as_writable_bytes(std::span(spacings, node.count)), codec);
}

void Layer::read_weights(const Node& node, std::uint32_t component, float* weights,
                         zarr::ChunkCodec& codec) const {
  about_to_read(arrays_.size() - 1, node, component)
      .read(std::uint64_t{node.slot} * manifest_.weight_count() + component,
            std::as_writable_bytes(std::span(weights, node.count)), codec);
}

std::vector<std::byte> Layer::read_records(const Node& node, zarr::ChunkCodec& codec) const {
  const std::size_t stride = schema().record_size;
  std::vector<std::byte> records(node.count * stride);
  std::vector<std::byte> values(node.count * sizeof(double));
  for (const Field& field : schema().fields) {
    for (std::uint32_t component = 0; component < field.components; ++component) {
      read_field(node, field, component, values.data(), codec);
      std::byte* to = &records[field.offset + component * size_of(field.type)];
      if (field.bits == 0) {
        visit(field.type, [&]<class T>(T) { scatter<T>(values.data(), node.count, to, stride); });
      } else {
        const unsigned shift = field.first_bit;
        const std::byte* from = values.data();
        for (std::size_t i = 0, n = node.count; i < n; ++i) to[i * stride] |= from[i] << shift;
      }
    }
  }
  return records;
}

void Layer::read_whole(const ArraySpec& array, std::span<std::byte> values) const {
  const zarr::ArrayReader reader = open(array);
  const std::size_t chunk_size = array.layout.chunk_length() * size_of(array.layout.type);
  const zarr::Chunks all{&reader, 0, (values.size() + chunk_size - 1) / chunk_size};
  zarr::prefetch(*storage_, {&all, 1});
  zarr::ChunkCodec codec;
  for (std::size_t at = 0; at < values.size(); at += chunk_size) {
    reader.read(at / chunk_size, values.subspan(at, std::min(chunk_size, values.size() - at)),
                codec);
  }
}

FormatHeader Layer::read_header() const {
  FormatHeader header{manifest_.header_format, std::vector<std::byte>(manifest_.header_size)};
  read_whole(header_array(manifest_), header.bytes);
  return header;
}

std::vector<std::byte> Layer::read_header(std::uint64_t start, std::uint64_t size) const {
  const std::uint64_t whole = manifest_.header_size;
  if (start > whole || size > whole - start) zarr::fail_damaged(location(), "its header is short");
  const ArraySpec array = header_array(manifest_);
  const zarr::ArrayReader reader = open(array);
  const std::uint64_t length = array.layout.chunk_length();
  const zarr::Chunks all{&reader, start / length, (start % length + size + length - 1) / length};
  zarr::prefetch(*storage_, {&all, 1});
  zarr::ChunkCodec codec;
  std::vector<std::byte> chunk;
  std::vector<std::byte> bytes(size);
  for (std::uint64_t done = 0; done < size;) {
    const std::uint64_t index = (start + done) / length;
    const std::uint64_t skipped = (start + done) % length;
    chunk.resize(std::min(length, whole - index * length));
    reader.read(index, chunk, codec);
    const std::uint64_t taken = std::min(chunk.size() - skipped, size - done);
    std::memcpy(&bytes[done], &chunk[skipped], taken);
    done += taken;
  }
  return bytes;
}

void Layer::check_metadata() const {
  std::vector<zarr::Extent> extents;
  for (const auto* readers : {&arrays_, &columns_}) {
    for (const auto& array : *readers) array->plan_metadata(extents);
  }
  storage_->prefetch(extents);
  for (const auto& array : arrays_) array->check_metadata();
  for (const auto& column : columns_) column->check_metadata();
  for (const auto& array : {header_array, labels_array, slices_array}) {
    open(array(manifest_)).check_metadata();
  }
}

std::vector<std::shared_ptr<const Layer>> open_layers(
    const std::shared_ptr<const zarr::Storage>& storage) {
  std::vector<std::shared_ptr<const Layer>> layers;
  for (LayerManifest& manifest : read_manifest(*storage)) {
    layers.push_back(std::make_shared<Layer>(storage, layers.size(), std::move(manifest)));
    layers.back()->prefetch_index();
  }
  return layers;
}

}  // namespace lodestream::store
