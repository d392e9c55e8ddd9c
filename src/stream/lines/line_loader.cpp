#include "stream/lines/line_loader.hpp"

#include <bit>
#include <bitset>

#include "scene/line_record.hpp"
#include "stream/lines/shown_segments.hpp"
#include "stream/size_order.hpp"

namespace lodestream::stream {
namespace {

double usable_radius(double radius) {
  return radius > 0 && std::isfinite(radius) ? radius : 0;
}

// The time of tracks has a clock, and needs no slab.
bool is_cut_by_slab(const StyledLayer& style, std::size_t hidden) {
  return style.hidden[hidden].channel.field != track_time(style.layer->schema());
}

std::vector<std::uint32_t> in_order_of_length(const std::vector<std::uint32_t>& shown,
                                              const std::array<AtEnds, 3>& axes) {
  std::vector<std::uint8_t> octaves(axes[0][0].size());
  for (const std::uint32_t i : shown) {
    double length = 0;
    for (const AtEnds& axis : axes) length = std::max(length, std::abs(axis[1][i] - axis[0][i]));
    octaves[i] = std::bit_cast<std::uint32_t>(static_cast<float>(length)) >> 23;
  }
  return in_order_of_size(shown, octaves);
}

// Orders the segments of a block so that each follows the one at whose end it starts. Those far
// below a pixel can then be drawn together.
void chain_up(std::span<std::uint32_t> block, const std::array<AtEnds, 3>& axes) {
  constexpr std::uint8_t kNone = kBlockSegments;
  constexpr int kSlotBits = 10;
  const auto slot_of = [&](std::size_t end, std::uint32_t i) {
    const double mixed = axes[0][end][i] + 0.754877 * axes[1][end][i] + 0.569840 * axes[2][end][i];
    return std::bit_cast<std::uint64_t>(mixed) * 0x9E3779B97F4A7C15 >> (64 - kSlotBits);
  };
  // A clash of slots only shortens a chain, or links two that the renderer then tells apart.
  std::array<std::uint8_t, 1 << kSlotBits> starting_at;
  starting_at.fill(kNone);
  for (std::size_t i = 0; i < block.size(); ++i) starting_at[slot_of(0, block[i])] = i;
  std::array<std::uint8_t, kBlockSegments> next{};
  std::bitset<kBlockSegments + 1> follows;
  for (std::size_t i = 0; i < block.size(); ++i)
    follows[next[i] = starting_at[slot_of(1, block[i])]] = true;

  std::array<std::uint32_t, kBlockSegments> before{};
  std::ranges::copy(block, before.begin());
  std::bitset<kBlockSegments + 1> placed;
  placed[kNone] = true;
  auto out = block.begin();
  for (const bool in_ring : {false, true}) {
    for (std::size_t first = 0; first < block.size(); ++first) {
      if (follows[first] != in_ring) continue;
      for (std::size_t i = first; !placed[i]; i = next[i]) {
        placed[i] = true;
        *out++ = before[i];
      }
    }
  }
}

// Fills a buffer with the segments of a node, one column at a time.
class Packer {
 public:
  Packer(const StyledLayer& style, const store::Node& node, ValueReader& reader,
         const ShownSegments& shown, LineBuffer& buffer)
      : style_(style),
        schema_(style.layer->schema()),
        node_(node),
        reader_(reader),
        shown_(shown),
        buffer_(buffer) {}

  void pack(const std::vector<std::uint32_t>& indices) {
    pack_places(indices);
    pack_colors();
    pack_starts();
    const LineFormat& format = buffer_.format;
    if (format.radii) pack_radii();
    if (format.clock) {
      fill(format.pair_of_times(), shown_.values(Channel::of(schema_, *track_time(schema_), 0)),
           [&](double time) { return format.clock->in_plane(time); });
    }
    for (std::size_t i = 0, pair = format.first_hidden_pair(); i < style_.hidden.size(); ++i) {
      if (!is_cut_by_slab(style_, i)) continue;
      const HiddenChannel& hidden = style_.hidden[i];
      fill(pair++, shown_.values(hidden.channel),
           [&](double value) { return (value - hidden.origin) * hidden.scale; });
    }
  }

 private:
  template <class Convert>
  void fill(std::size_t pair, const AtEnds& values, const Convert& convert) const {
    for (std::size_t end = 0; end < 2; ++end) {
      float* plane = buffer_.plane(pair, end);
      for (const std::uint32_t i : order_) *plane++ = static_cast<float>(convert(values[end][i]));
    }
  }

