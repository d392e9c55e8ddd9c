#include "stream/point_loader.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <type_traits>

namespace lodestream::stream {
namespace {

constexpr double kNarrowSteps = 65535;
constexpr PointLook kUnknownColor = 0x808080;

// Coarse points are means and may be rounded. The finest are drawn where they are.
bool is_wide(const Schema& schema, const store::Node& node) {
  const bool whole =
      visit(schema.position().type, []<class T>(T) { return std::is_integral_v<T>; });
  return node.child_count == 0 && (!whole || node.bounds.longest_side() > kNarrowSteps);
}

// Fills a buffer with some of a node's points, one column at a time.
template <class Coordinate>
class Packer {
 public:
  Packer(const StyledLayer& style, const store::Node& node, ValueReader& reader,
         const std::optional<std::vector<std::uint32_t>>& shown, PointBuffer& buffer)
      : style_(style),
        layer_(*style.layer),
        node_(node),
        reader_(reader),
        shown_(shown),
        buffer_(buffer),
        blocks_(buffer.memory.as<Block>(), buffer.block_count()) {}

  void pack() {
    for (int axis = 0; axis < 3; ++axis) pack_axis(axis);
    pack_colors();
    pack_spacings();
  }

 private:
  using Block = PointBlock<Coordinate>;

  // Calls `use(block, values)` with the `kBlockPoints` of `values` that belong to each block.
  template <class T, class Use>
  void for_each_block(std::span<const T> values, const Use& use) const {
    std::array<T, kBlockPoints> picked;
    for (std::size_t block = 0; block < blocks_.size(); ++block) {
      const std::size_t first = block * kBlockPoints;
      const bool in_a_row = !shown_ && first + kBlockPoints <= values.size();
      for (std::size_t i = 0; !in_a_row && i < kBlockPoints; ++i) {
        const std::size_t point = std::min(first + i, buffer_.count - 1);
        picked[i] = values[shown_ ? (*shown_)[point] : point];
      }
      use(block, in_a_row ? &values[first] : picked.data());
    }
  }

  // Sets each look to `next(look, value)`.
  template <class T, class Next>
  void update_looks(std::span<const T> values, Next next) const {
    for_each_block(values, [&](std::size_t block, const T* __restrict own) {
      PointLook* __restrict looks = blocks_[block].looks.data();
      for (std::size_t i = 0; i < kBlockPoints; ++i) looks[i] = next(looks[i], own[i]);
    });
  }

  void pack_axis(int axis) {
    const Schema& schema = layer_.schema();
    const Channel channel =
        Channel::of(schema, schema.position(), static_cast<std::uint32_t>(axis));
    const auto index = static_cast<std::size_t>(axis);
    const double low = node_.bounds.min[axis];
    const double extent = node_.bounds.max[axis] - low;
    reader_.read(layer_, node_, channel, [&]<class T>(std::span<const T> values) {
      constexpr bool kNarrow = std::is_integral_v<Coordinate>;
      const bool as_stored =
          !kNarrow || extent == 0 || (std::is_integral_v<T> && extent <= kNarrowSteps);
      const double step = as_stored ? 1 : extent / kNarrowSteps;
      buffer_.origin[axis] = (low * channel.scale + channel.shift) * style_.stretch[axis];
      buffer_.step[axis] = step * channel.scale * style_.stretch[axis];
      for_each_block(values, [&, per_step = 1 / step](std::size_t block, const T* __restrict own) {
        Coordinate* __restrict to = blocks_[block].axes[index].data();
        for (std::size_t i = 0; i < kBlockPoints; ++i) {
          const double at = (static_cast<double>(own[i]) - low) * per_step;
          to[i] = kNarrow ? static_cast<Coordinate>(static_cast<std::int32_t>(at + 0.5))
                          : static_cast<Coordinate>(at);
        }
        // No coordinate is negative, so floats are in the order of their bits, which vectorises.
        using Ordered = std::conditional_t<kNarrow, std::uint16_t, std::int32_t>;
        auto least = std::bit_cast<Ordered>(to[0]);
        auto most = least;
        for (std::size_t i = 0; i < kBlockPoints; ++i) {
          least = std::min(least, std::bit_cast<Ordered>(to[i]));
          most = std::max(most, std::bit_cast<Ordered>(to[i]));
        }
        buffer_.bounds()[block].min[index] = std::bit_cast<Coordinate>(least);
        buffer_.bounds()[block].max[index] = std::bit_cast<Coordinate>(most);
      });
    });
  }

  // Calls `store(look, color)` for each point's new look.
  template <class Store>
  void pack_mapped_colors(Store store) {
    const Channel& channel = style_.channel;
    const Colormap& map = style_.colormap;
    const auto [low, high] = style_.range;
    const double per_unit = map.categorical ? 1 : 256 / (high - low);
    const double scale = channel.scale * per_unit;
    const double shift = map.categorical ? channel.shift + 0.5 : (channel.shift - low) * per_unit;
    reader_.read(layer_, node_, channel, [&](auto values) {
      update_looks(values, [=, &map](PointLook look, auto value) {
        const double at = static_cast<double>(value) * scale + shift;
        if (std::isnan(at)) return store(look, kUnknownColor);
        const double limit = map.categorical ? 0x1p62 : 255;
        const auto entry = static_cast<std::int64_t>(std::clamp(at, 0.0, limit));
        return store(look, map.colors[static_cast<std::size_t>(entry & 0xFF)]);
      });
    });
  }

