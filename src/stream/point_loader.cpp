#include <algorithm>
#include <bit>
#include <cmath>
#include <type_traits>

#include "stream/node_loader.hpp"

namespace lodestream::stream {
namespace {

// The greatest coordinate in a buffer that is not wide.
constexpr double kNarrowSteps = 65535;
// Coarse points of this radius close a surface, and make an even glow of a volume.
constexpr double kRadiusPerCell = 0.85;

// Floats that are not negative are in the order of their bits, and integers vectorise better.
template <class T>
std::pair<float, float> range_of_block(const T* values) {
  using Ordered = std::conditional_t<std::is_integral_v<T>, T, std::int32_t>;
  auto least = std::bit_cast<Ordered>(values[0]);
  auto most = least;
  for (std::size_t i = 0; i < kBlockPoints; ++i) {
    least = std::min(least, std::bit_cast<Ordered>(values[i]));
    most = std::max(most, std::bit_cast<Ordered>(values[i]));
  }
  return {std::bit_cast<T>(least), std::bit_cast<T>(most)};
}

// Coarse points are means, and may be rounded to a small part of their cell. The finest are drawn
// where they are.
PointFormat point_format_of(const StyledLayer& style, const store::Node& node) {
  PointFormat own = style.format;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const auto [low, high] = style.extent(node, axis);
    if (low == high) continue;
    const Channel& shown = *style.axes[axis].channel;
    const double step = (high - low) / kNarrowSteps;
    const bool whole = visit(shown.field->type, []<class T>(T) { return std::is_integral_v<T>; });
    own.wide |= node.child_count > 0 ? 8 * step * std::abs(style.axes[axis].stretch) > node.error
                                     : !whole || step > std::abs(shown.scale);
  }
  return own;
}

// Fills a buffer with some of a node's points, one column at a time.
class PointPacker {
 public:
  PointPacker(const StyledLayer& style, const store::Node& node, ValueReader& reader,
              const std::optional<std::vector<std::uint32_t>>& shown, PointBuffer& buffer)
      : style_(style),
        layer_(*style.layer),
        node_(node),
        reader_(reader),
        shown_(shown),
        buffer_(buffer) {}

  void pack() {
    for (std::size_t axis = 0; axis < 3; ++axis) pack_axis(axis);
    pack_colors();
    if (buffer_.format.sizing == Sizing::spacing) {
      pack_spacings();
    } else {
      pack_radii();
    }
    for (std::size_t i = 0; i < style_.hidden.size(); ++i) {
      const auto& [channel, origin, scale] = style_.hidden[i];
      pack_plane(channel, buffer_.hidden(i),
                 [=](double value) { return (value - origin) * scale; });
    }
  }

 private:
  // Calls `use(block, values)` with the `kBlockPoints` of `values` that belong to each block.
  template <class T, class Use>
  void for_each_block(std::span<const T> values, const Use& use) const {
    std::array<T, kBlockPoints> picked;
    for (std::size_t block = 0; block < buffer_.block_count(); ++block) {
      const std::size_t first = block * kBlockPoints;
      const bool in_a_row = !shown_ && first + kBlockPoints <= values.size();
      if (!in_a_row) pick(values.data(), first, picked.data());
      use(block, in_a_row ? &values[first] : picked.data());
    }
  }

  template <class T>
  [[gnu::noinline]] void pick(const T* values, std::size_t first, T* picked) const {
    for (std::size_t i = 0; i < kBlockPoints; ++i) {
      const std::size_t point = std::min(first + i, buffer_.count - 1);
      picked[i] = values[shown_ ? (*shown_)[point] : point];
    }
  }

  // The same for a channel, in the user's units.
  template <class Use>
  void for_each_block(const Channel& channel, const Use& use) const {
    const std::vector<double> values = reader_.user_values(layer_, node_, channel);
    for_each_block(std::span(values), use);
  }

  template <class Coordinate>
  [[nodiscard]] PointBlock<Coordinate>& block_at(std::size_t block) const {
    return buffer_.memory.as<PointBlock<Coordinate>>()[block];
  }

  [[nodiscard]] PointLook* looks_of(std::size_t block) const {
    return buffer_.format.wide ? block_at<float>(block).looks.data()
                               : block_at<std::uint16_t>(block).looks.data();
  }

  // Sets each look to `next(look, value)`.
  template <class Values, class Next>
  void update_looks(const Values& values, Next next) const {
    for_each_block(values, [&](std::size_t block, const auto* __restrict own) {
      PointLook* __restrict looks = looks_of(block);
      for (std::size_t i = 0; i < kBlockPoints; ++i) looks[i] = next(looks[i], own[i]);
    });
  }

