#include "stream/mesh/mesh_loader.hpp"

#include <glm/geometric.hpp>
#include <mutex>
#include <utility>

namespace lodestream::stream {
namespace {

// Values go through a colormap pixel by pixel, as through a texture, so that a large triangle
// shows all the colours between those of its corners.
enum class Coloring : std::uint8_t { plain, own, classes, ramp };

Coloring coloring_of(const StyledLayer& style, const MeshLayout& layout) {
  if (style.own_colors) return layout.color != nullptr ? Coloring::own : Coloring::plain;
  const auto& colors = style.colormap.colors;
  if (std::ranges::count(colors, colors[0]) == std::ssize(colors)) return Coloring::plain;
  return style.colormap.categorical ? Coloring::classes : Coloring::ramp;
}

// One range of a coordinate cuts through triangles, as the clip does.
bool cuts(const Filter& filter, const MeshLayout& layout) {
  return filter.channel.field == layout.position && filter.intervals.size() == 1;
}

// What the clip and such filters leave, in the numbers of the position field.
Box shown_box(const StyledLayer& style, const MeshLayout& layout) {
  const Schema& schema = style.layer->schema();
  Box box{Box().max, Box().min};
  if (style.clip) box = style.clip->mapped(1.0 / schema.scale, -schema.origin / schema.scale);
  for (const Filter& filter : style.filters) {
    if (!cuts(filter, layout)) continue;
    const auto& [field, component, scale, shift] = filter.channel;
    const auto axis = static_cast<int>(component);
    const double a = (filter.intervals[0].low - shift) / scale;
    const double b = (filter.intervals[0].high - shift) / scale;
    box.min[axis] = std::max(box.min[axis], std::min(a, b));
    box.max[axis] = std::min(box.max[axis], std::max(a, b));
  }
  return box;
}

// The triangles whose corners all pass the other filters, or nothing if there are no such filters.
std::optional<std::vector<std::uint32_t>> passing(const StyledLayer& style,
                                                  const MeshLayout& layout, const store::Node& node,
                                                  ValueReader& reader) {
  std::vector<Filter> filters;
  for (const Filter& filter : style.filters) {
    for (std::size_t corner = 0; corner < 3 && !cuts(filter, layout); ++corner) {
      filters.emplace_back(filter).channel.field = layout.at_corner(filter.channel.field, corner);
    }
  }
  if (filters.empty()) return std::nullopt;
  return reader.select(*style.layer, node, filters);
}

// Fills a buffer with a node, one plane at a time.
class Packer {
 public:
  Packer(const StyledLayer& style, const MeshLayout& layout, const store::Node& node,
         ValueReader& reader, MeshBuffer& buffer)
      : style_(style),
        layer_(*style.layer),
        layout_(layout),
        node_(node),
        reader_(reader),
        to_(buffer) {}

  // The vertices of a block are numbered as its triangles first use them.
  void pack_blocks() {
    for (std::uint32_t k = 0; k < 3; ++k) {
      const auto* numbers = reader_.stored<std::uint8_t>(layer_, node_, {layout_.vertex, k});
      for (std::size_t i = 0; i < node_.count; ++i) to_.triangles[i][k] = numbers[i];
    }
    const auto starts = reader_.spacings(layer_, node_);
    std::uint32_t vertices = 0;
    for (std::uint32_t i = 0; i < node_.count; ++i) {
      if (starts[i] != 0 || i == 0) {
        require(to_.blocks_used < node_.blocks);
        to_.blocks[to_.blocks_used++] = {vertices, i, 0, 0, 0};
      }
      MeshBlock& block = to_.blocks[to_.blocks_used - 1];
      require(++block.triangles <= kMeshBlockSize);
      for (std::size_t k = 0; k < 3; ++k) {
        if (to_.triangles[i][k] < block.vertices) continue;
        require(to_.triangles[i][k] == block.vertices++ && vertices < node_.vertices);
        sources_[k].push_back({i, vertices++});
      }
    }
  }

  void pack_positions(const glm::dvec3& centre) {
    for (std::uint32_t axis = 0; axis < 3; ++axis) {
      float* plane = to_.position[axis];
      float* remainders = to_.remainder[axis];
      const double start = centre[static_cast<int>(axis)];
      const auto put = [=](std::uint32_t vertex, double value) {
        plane[vertex] = static_cast<float>(value - start);
        if (remainders != nullptr)
          remainders[vertex] = static_cast<float>(value - start - plane[vertex]);
      };
      if (layout_.position->type == ScalarType::f32) {
        gather<float>(layout_.position, axis, put);
      } else {
        gather<double>(layout_.position, axis, put);
      }
      for (std::size_t i = 0; i < to_.blocks_used; ++i) {
        const auto [least, most] = std::ranges::minmax(
            std::span(plane + to_.blocks[i].first_vertex, to_.blocks[i].vertices));
        to_.bounds[i].min[axis] =
            remainders != nullptr ? std::nextafter(least, -MeshBuffer::kEndless) : least;
        to_.bounds[i].max[axis] =
            remainders != nullptr ? std::nextafter(most, MeshBuffer::kEndless) : most;
      }
    }
  }