  // Calls `update(color, index)` with the colour at `end` of each segment, and its index.
  template <class Update>
  void update_colors(std::size_t end, const Update& update) const {
    for (std::size_t i = 0; i < order_.size(); ++i) {
      update(buffer_.blocks()[i / kBlockSegments].colors[end][i % kBlockSegments], order_[i]);
    }
  }

  // Places count from one of the node's own, so that floats hold them.
  void pack_places(const std::vector<std::uint32_t>& indices) {
    const std::array axes = {shown_.coordinates(0), shown_.coordinates(1), shown_.coordinates(2)};
    order_ = in_order_of_length(indices, axes);
    for (std::size_t first = 0; first < order_.size(); first += kBlockSegments)
      chain_up({&order_[first], std::min(kBlockSegments, order_.size() - first)}, axes);
    order_.resize(buffer_.block_count() * kBlockSegments, order_.back());
    buffer_.basis = glm::dmat3(style_.spacing_unit);
    const double per_unit = 1 / style_.spacing_unit;
    for (int axis = 0; axis < 3; ++axis) {
      const double origin = buffer_.origin[axis] = axes[axis][0][indices[indices.size() / 2]];
      for (std::size_t block = 0; block < buffer_.block_count(); ++block) {
        float least = std::numeric_limits<float>::infinity();
        float most = -least;
        for (std::size_t end = 0; end < 2; ++end) {
          const std::uint32_t* index = &order_[block * kBlockSegments];
          for (float& place : buffer_.blocks()[block].ends[end][axis]) {
            place = static_cast<float>((axes[axis][end][*index++] - origin) * per_unit);
            least = std::min(least, place);
            most = std::max(most, place);
          }
        }
        buffer_.bounds()[block].min[axis] = least;
        buffer_.bounds()[block].max[axis] = most;
      }
    }
  }

  // The colour depth of each segment's file, or 0 where it takes its colours from the colormap.
  [[nodiscard]] std::vector<std::uint8_t> color_depths(const Field* color) const {
    const std::vector<std::uint8_t>& of_file = style_.layer->manifest().color_depths;
    const bool own = style_.own_colors && color != nullptr && color->components == 3;
    std::vector<std::uint8_t> depths(node_.count, own ? of_file.front() : 0);
    if (const Field* source = schema_.find(field_names::kSourceFile); own && source != nullptr) {
      const std::vector<double> files = reader_.user_values(*style_.layer, node_, {source});
      for (std::size_t i = 0; i < depths.size(); ++i)
        depths[i] = of_file[static_cast<std::size_t>(files[i]) % of_file.size()];
    }
    return depths;
  }

  void pack_colors() const {
    const Field* color = schema_.find(field_names::kColor);
    const std::vector<std::uint8_t> depths = color_depths(color);
    const auto mapped = std::ranges::count(depths, 0);
    for (std::uint32_t channel = 0; channel < 3 && mapped < std::ssize(depths); ++channel) {
      const AtEnds values = shown_.values({color, channel});
      for (std::size_t end = 0; end < 2; ++end) {
        update_colors(end, [&](std::uint32_t& to, std::uint32_t i) {
          const double byte = values[end][i] * (depths[i] == 1  ? 255
                                                : depths[i] > 8 ? 1 / 257.
                                                                : 1);
          to |= static_cast<std::uint32_t>(byte > 0 ? std::min(byte + 0.5, 255.0) : 0)
                << (8 * channel);
        });
      }
    }
    if (mapped == 0) return;
    const AtEnds values = shown_.values(style_.channel);
    const ColorScale color_of(style_.colormap, style_.range);
    for (std::size_t end = 0; end < 2; ++end) {
      const std::vector<double>& own = values[style_.colormap.categorical ? 1 : end];
      update_colors(end, [&](std::uint32_t& to, std::uint32_t i) {
        if (depths[i] == 0) to = color_of(own[i]) & 0xFFFFFF;
      });
    }
  }

