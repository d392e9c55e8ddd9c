#include <algorithm>
#include <glm/geometric.hpp>

#include "scene/splat_buffer.hpp"
#include "scene/splat_shape.hpp"
#include "scene/statistics.hpp"
#include "stream/node_loader.hpp"
#include "stream/size_order.hpp"

namespace lodestream::stream {
namespace {

SplatFormat splat_format_of(const StyledLayer& style, const store::Node& node) {
  const Schema& schema = style.layer->schema();
  return {.harmonics = style.own_colors ? harmonics_of_degree(splat_degree(schema)) : 0,
          .peak = style.look.sums()      ? SplatPeak::mass
                  : node.child_count > 0 ? SplatPeak::merged
                                         : SplatPeak::own,
          .antialiased = schema.antialiased,
          .hidden = style.format.hidden};
}

// Fills a buffer with the splats of a node that `order` lists, one column at a time.
class SplatPacker {
 public:
  SplatPacker(const StyledLayer& style, const store::Node& node, ValueReader& reader,
              std::span<const std::uint32_t> order, SplatBuffer& buffer)
      : style_(style),
        layer_(*style.layer),
        node_(node),
        reader_(reader),
        order_(order),
        buffer_(buffer) {}

  void pack() {
    pack_positions();
    copy(field_names::kLogScale, &SplatBlock::log_scale);
    copy(field_names::kRotation, &SplatBlock::rotation);
    copy(field_names::kOpacity, &SplatBlock::opacity);
    if (!style_.own_colors) {
      pack_mapped_colors();
    } else if (style_.look.sums() && node_.child_count > 0) {
      pack_glows();
    } else {
      copy(field_names::kColor, &SplatBlock::color);
    }
    pack_harmonics();
    measure_reaches();
    if (buffer_.format.peak != SplatPeak::own) pack_peaks();
    for (std::size_t axis = 0; axis < style_.hidden.size(); ++axis) {
      const auto& [channel, origin, scale] = style_.hidden[axis];
      const std::vector<double> values = reader_.user_values(layer_, node_, channel);
      fill(buffer_.hidden(axis),
           [&](std::size_t i) { return (values[order_[i]] - origin) * scale; });
    }
  }

 private:
  // Calls `use(block, values)` with the `kBlockSplats` values of each block.
  template <class T, class Use>
  void for_each_block(std::string_view field, std::uint32_t component, const Use& use) const {
    const T* values = reader_.stored<T>(layer_, node_, {layer_.schema().find(field), component});
    std::array<T, kBlockSplats> picked;
    for (std::size_t block = 0; block < buffer_.block_count(); ++block) {
      const std::uint32_t* order = &order_[block * kBlockSplats];
      for (std::size_t i = 0; i < kBlockSplats; ++i) picked[i] = values[order[i]];
      use(block, picked);
    }
  }

  template <class Value>
  void fill(float* plane, const Value& value) const {
    for (std::size_t i = 0; i < order_.size(); ++i) plane[i] = static_cast<float>(value(i));
  }

  template <class T, std::size_t kComponents>
  void copy(std::string_view field, SplatBlock::Columns<T, kComponents> SplatBlock::* to) const {
    for (std::uint32_t component = 0; component < kComponents; ++component) {
      for_each_block<T>(field, component, [&](std::size_t block, const auto& values) {
        (buffer_.blocks()[block].*to)[component] = values;
      });
    }
  }

  // Positions count from the place in the node that is nearest to zero, and so lose no digit.
  void pack_positions() {
    const glm::vec3 start = glm::clamp(glm::dvec3(0), node_.bounds.min, node_.bounds.max);
    style_.place(node_, start, buffer_);
    for (std::uint32_t axis = 0; axis < 3; ++axis) {
      const float shift = start[static_cast<int>(axis)];
      for_each_block<float>(field_names::kPosition, axis, [&](std::size_t block, auto& values) {
        float least = values[0] - shift;
        float most = least;
        for (float& value : values) {
          value -= shift;
          least = std::min(least, value);
          most = std::max(most, value);
        }
        buffer_.blocks()[block].position[axis] = values;
        buffer_.bounds()[block].min[axis] = least;
        buffer_.bounds()[block].max[axis] = most;
      });
    }
  }

  void pack_mapped_colors() const {
    const std::vector<double> values = reader_.user_values(layer_, node_, style_.channel);
    const ColorScale color_of(style_.colormap, style_.range);
    for (std::size_t i = 0; i < order_.size(); ++i) {
      const std::uint32_t color = color_of(values[order_[i]]);
      for (std::size_t channel = 0; channel < 3; ++channel) {
        const auto byte = static_cast<float>((color >> (8 * channel)) & 0xFF);
        set_color(i, channel, byte / 255);
      }
    }
  }

  void pack_glows() const {
    for (std::size_t channel = 0; channel < 3; ++channel) {
      const auto glow = weights(offsetof(SplatWeights, glow) + channel * sizeof(float));
      for (std::size_t i = 0; i < order_.size(); ++i) set_color(i, channel, glow[order_[i]]);
    }
  }

  void set_color(std::size_t i, std::size_t channel, float value) const {
    buffer_.blocks()[i / kBlockSplats].color[channel][i % kBlockSplats] =
        nearest_code<std::int16_t>(value * float{SplatRecord::kStepsPerColor});
  }