  // `depth(look)` is the number of bits in use in the point's file.
  template <class Depth>
  void pack_own_colors(const Field& color, Depth depth) {
    for (std::uint32_t component = 0; component < 3; ++component) {
      reader_.read(layer_, node_, {&color, component}, [&]<class T>(std::span<const T> values) {
        if constexpr (std::is_unsigned_v<T> && sizeof(T) <= 2) {
          update_looks(values, [=](PointLook look, PointLook value) {
            return look | ((depth(look) > 8 ? value >> 8 : value) & 0xFF) << (8 * component);
          });
        }
      });
    }
  }

  void pack_colors() {
    const std::vector<std::uint8_t>& depths = layer_.manifest().color_depths;
    const Field* color = layer_.schema().find(field_names::kColor);
    const Field* source = layer_.schema().find(field_names::kSourceFile);
    if (!style_.own_colors || color == nullptr || color->components != 3) {
      return pack_mapped_colors([](PointLook, PointLook mapped) { return mapped; });
    }
    if (source == nullptr || std::ranges::count(depths, depths.front()) == std::ssize(depths)) {
      return pack_own_colors(*color, [depth = depths.front()](PointLook) { return depth; });
    }
    // The files differ. Until the spacing takes its place, a look's top byte is its file's depth.
    reader_.read(layer_, node_, {source}, [&](auto files) {
      update_looks(files, [&](PointLook, auto file) {
        return PointLook{depths[static_cast<std::size_t>(file) % depths.size()]} << 24;
      });
    });
    pack_own_colors(*color, [](PointLook look) { return look >> 24; });
    pack_mapped_colors([](PointLook look, PointLook mapped) { return look >> 24 ? look : mapped; });
  }

  void pack_spacings() {
    const std::span<const std::uint8_t> spacings = reader_.spacings(layer_, node_);
    const double cell =
        kSpacingOfUnit + kSpacingSteps * std::log2(node_.error / layer_.manifest().spacing_unit);
    const int widest = static_cast<int>(std::clamp<double>(cell, style_.widest_spacing, 255));
    const int shift = style_.spacing_shift;
    const auto drawn = [=](int stored) {
      return static_cast<PointLook>(std::clamp(std::min(stored, widest) + shift, 0, 255)) << 24;
    };
    update_looks(spacings,
                 [=](PointLook look, int stored) { return (look & 0xFFFFFF) | drawn(stored); });
    for_each_block(spacings, [&](std::size_t block, const std::uint8_t* own) {
      std::uint8_t most = 0;
      for (std::size_t i = 0; i < kBlockPoints; ++i) most = std::max(most, own[i]);
      buffer_.bounds()[block].widest = drawn(most);
    });
  }

  const StyledLayer& style_;
  const store::Layer& layer_;
  const store::Node& node_;
  ValueReader& reader_;
  const std::optional<std::vector<std::uint32_t>>& shown_;
  PointBuffer& buffer_;
  std::span<Block> blocks_;
};

}  // namespace

Box StyledLayer::clipped_box(const store::Node& node) const {
  const Schema& schema = layer->schema();
  const Box box = node.bounds.mapped(schema.scale, schema.origin);
  if (!clip) return box;
  const glm::dvec3 rounding = 1e-3 * glm::abs(schema.scale);
  return box.intersection({clip->min - rounding, clip->max + rounding});
}

std::size_t StyledLayer::bytes_for(const store::Node& node) const {
  if (clipped_box(node).empty()) return 0;
  return PointBuffer::bytes_for(node.count, is_wide(layer->schema(), node));
}

std::optional<std::vector<std::uint32_t>> StyledLayer::select(const store::Node& node,
                                                              ValueReader& reader) const {
  const Schema& schema = layer->schema();
  const Box box = node.bounds.mapped(schema.scale, schema.origin);
  std::vector<Filter> all = filters;
  for (int axis = 0; clip && axis < 3; ++axis) {
    if (clip->min[axis] <= box.min[axis] && box.max[axis] <= clip->max[axis]) continue;
    all.push_back({Channel::of(schema, schema.position(), static_cast<std::uint32_t>(axis)),
                   {{clip->min[axis], clip->max[axis]}}});
  }
  if (all.empty()) return std::nullopt;
  return reader.select(*layer, node, all);
}

PointBuffer load_points(const StyledLayer& style, const store::Node& node, ValueReader& reader) {
  PointBuffer buffer;
  if (style.bytes_for(node) == 0) return buffer;
  const auto shown = style.select(node, reader);
  buffer.count = shown ? shown->size() : node.count;
  if (buffer.count == 0) return buffer;
  buffer.wide = is_wide(style.layer->schema(), node);
  buffer.memory = Pages(PointBuffer::bytes_for(buffer.count, buffer.wide), Pages::Touch::now);
  if (buffer.wide) {
    Packer<float>(style, node, reader, shown, buffer).pack();
  } else {
    Packer<std::uint16_t>(style, node, reader, shown, buffer).pack();
  }
  return buffer;
}

}  // namespace lodestream::stream
