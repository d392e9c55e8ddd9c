#include "luxar/validate.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "base/fail.hpp"

namespace lodestream::luxar {
namespace {

/// Values decoded at once: whole chunks up to the first, and never many more than the second.
constexpr std::uint64_t kBlockValues = 1 << 20;
constexpr std::uint64_t kMaxBlockValues = 16 << 20;

class Checker {
 public:
  explicit Checker(std::function<void()> tick) : tick_(std::move(tick)) {}

  void check(const Geometry& geometry) {
    for (const Channel* channel : geometry.vertex_channels()) check(*channel);
    check(geometry.texture);
    check(geometry.vertex_index.bounds, false);
    check(geometry.segment_index.bounds, false);
    in_blocks(geometry.indices, indices_,
              [&](Rows rows) { read_indices(geometry, rows, indices_); });
  }

  void check(const Channel& channel, bool finite = true) {
    if (!channel || !checked_.insert(channel.name()).second) return;
    in_blocks(channel, values_, [&](Rows rows) {
      channel.read(rows, values_);
      const auto bad =
          std::ranges::find_if(values_, [](float value) { return !std::isfinite(value); });
      if (!finite || bad == values_.end()) return;
      zarr::fail_damaged(
          channel.name(),
          fmt::format("row {} holds {}", rows.begin + (bad - values_.begin()) / channel.columns(),
                      *bad));
    });
  }

 private:
  template <class T>
  void in_blocks(const Channel& channel, std::vector<T>& buffer,
                 const std::function<void(Rows)>& take) {
    if (channel.columns() == 0 || channel.rows() == 0) return;
    const std::uint64_t end = channel.is_uniform() ? 1 : channel.rows();
    const std::uint64_t chunks = kBlockValues / channel.columns() / channel.chunk_rows() + 1;
    const std::uint64_t block =
        std::min(chunks * channel.chunk_rows(), kMaxBlockValues / channel.columns());
    for (std::uint64_t row = 0; row < end; row += block) {
      tick_();
      const Rows rows{row, std::min(end, row + block)};
      buffer.resize(rows.size() * channel.columns());
      take(rows);
    }
  }

  std::function<void()> tick_;
  std::set<std::string> checked_;
  std::vector<float> values_;
  std::vector<std::uint32_t> indices_;
};

}  // namespace

void validate(const Store& store, const std::function<void(double)>& progress) {
  double total = 1;
  for (const Node& node : store.nodes) {
    total += node.leaf.count;
    if (node.fault.empty()) continue;
    fail("{}: in this group of levels, {}; correct its attributes or write the store again",
         store.storage->name_of(node.path), node.fault);
  }
  const auto open_files = store.storage->keep_open();
  double done = 0;
  Checker checker([&] {
    if (progress) progress(done / total);
  });
  for (const Node& node : store.nodes) {
    checker.check(node.appearance.colormap_table);
    for (const Geometry& geometry : node.leaf.increments) {
      std::vector<Rows> start{{0, std::min<std::uint64_t>(geometry.positions.rows(), 1)}};
      prefetch_vertices(*store.storage, geometry, start);
      checker.check(geometry);
      done += geometry.count;
    }
  }
}

}  // namespace lodestream::luxar
