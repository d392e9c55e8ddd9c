#include "store/layer_records.hpp"

#include <algorithm>
#include <cstring>

#include "base/fail.hpp"
#include "zarr/storage/stop_scope.hpp"

namespace lodestream::store {
namespace {

class FinestRecords final : public RecordSource {
 public:
  explicit FinestRecords(const Layer& layer) : layer_(layer) {
    std::uint64_t total = 0;
    for (std::uint32_t id = 0; id < layer.manifest().node_count; ++id) {
      const Node node = layer.node(id);
      if (node.child_count > 0) continue;
      leaves_.push_back(id);
      total += node.count;
    }
    std::ranges::stable_sort(leaves_, {}, [&](std::uint32_t id) { return layer.node(id).slice; });
    if (total != layer.manifest().count) {
      zarr::fail_damaged(layer.location(),
                         fmt::format("the leaves hold {} points, not {}", total, count()));
    }
  }

  [[nodiscard]] const Schema& schema() const override { return layer_.schema(); }
  [[nodiscard]] std::uint64_t count() const override { return layer_.manifest().count; }
  [[nodiscard]] std::size_t part_count() const override { return leaves_.size(); }

  void read(std::size_t part, std::span<std::byte> scratch,
            const Consumer& consume) const override {
    const zarr::StopScope scope(stop_);
    layer_.prefetch_scan(part, leaves_.size(), [&](std::size_t at) { return leaves_[at]; });
    const std::vector<std::byte> records = read_node(layer_.node(leaves_[part]));
    const std::size_t piece = scratch.size() / schema().record_size * schema().record_size;
    for (std::size_t at = 0; at < records.size(); at += piece) {
      const std::size_t size = std::min(piece, records.size() - at);
      std::memcpy(scratch.data(), &records[at], size);
      consume(scratch.first(size));
    }
  }

  [[nodiscard]] std::vector<std::byte> sample(std::size_t /*wanted*/) const override {
    return read_node(layer_.sample());
  }
  [[nodiscard]] std::vector<std::uint8_t> color_depths() const override {
    return layer_.manifest().color_depths;
  }
  [[nodiscard]] std::vector<std::string> labels(const Field& field) const override {
    return layer_.labels(field);
  }
  [[nodiscard]] FormatHeader header() const override { return layer_.read_header(); }

 private:
  [[nodiscard]] std::vector<std::byte> read_node(const Node& node) const {
    zarr::ChunkCodec codec;
    return layer_.read_records(node, codec);
  }

  const Layer& layer_;
  std::shared_ptr<const void> open_files_ = layer_.keep_open();
  std::vector<std::uint32_t> leaves_;
  zarr::StopScope::Stop stop_ = zarr::StopScope::current();
};

}  // namespace

std::unique_ptr<RecordSource> finest_records(const Layer& layer) {
  return std::make_unique<FinestRecords>(layer);
}

}  // namespace lodestream::store