  void pack_own_colors() {
    for (std::uint32_t i = 0; i < 3; ++i) copy(layout_.color, i, to_.color[i]);
    if (!to_.format.uvs) return;
    for (std::uint32_t axis = 0; axis < 2; ++axis) {
      gather<float>(layout_.uv, axis, [&](std::uint32_t vertex, float value) {
        const float usable = std::abs(value) < 1e9F ? value : 0;
        to_.uv[axis][vertex] = axis == 0 ? usable : 1 - usable;
      });
    }
    const auto* textures = reader_.stored<std::uint16_t>(layer_, node_, {layout_.texture});
    for (MeshBlock& block : blocks()) {
      block.texture = textures[block.first_triangle];
      require(block.texture <= to_.textures->textures.size());
    }
  }

  void pack_mapped_colors() {
    const ColorScale color_of(style_.colormap, style_.range);
    const auto [low, high] = style_.range;
    for (std::size_t k = 0; k < 3; ++k) {
      Channel channel = style_.channel;
      channel.field = layout_.at_corner(channel.field, k);
      const std::vector<double> values = reader_.user_values(layer_, node_, channel);
      for (const auto [triangle, vertex] : sources_[k]) {
        if (to_.format.uvs) {
          const double at = std::clamp((values[triangle] - low) / (high - low), -1e6, 1e6);
          to_.uv[0][vertex] = std::isnan(at) ? 0.5F : static_cast<float>(at);
          to_.uv[1][vertex] = std::isnan(at) ? 1 : 0;
          continue;
        }
        const std::uint32_t color = color_of(values[triangle]);
        for (std::size_t i = 0; i < 3; ++i) to_.color[i][vertex] = color >> (8 * i) & 0xFF;
      }
    }
    for (MeshBlock& block : blocks()) block.texture = to_.format.uvs ? 1 : 0;
  }

  // The blocks keep all their vertices.
  void keep_only(std::span<const std::uint32_t> triangles) {
    std::uint32_t kept = 0;
    for (MeshBlock& block : blocks()) {
      const std::uint32_t end = std::exchange(block.first_triangle, kept) + block.triangles;
      for (; kept < triangles.size() && triangles[kept] < end; ++kept) {
        to_.triangles[kept] = to_.triangles[triangles[kept]];
      }
      block.triangles = static_cast<std::uint16_t>(kept - block.first_triangle);
    }
  }

  void pack_normals() {
    if (to_.format.lighting == Lighting::smooth) {
      for (std::uint32_t i = 0; i < 3; ++i) copy(layout_.normal, i, to_.normal[i]);
    }
    if (to_.format.lighting != Lighting::flat) return;
    for (const MeshBlock& block : blocks()) {
      for (std::size_t i = block.first_triangle; i < block.first_triangle + block.triangles; ++i) {
        const auto corner = [&](std::size_t k) {
          return position_of(block.first_vertex + to_.triangles[i][k]);
        };
        const glm::dvec3 normal = glm::cross(corner(1) - corner(0), corner(2) - corner(0));
        const double length = glm::length(normal);
        for (int axis = 0; axis < 3 && std::isnormal(length); ++axis) {
          to_.normal[axis][i] = static_cast<std::int8_t>(std::lround(127 * normal[axis] / length));
        }
      }
    }
  }

 private:
  // The first triangle to use a vertex.
  struct Source {
    std::uint32_t triangle;
    std::uint32_t vertex;
  };

  void require(bool holds) const {
    if (!holds) zarr::fail_damaged(layer_.location(), "the blocks of a node are not valid");
  }

  [[nodiscard]] std::span<MeshBlock> blocks() const { return {to_.blocks, to_.blocks_used}; }

  [[nodiscard]] glm::dvec3 position_of(std::size_t vertex) const {
    const auto in = [&](const std::array<float*, 3>& planes) {
      return glm::dvec3(planes[0][vertex], planes[1][vertex], planes[2][vertex]);
    };
    return to_.format.remainders ? in(to_.position) + in(to_.remainder) : in(to_.position);
  }

  template <class T, class Put>
  void gather(const Field* field, std::uint32_t component, const Put& put) {
    for (std::size_t k = 0; k < 3; ++k) {
      const T* values = reader_.stored<T>(layer_, node_, {layout_.at_corner(field, k), component});
      for (const auto [triangle, vertex] : sources_[k]) put(vertex, values[triangle]);
    }
  }

  template <class T>
  void copy(const Field* field, std::uint32_t component, T* plane) {
    gather<T>(field, component, [plane](std::uint32_t vertex, T value) { plane[vertex] = value; });
  }

  const StyledLayer& style_;
  const store::Layer& layer_;
  const MeshLayout& layout_;
  const store::Node& node_;
  ValueReader& reader_;
  MeshBuffer& to_;
  std::array<std::vector<Source>, 3> sources_;  // by the corner at which it does
};

class MeshLoader final : public NodeLoader {
 public:
  explicit MeshLoader(MeshLoading loading) : loading_(std::move(loading)) {}