  // The member of `SplatWeights` at `offset`, valid until the next read.
  [[nodiscard]] std::span<const float> weights(std::size_t offset) const {
    return reader_.weights(layer_, node_, static_cast<std::uint32_t>(offset / sizeof(float)));
  }

  void pack_harmonics() const {
    for (std::uint32_t scalar = 0; scalar < buffer_.format.harmonics; ++scalar) {
      const auto pack_block = [&](std::size_t block, const auto& values) {
        int most = 127;
        for (const int value : values) most = std::max(most, std::abs(value));
        const float per_step = 127.0F / static_cast<float>(most);
        HarmonicBlock& to = buffer_.harmonics(block)[scalar];
        for (std::size_t i = 0; i < kBlockSplats; ++i) {
          to.codes[i] =
              static_cast<std::int8_t>(static_cast<int>(values[i] * per_step + 128.5F) - 128);
        }
        to.step = 1 / (per_step * float{SplatRecord::kStepsPerColor});
      };
      for_each_block<std::int16_t>(field_names::kHarmonics, scalar, pack_block);
    }
  }

  void measure_reaches() const {
    for (std::size_t block = 0; block < buffer_.block_count(); ++block) {
      std::uint16_t most = 0;
      for (const auto& codes : buffer_.blocks()[block].log_scale) {
        for (const std::uint16_t code : codes) most = std::max(most, code);
      }
      buffer_.bounds()[block].radius = static_cast<float>(kSplatReach * deviations_(most));
    }
  }

  [[nodiscard]] glm::dvec3 deviations_of(std::size_t i) const {
    const auto& codes = buffer_.blocks()[i / kBlockSplats].log_scale;
    return deviations_(codes[0][i % kBlockSplats], codes[1][i % kBlockSplats],
                       codes[2][i % kBlockSplats]);
  }

  void pack_peaks() const {
    if (buffer_.format.peak == SplatPeak::merged) {
      const auto cover = weights(offsetof(SplatWeights, cover));
      fill(buffer_.plane(0),
           [&](std::size_t i) { return cover[order_[i]] / splat_area(deviations_of(i)); });
      const auto crowd = weights(offsetof(SplatWeights, crowd));
      fill(buffer_.plane(1), [&](std::size_t i) { return crowd[order_[i]]; });
    } else if (node_.child_count > 0) {
      const auto mass = weights(offsetof(SplatWeights, mass));
      fill(buffer_.plane(0), [&](std::size_t i) { return mass[order_[i]] / style_.usual_radius; });
    } else {
      const double per_code = 1 / (SplatRecord::kStepsPerOpacity * style_.usual_radius);
      fill(buffer_.plane(0), [&](std::size_t i) {
        return buffer_.blocks()[i / kBlockSplats].opacity[0][i % kBlockSplats] * per_code *
               splat_volume(deviations_of(i));
      });
    }
  }

  const StyledLayer& style_;
  const store::Layer& layer_;
  const store::Node& node_;
  ValueReader& reader_;
  std::span<const std::uint32_t> order_;  // fills whole blocks
  SplatBuffer& buffer_;
  Deviations deviations_;
};

class SplatLoader final : public NodeLoader {
 public:
  [[nodiscard]] std::size_t bytes_for(const StyledLayer& style,
                                      const store::Node& node) const override {
    return splat_format_of(style, node).bytes_for(node.count);
  }

  [[nodiscard]] std::unique_ptr<Buffer> load(const StyledLayer& style, const store::Node& node,
                                             ValueReader& reader) const override {
    const std::vector<std::uint32_t> shown = style.shown(node, reader);
    if (shown.empty()) return nullptr;
    std::vector<std::uint32_t> order = in_order_of_size(shown, reader.spacings(*style.layer, node));
    auto buffer = std::make_unique<SplatBuffer>();
    buffer->count = order.size();
    buffer->format = splat_format_of(style, node);
    buffer->memory = Pages(buffer->format.bytes_for(buffer->count), Pages::Touch::now);
    order.resize(buffer->block_count() * kBlockSplats, order.back());
    SplatPacker(style, node, reader, order, *buffer).pack();
    return buffer;
  }

  // Training leaves a halo of floaters and sky, which may be a good part of all splats. A whole
  // object, even a long one, lies within five times the median distance from its middle.
  [[nodiscard]] Sketch sketch(const StyledLayer& style, const store::Node& node,
                              std::span<const std::uint32_t> indices,
                              ValueReader& reader) const override {
    constexpr std::size_t kTooFewToJudge = 100;
    Sketch sketch = NodeLoader::sketch(style, node, indices, reader);
    if (sketch.places.size() < kTooFewToJudge) return sketch;
    std::vector<double> values(sketch.places.size());
    glm::dvec3 middle;
    for (int axis = 0; axis < 3; ++axis) {
      std::ranges::transform(sketch.places, values.begin(),
                             [&](const auto& at) { return at[axis]; });
      middle[axis] = quantile(values, 0.5);
    }
    const auto distance = [&](const glm::dvec3& place) { return glm::distance(place, middle); };
    std::ranges::transform(sketch.places, values.begin(), distance);
    const double farthest = std::max(5 * quantile(values, 0.5), quantile(values, 0.75));
    std::erase_if(sketch.places,
                  [&](const glm::dvec3& place) { return distance(place) > farthest; });
    return sketch;
  }
};

}  // namespace

std::shared_ptr<const NodeLoader> make_splat_loader() {
  return std::make_shared<SplatLoader>();
}

}  // namespace lodestream::stream
