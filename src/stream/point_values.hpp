#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/pages.hpp"
#include "store/layer.hpp"

namespace lodestream::stream {

/// One number of each point. `field` belongs to the layer's own schema.
struct Channel {
  const Field* field = nullptr;
  std::uint32_t component = 0;
  /// What a stored number means to the user: stored * scale + shift.
  double scale = 1;
  double shift = 0;

  [[nodiscard]] static Channel of(const Schema& schema, const Field& field,
                                  std::uint32_t component);
};

/// From `low` to `high`, both included.
struct Interval {
  double low = 0;
  double high = 0;
};

/// Keeps the points whose `channel` lies in one of `intervals`, which are in the user's units.
struct Filter {
  Channel channel;
  std::vector<Interval> intervals;
};

/// Reads the numbers of nodes, keeping its buffers from one to the next. One for each thread.
class ValueReader {
 public:
  /// Calls `use` with a span of the stored numbers of `channel`, in their own type.
  template <class Use>
  void read(const store::Layer& layer, const store::Node& node, const Channel& channel,
            const Use& use) {
    visit(channel.field->type,
          [&]<class T>(T) { use(std::span(stored<T>(layer, node, channel), node.count)); });
  }

  /// The same numbers, valid until the next call. @pre They are of type `T`.
  template <class T>
  [[nodiscard]] const T* stored(const store::Layer& layer, const store::Node& node,
                                const Channel& channel) {
    layer.read_field(node, *channel.field, channel.component, values_.data(), codec_);
    return values_.as<T>();
  }

  /// The same numbers in the user's units.
  [[nodiscard]] std::vector<double> user_values(const store::Layer& layer, const store::Node& node,
                                                const Channel& channel);
  /// Valid until the next call.
  [[nodiscard]] std::span<const std::uint8_t> spacings(const store::Layer& layer,
                                                       const store::Node& node);
  /// Valid until the next call. @pre `node` has children.
  [[nodiscard]] std::span<const float> weights(const store::Layer& layer, const store::Node& node,
                                               std::uint32_t component = 0);
  /// The indices of the points that pass all `filters`, rising.
  [[nodiscard]] std::vector<std::uint32_t> select(const store::Layer& layer,
                                                  const store::Node& node,
                                                  std::span<const Filter> filters);

 private:
  zarr::ChunkCodec codec_;
  Pages values_{store::kMaxCapacity * sizeof(double)};
};

}  // namespace lodestream::stream