  template <class Values, class Convert>
  void pack_plane(const Values& values, float* plane, Convert convert) const {
    for_each_block(values, [&](std::size_t block, const auto* __restrict own) {
      float* __restrict to = plane + block * kBlockPoints;
      for (std::size_t i = 0; i < kBlockPoints; ++i) to[i] = static_cast<float>(convert(own[i]));
    });
  }

  template <class Coordinate, class T>
  void pack_coordinates(std::span<const T> values, std::size_t axis, double low, double per_step) {
    for_each_block(values, [=, this](std::size_t block, const T* __restrict own) {
      Coordinate* __restrict to = block_at<Coordinate>(block).axes[axis].data();
      for (std::size_t i = 0; i < kBlockPoints; ++i) {
        const double at = (static_cast<double>(own[i]) - low) * per_step;
        if constexpr (std::is_integral_v<Coordinate>) {
          const double half_up = at + 0.5;  // it is never negative
          to[i] = static_cast<Coordinate>(static_cast<std::int32_t>(half_up));
        } else {
          to[i] = std::abs(static_cast<float>(at));
        }
      }
      BlockBounds& bounds = buffer_.bounds()[block];
      std::tie(bounds.min[axis], bounds.max[axis]) = range_of_block(to);
    });
  }

  // A buffer starts as zeros, so an axis on which the node has no extent needs only its origin.
  void pack_axis(std::size_t axis) {
    const WorldAxis& world = style_.axes[axis];
    const auto index = static_cast<int>(axis);
    const Interval extent = style_.extent(node_, axis);
    buffer_.origin[index] = extent.low * world.stretch;
    if (extent.low == extent.high) return;

    const Channel& channel = *world.channel;
    const auto own = style_.position_axis(axis);
    const double a = own ? node_.bounds.min[*own] : (extent.low - channel.shift) / channel.scale;
    const double b = own ? node_.bounds.max[*own] : (extent.high - channel.shift) / channel.scale;
    const double low = std::min(a, b);
    buffer_.origin[index] = (low * channel.scale + channel.shift) * world.stretch;
    reader_.read(layer_, node_, channel, [&]<class T>(std::span<const T> values) {
      const double span = std::abs(b - a);
      const bool as_stored = std::is_integral_v<T> && (buffer_.format.wide || span <= kNarrowSteps);
      constexpr double kLeastStep = std::numeric_limits<double>::min();  // it has an inverse
      const double step = as_stored ? 1 : std::max(span / kNarrowSteps, kLeastStep);
      buffer_.basis[index][index] = step * channel.scale * world.stretch;
      if (buffer_.format.wide) {
        pack_coordinates<float>(values, axis, low, 1 / step);
      } else {
        pack_coordinates<std::uint16_t>(values, axis, low, 1 / step);
      }
    });
  }

  // Only looks with nothing in their top byte are coloured.
  void pack_mapped_colors() {
    const ColorScale color_of(style_.colormap, style_.range);
    update_looks(style_.channel, [=](PointLook look, double value) {
      return look >> 24 != 0 ? look : color_of(value);
    });
  }

  // `depth(look)` is the number of bits in use in the point's file.
  template <class Depth>
  void pack_own_colors(const Field& color, Depth depth) {
    for (std::uint32_t component = 0; component < 3; ++component) {
      reader_.read(layer_, node_, {&color, component}, [&]<class T>(std::span<const T> values) {
        if constexpr (std::is_floating_point_v<T>) {
          update_looks(values, [=](PointLook look, T value) {
            const T byte = value * (depth(look) == 1  ? T{255}
                                    : depth(look) > 8 ? T{1} / 257
                                                      : T{1});
            return look | static_cast<PointLook>(byte > 0 ? std::min(byte + T{0.5}, T{255}) : 0)
                              << (8 * component);
          });
        } else if constexpr (std::is_unsigned_v<T> && sizeof(T) <= 2) {
          update_looks(values, [=](PointLook look, PointLook value) {
            const PointLook byte = depth(look) > 8    ? value >> 8
                                   : depth(look) == 1 ? 255 * value
                                                      : value;
            return look | (byte & 0xFF) << (8 * component);
          });
        }
      });
    }
  }

  void pack_colors() {
    const std::vector<std::uint8_t>& depths = layer_.manifest().color_depths;
    const Field* color = layer_.schema().find(field_names::kColor);
    const Field* source = layer_.schema().find(field_names::kSourceFile);
    if (!style_.own_colors || color == nullptr || color->components != 3)
      return pack_mapped_colors();
    if (source == nullptr || std::ranges::count(depths, depths.front()) == std::ssize(depths)) {
      return pack_own_colors(*color, [depth = depths.front()](PointLook) { return depth; });
    }
    // The files differ. For a while, a look's top byte is its file's depth.
    update_looks(Channel{source}, [&](PointLook, double file) {
      return PointLook{depths[static_cast<std::size_t>(file) % depths.size()]} << 24;
    });
    pack_own_colors(*color, [](PointLook look) { return look >> 24; });
    pack_mapped_colors();
    update_looks(Channel{source}, [](PointLook look, double) { return look & 0xFFFFFF; });
  }