  [[nodiscard]] std::size_t bytes_for(const StyledLayer& style,
                                      const store::Node& node) const override {
    return MeshPlanes().lay_out(nullptr, format_of(style), node.blocks, node.vertices, node.count);
  }

  [[nodiscard]] std::unique_ptr<Buffer> load(const StyledLayer& style, const store::Node& node,
                                             ValueReader& reader) const override {
    const MeshLayout layout = MeshLayout::of_mesh(style.layer->schema());
    const auto kept = passing(style, layout, node, reader);
    const Box shown = shown_box(style, layout);
    if ((kept && kept->empty()) || shown.empty()) return nullptr;
    auto buffer = std::make_unique<MeshBuffer>();
    buffer->count = kept ? kept->size() : node.count;
    buffer->format = format_of(style);
    buffer->memory = Pages(bytes_for(style, node), Pages::Touch::now);
    buffer->lay_out(buffer->memory.data(), buffer->format, node.blocks, node.vertices, node.count);
    style.place(node, loading_.centre, *buffer);
    set_cuts(style, shown, *buffer);

    Packer packer(style, layout, node, reader, *buffer);
    packer.pack_blocks();
    packer.pack_positions(loading_.centre);
    const Coloring coloring = coloring_of(style, layout);
    if (coloring == Coloring::own) {
      buffer->textures = loading_.textures;
      packer.pack_own_colors();
    } else if (coloring != Coloring::plain) {
      std::call_once(ramp_made_, [&] { ramp_ = texture_of(style.colormap); });
      buffer->textures = ramp_;
      buffer->plain_color = {255, 255, 255};
      packer.pack_mapped_colors();
    } else if (!style.own_colors) {
      std::memcpy(buffer->plain_color.data(), style.colormap.colors.data(), 3);
    }
    if (kept) packer.keep_only(*kept);
    packer.pack_normals();
    return buffer;
  }

  // Each of its vertices counts, at the nearest place that is shown.
  [[nodiscard]] Sketch sketch(const StyledLayer& style, const store::Node& node,
                              std::span<const std::uint32_t> indices,
                              ValueReader& reader) const override {
    const MeshLayout layout = MeshLayout::of_mesh(style.layer->schema());
    const Box shown = shown_box(style, layout).intersection(style.layer->manifest().bounds);
    Sketch sketch;
    for (std::size_t k = 0; k < 3; ++k) {
      StyledLayer at_corner = style;
      at_corner.channel.field = layout.at_corner(style.channel.field, k);
      for (WorldAxis& axis : at_corner.axes) {
        if (axis.channel) axis.channel->field = layout.at_corner(axis.channel->field, k);
      }
      const Sketch more = NodeLoader::sketch(at_corner, node, indices, reader);
      sketch.places.insert(sketch.places.end(), more.places.begin(), more.places.end());
      sketch.values.insert(sketch.values.end(), more.values.begin(), more.values.end());
    }
    for (int axis = 0; axis < 3 && !shown.empty(); ++axis) {
      const auto own = style.position_axis(axis);
      if (!own) continue;
      const Box world = shown.mapped(glm::dvec3(style.axes[axis].stretch));
      for (glm::dvec3& place : sketch.places) {
        place[axis] = std::clamp(place[axis], world.min[*own], world.max[*own]);
      }
    }
    return sketch;
  }

 private:
  [[nodiscard]] MeshFormat format_of(const StyledLayer& style) const {
    const MeshLayout layout = MeshLayout::of_mesh(style.layer->schema());
    const Coloring coloring = coloring_of(style, layout);
    return {.remainders = loading_.remainders,
            .colors = coloring == Coloring::own || coloring == Coloring::classes,
            .uvs = coloring == Coloring::ramp || (coloring == Coloring::own && loading_.textures),
            .lighting = style.look.lighting};
  }

  void set_cuts(const StyledLayer& style, const Box& shown, MeshBuffer& buffer) const {
    for (int axis = 0; axis < 3; ++axis) {
      buffer.shown.min[axis] = static_cast<float>(shown.min[axis] - loading_.centre[axis]);
      buffer.shown.max[axis] = static_cast<float>(shown.max[axis] - loading_.centre[axis]);
    }
    for (std::size_t i = 0; i < style.hidden.size(); ++i) {
      const auto& [channel, origin, scale] = style.hidden[i];
      if (channel.field != &style.layer->schema().position()) continue;
      const double start = loading_.centre[static_cast<int>(channel.component)];
      buffer.cuts.push_back({style.format.hidden[i].slab, channel.component, channel.scale * scale,
                             (start * channel.scale + channel.shift - origin) * scale});
    }
  }

  MeshLoading loading_;
  // The colormap is settled only after the loader is made.
  mutable std::once_flag ramp_made_;
  mutable std::shared_ptr<const TextureSet> ramp_;
};

}  // namespace

std::shared_ptr<const NodeLoader> make_mesh_loader(MeshLoading loading) {
  return std::make_shared<MeshLoader>(std::move(loading));
}

}  // namespace lodestream::stream
