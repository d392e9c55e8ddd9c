#include "render/gpu/items.hpp"

#include <algorithm>
#include <bit>
#include <glm/matrix.hpp>
#include <limits>
#include <utility>

#include "scene/point_buffer.hpp"

namespace lodestream::render::gpu {
namespace {

// Shaders may assume that there are no infinities.
float finite(float value) {
  return std::clamp(value, std::numeric_limits<float>::lowest(), std::numeric_limits<float>::max());
}

vec4f padded(const std::array<float, 3>& values) {
  return {finite(values[0]), finite(values[1]), finite(values[2]), 0};
}

// Fills in one item.
class Describer {
 public:
  Describer(const ProjectedItem& from, const RasterView& view, Item& to, std::vector<Task>& cuts)
      : from_(from), view_(view), to_(to), cuts_(cuts) {}

  void describe_look() {
    const LayerLook& look = *from_.look;
    const Optics optics = look.optics.value_or(Optics());
    const glm::vec3 eye = from_.eye.value_or(glm::vec3(0));
    to_.row_x = from_.rows[0];
    to_.row_y = from_.rows[1];
    to_.row_z = from_.rows[2];
    to_.size = std::bit_cast<vec4f>(from_.size);
    to_.eye = {eye.x, eye.y, eye.z, from_.eye ? 1.0F : 0};
    to_.blend = static_cast<u32>(look.blend);
    to_.tint = from_.tint;
    to_.dither_first = from_.dither_first;
    to_.dither_last = from_.dither_count - 1;
    to_.gain = from_.gain;
    to_.absorption = static_cast<float>(look.absorption);
    to_.color_scale = from_.buffer->color_scale;
    to_.pixel_area = from_.pixel_area;
    to_.fixed_light = from_.fixed_light;
    to_.near_fade = optics.near_fade;
    to_.truncation = reach_of(look);
    to_.ambient = optics.ambient;
    to_.shade_exponent = optics.shade_exponent;
    to_.specular = optics.specular;
    to_.shininess = optics.shininess;
    to_.alpha_cutoff = optics.alpha_cutoff;
    to_.count = static_cast<u32>(from_.buffer->count);
    to_.first_cut = static_cast<u32>(cuts_.size());
    flag(kOptics, look.optics.has_value());
    flag(kOneSided, !optics.double_sided);
    flag(kAsLight, from_.to_light);
    flag(kUnlit, from_.unlit);
    flag(kBalls, from_.balls);
    flag(kFixedWidth, look.line_width.has_value());
  }

  void describe(const PointBuffer& points, bool anything_hides) {
    const PointFormat& format = points.format;
    to_.stride = static_cast<u32>(points.block_count() * kBlockPoints);
    if (format.sizing != Sizing::spacing) to_.radii = word_of(points.radii());
    if (format.light) to_.weights = word_of(points.lights());
    to_.hidden = word_of(points.hidden(0));
    for (const HiddenAxis& axis : format.hidden) add_cut(axis.slab, axis.soft);
    flag(kWide, format.wide);
    flag(kBare, from_.look->blend == Blend::max && !from_.look->optics && !anything_hides);
  }

  void describe(const SplatBuffer& splats) {
    const SplatFormat& format = splats.format;
    to_.stride = static_cast<u32>(splats.block_count() * kBlockSplats);
    to_.harmonics = word_of(splats.harmonics(0));
    to_.harmonic_count = format.harmonics;
    to_.peak = static_cast<u32>(format.peak);
    to_.weights = word_of(splats.plane(0));
    to_.hidden = word_of(splats.hidden(0));
    for (const HiddenAxis& axis : format.hidden) add_cut(axis.slab, false);
    flag(kFactored, format.factored);
    flag(kAntialiased, format.antialiased);
  }

  void describe(const LineBuffer& lines) {
    const LineFormat& format = lines.format;
    const auto pair = [&](bool present, std::size_t index) {
      return present ? word_of(lines.plane(index, 0)) : 0;
    };
    to_.stride = static_cast<u32>(lines.block_count() * kBlockSegments);
    to_.radii = pair(format.radii, 0);
    to_.weights = pair(format.weights, format.pair_of_weights());
    to_.alphas = pair(format.alphas, format.pair_of_alphas());
    to_.times = pair(format.clock.has_value(), format.pair_of_times());
    to_.hidden = pair(true, format.first_hidden_pair());
    for (const std::size_t slab : format.slabs) add_cut(slab, false);
    if (!format.clock) return;
    const TrackCut track(*format.clock, view_.windows[format.clock->dimension]);
    to_.track = padded({track.low, track.high, track.fade_per_time});
  }