  void pack_starts() const {
    AtEnds both = {std::vector(node_.count, 1.0),
                   reader_.user_values(*style_.layer, node_, {schema_.find(field_names::kStarts)})};
    auto& [weights, starts] = both;
    if (buffer_.format.weights)
      std::ranges::copy(reader_.weights(*style_.layer, node_), weights.begin());
    for (std::size_t i = 0; i < starts.size(); ++i) {
      if (shown_.is_cut_off(i)) starts[i] = std::max(starts[i], weights[i]);
    }
    update_colors(0,
                  [&](std::uint32_t& to, std::uint32_t i) { to |= starts[i] > 0 ? 1 << 24 : 0; });
    if (buffer_.format.weights) {
      fill(buffer_.format.pair_of_weights(), both,
           [](double weight) { return weight > 0 ? std::min(weight, 1e9) : 0; });
    }
  }

  void pack_radii() const {
    fill(0, shown_.values(Channel::of(schema_, *schema_.radius(), 0)), [&](double radius) {
      return std::min(usable_radius(radius) / style_.spacing_unit, 1e15);
    });
    for (std::size_t i = 0; i < order_.size(); ++i) {
      float& most = buffer_.bounds()[i / kBlockSegments].radius;
      most = std::max({most, buffer_.plane(0, 0)[i], buffer_.plane(0, 1)[i]});
    }
  }

  const StyledLayer& style_;
  const Schema& schema_;
  const store::Node& node_;
  ValueReader& reader_;
  const ShownSegments& shown_;
  LineBuffer& buffer_;
  std::vector<std::uint32_t> order_;  // fills whole blocks
};

class LineLoader final : public NodeLoader {
 public:
  explicit LineLoader(LineFormat format) : format_(std::move(format)) {}

  [[nodiscard]] std::size_t bytes_for(const StyledLayer& style,
                                      const store::Node& node) const override {
    return format_of(style, node).bytes_for(node.count);
  }

  [[nodiscard]] std::unique_ptr<Buffer> load(const StyledLayer& style, const store::Node& node,
                                             ValueReader& reader) const override {
    const ShownSegments shown(style, node, reader);
    const std::vector<std::uint32_t> indices = shown.indices();
    if (indices.empty()) return nullptr;
    auto buffer = std::make_unique<LineBuffer>();
    buffer->count = indices.size();
    buffer->format = format_of(style, node);
    buffer->memory = Pages(buffer->format.bytes_for(buffer->count), Pages::Touch::now);
    Packer(style, node, reader, shown, *buffer).pack(indices);
    return buffer;
  }

  [[nodiscard]] Sketch sketch(const StyledLayer& style, const store::Node& node,
                              std::span<const std::uint32_t> indices,
                              ValueReader& reader) const override {
    // A radius of this share of the scene is worth framing.
    constexpr double kThick = 0.01;
    const ShownSegments shown(style, node, reader);
    const std::array axes = {shown.coordinates(0), shown.coordinates(1), shown.coordinates(2)};
    const AtEnds values = shown.values(style.channel);
    const Field* radius = format_.radii ? style.layer->schema().radius() : nullptr;
    const AtEnds radii =
        radius != nullptr ? shown.values(Channel::of(style.layer->schema(), *radius, 0)) : AtEnds();
    Sketch sketch;
    for (std::size_t end = 0; end < 2; ++end) {
      for (const std::uint32_t i : indices) {
        const glm::dvec3 place(axes[0][end][i], axes[1][end][i], axes[2][end][i]);
        sketch.places.push_back(place);
        const double reach = radius != nullptr ? usable_radius(radii[end][i]) : 0;
        for (int side = 0; side < 6 && reach > kThick * style.spacing_unit; ++side) {
          sketch.places.emplace_back(place)[side / 2] += side % 2 == 0 ? reach : -reach;
        }
        if (std::isfinite(values[end][i]) && !style.colormap.categorical)
          sketch.values.push_back(values[end][i]);
      }
    }
    return sketch;
  }

 private:
  [[nodiscard]] LineFormat format_of(const StyledLayer& style, const store::Node& node) const {
    LineFormat format = format_;
    format.weights = node.child_count > 0;
    for (std::size_t i = 0; i < style.hidden.size(); ++i) {
      if (is_cut_by_slab(style, i)) format.slabs.push_back(style.format.hidden[i].slab);
    }
    return format;
  }

  LineFormat format_;
};

}  // namespace

std::shared_ptr<const NodeLoader> make_line_loader(LineFormat format) {
  return std::make_shared<LineLoader>(std::move(format));
}

}  // namespace lodestream::stream