  void pack_spacings() {
    const std::span<const std::uint8_t> spacings = reader_.spacings(layer_, node_);
    // A coarse point is a step wider than its cell at most, and half a step is for rounding.
    const double cell = kSpacingOfUnit + 1.5 +
                        kSpacingSteps * std::log2(node_.error / layer_.manifest().spacing_unit);
    const int widest = static_cast<int>(std::clamp<double>(cell, style_.widest_spacing, 255));
    const auto drawn = [widest, shift = style_.spacing_shift](int stored) {
      return static_cast<PointLook>(std::clamp(std::min(stored, widest) + shift, 0, 254));
    };
    update_looks(spacings, [=](PointLook look, int stored) { return look | drawn(stored) << 24; });
    for_each_block(spacings, [&](std::size_t block, const std::uint8_t* own) {
      const PointLook most = drawn(static_cast<int>(range_of_block(own).second));
      buffer_.bounds()[block].radius = std::bit_cast<float>((most << 21) + kSpacingBias);
    });
  }

  void pack_radii() {
    const double per_unit = 1 / style_.spacing_unit;
    const std::size_t padded = buffer_.block_count() * kBlockPoints;
    float* radii = buffer_.radii();
    const Field* field = buffer_.format.sizing == Sizing::own ? layer_.schema().radius() : nullptr;
    if (field != nullptr) {
      pack_plane(Channel::of(layer_.schema(), *field, 0), radii,
                 [=](double radius) { return std::sqrt(weight_of_radius(radius)) * per_unit; });
    } else {
      std::fill_n(radii, padded, static_cast<float>(style_.usual_radius * per_unit));
    }

    std::vector<float> own_lights(buffer_.format.light ? 0 : padded);
    float* lights = buffer_.format.light ? buffer_.lights() : own_lights.data();
    if (node_.child_count > 0) {
      const double per_weight =
          std::pow(per_unit * (field != nullptr ? 1 : style_.usual_radius), 2);
      pack_plane(reader_.weights(layer_, node_), lights,
                 [=](float weight) { return weight * per_weight; });
      widen(radii, lights, padded, static_cast<float>(kRadiusPerCell * node_.error * per_unit));
    } else {
      for (std::size_t i = 0; i < padded; ++i) lights[i] = radii[i] * radii[i];
    }
    for (std::size_t block = 0; block < buffer_.block_count(); ++block) {
      buffer_.bounds()[block].radius = range_of_block(radii + block * kBlockPoints).second;
    }
  }

  // A coarse point that stands for more than one grows towards the size of its cell. It grows
  // faster than their area, since each of them would have taken a whole pixel.
  static void widen(float* __restrict radii, const float* __restrict lights, std::size_t count,
                    float room) {
    constexpr float kGrowth = 2.5;
    for (std::size_t i = 0; i < count; ++i) {
      const float others = std::max(lights[i] - radii[i] * radii[i], 0.0F);
      radii[i] = std::max(radii[i], std::min(room, kGrowth * std::sqrt(others)));
    }
  }

  const StyledLayer& style_;
  const store::Layer& layer_;
  const store::Node& node_;
  ValueReader& reader_;
  const std::optional<std::vector<std::uint32_t>>& shown_;
  PointBuffer& buffer_;
};

class PointLoader final : public NodeLoader {
 public:
  [[nodiscard]] std::size_t bytes_for(const StyledLayer& style,
                                      const store::Node& node) const override {
    return point_format_of(style, node).bytes_for(node.count);
  }

  [[nodiscard]] std::unique_ptr<Buffer> load(const StyledLayer& style, const store::Node& node,
                                             ValueReader& reader) const override {
    const auto shown = style.select(node, reader);
    if (shown && shown->empty()) return nullptr;
    auto buffer = std::make_unique<PointBuffer>();
    buffer->count = shown ? shown->size() : node.count;
    buffer->format = point_format_of(style, node);
    buffer->memory = Pages(buffer->format.bytes_for(buffer->count), Pages::Touch::now);
    PointPacker(style, node, reader, shown, *buffer).pack();
    return buffer;
  }
};

}  // namespace

std::shared_ptr<const NodeLoader> make_point_loader() {
  return std::make_shared<PointLoader>();
}

}  // namespace lodestream::stream