  void describe(const MeshBuffer& mesh, const TextureAtlas& textures) {
    to_.stride = static_cast<u32>(mesh.position[1] - mesh.position[0]);
    to_.blocks = word_of(mesh.blocks);
    to_.triangles = word_of(mesh.triangles);
    to_.positions = word_of(mesh.position[0]);
    to_.remainders = word_of(mesh.remainder[0]);
    to_.uvs = word_of(mesh.uv[0]);
    to_.normals = word_of(mesh.normal[0]);
    to_.normal_stride = word_of(mesh.normal[1]) - to_.normals;
    to_.colors = word_of(mesh.color[0]);
    to_.alphas = word_of(mesh.alpha);
    to_.plain_color = mesh.plain_color[0] | mesh.plain_color[1] << 8 | mesh.plain_color[2] << 16;
    if (mesh.textures) to_.textures = textures.tables_of(mesh.textures);
    const NormalTurn turn = turn_of_normals(mesh, *view_.camera);
    to_.turn_x = padded(turn[0]);
    to_.turn_y = padded(turn[1]);
    to_.turn_z = padded(turn[2]);
    const BlockBounds shown = shown_box(mesh, view_);
    to_.shown_min = padded(shown.min);
    to_.shown_max = padded(shown.max);
    const auto bounds = [](const std::array<float, 3>& sides) {
      return std::ranges::any_of(sides, [](float side) { return std::isfinite(side); });
    };
    flag(kCut, !from_.look->optics && (bounds(shown.min) || bounds(shown.max)));
    flag(kFlat, mesh.format.lighting == Lighting::flat);
    flag(kMirrored, glm::determinant(mesh.basis) < 0);
  }

 private:
  void flag(u32 bit, bool set) { to_.flags |= set ? bit : 0; }

  [[nodiscard]] u32 word_of(const void* plane) const {
    if (plane == nullptr) return 0;
    return to_.start +
           static_cast<u32>((static_cast<const std::byte*>(plane) - from_.buffer->memory.data()) /
                            4);
  }

  void add_cut(std::size_t index, bool soft) {
    const Slab& slab = view_.slabs[index];
    cuts_.push_back(std::bit_cast<Task>(
        vec4f{finite(slab.low), finite(slab.high), slab.value, soft && slab.at_value ? 1.0F : 0}));
    ++to_.cuts;
  }

  const ProjectedItem& from_;
  const RasterView& view_;
  Item& to_;
  std::vector<Task>& cuts_;
};

}  // namespace

void Cast::describe(const RasterView& view, const TextureAtlas& textures) {
  const bool anything_hides = std::ranges::any_of(
      projected, [](const ProjectedItem& item) { return hides(item.look->blend); });
  items.clear();
  arenas.clear();
  first_covers.clear();
  cuts.clear();
  std::size_t blocks = 0;
  for (const ProjectedItem& from : projected) {
    const auto [arena, word] = Pool::place_of(*from.buffer);
    arenas.push_back(arena);
    first_covers.push_back(std::exchange(blocks, blocks + from.buffer->block_count()));
    Describer describer(from, view, items.emplace_back(Item{.start = word}), cuts);
    describer.describe_look();
    const ElementKind kind = from.buffer->kind;
    if (kind == ElementKind::points) describer.describe(from.as<PointBuffer>(), anything_hides);
    if (kind == ElementKind::splats) describer.describe(from.as<SplatBuffer>());
    if (kind == ElementKind::lines) describer.describe(from.as<LineBuffer>());
    if (kind == ElementKind::mesh) describer.describe(from.as<MeshBuffer>(), textures);
  }
  covers.resize(blocks);
}

void Cast::allow_for(std::size_t item, Variant& variant) const {
  variant.any_optics |= (items[item].flags & kOptics) != 0;
  variant.any_balls |= (items[item].flags & kBalls) != 0;
  variant.any_textures |= items[item].textures != 0;
  variant.any_harmonics |= items[item].harmonic_count != 0;
}

}  // namespace lodestream::render::gpu
